package exactjson

import (
	"encoding/json"
	"reflect"
	"regexp"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

var (
	looseOptions = jsonv2.JoinOptions(
		jsonv1.DefaultOptionsV1(),
		// The old errors would take a pass of their own over the JSON.
		jsonv1.ReportErrorsWithLegacySemantics(false),
		jsonv2.WithUnmarshalers(jsonv2.UnmarshalFromFunc(func(decoder *jsontext.Decoder, value *any) (err error) {
			*value, err = readValue(decoder)
			return err
		})),
	)
	strictOptions = jsonv2.JoinOptions(looseOptions, jsonv2.RejectUnknownMembers(true))
)

// decodeQuickly gives what decodeStandard does, in one pass and without a copy. If it is not ok, only decodeStandard can tell.
func decodeQuickly[T any](data []byte, strict bool) (value T, ok bool) {
	if !isQuick(reflect.TypeFor[T]()) {
		return value, false
	}
	options := looseOptions
	if strict {
		options = strictOptions
	}
	err := jsonv2.Unmarshal(data, &value, options)
	return value, err == nil
}

// quickTypes has the answers of isQuick.
var quickTypes sync.Map

func isQuick(t reflect.Type) bool {
	quick, isKnown := quickTypes.Load(t)
	if !isKnown {
		quick = readsAlike(t, map[reflect.Type]bool{})
		quickTypes.Store(t, quick)
	}
	return quick.(bool)
}

// plainTag matches the tags that mean the same to both versions of package json.
var plainTag = regexp.MustCompile(`^[\w$@.-]*(,omitempty|,omitzero)*$`)

// readsAlike reports whether both versions of package json treat a type, and all within it, in the same way.
func readsAlike(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return true
	}
	seen[t] = true
	methods := reflect.PointerTo(t)
	// Only the second version calls these methods: its own, and those that an unnamed struct has by embedding.
	if methods.Implements(reflect.TypeFor[jsonv2.UnmarshalerFrom]()) || t.Name() == "" && methods.NumMethod() > 0 {
		return false
	}
	switch t.Kind() {
	case reflect.Interface:
		return t == reflect.TypeFor[any]()
	case reflect.Map:
		return isPlainKey(t.Key()) && readsAlike(t.Elem(), seen)
	case reflect.Pointer:
		return t.Name() == "" && readsAlike(t.Elem(), seen)
	case reflect.Slice, reflect.Array:
		return readsAlike(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			tag := field.Tag.Get("json")
			isRead := (field.IsExported() || field.Anonymous) && tag != "-"
			if isRead && (!plainTag.MatchString(tag) || !readsAlike(field.Type, seen)) {
				return false
			}
		}
		return true
	default:
		return t != reflect.TypeFor[json.Number]()
	}
}

// isPlainKey reports whether a type is a string or an integer without methods.
func isPlainKey(t reflect.Type) bool {
	isInteger := reflect.Int <= t.Kind() && t.Kind() <= reflect.Uint64
	return (isInteger || t.Kind() == reflect.String) && reflect.PointerTo(t).NumMethod() == 0
}
