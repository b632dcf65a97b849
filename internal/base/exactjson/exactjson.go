// Package exactjson writes and reads users' JSON so that nothing in it is altered.
package exactjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"

	"github.com/go-json-experiment/json/jsontext"
)

// Valid is json.Valid, and several times as quick.
func Valid(data []byte) bool {
	return jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// Compact returns JSON without the spaces between its tokens. It is several times as quick as json.Compact.
func Compact(data []byte) ([]byte, error) {
	compact, err := jsontext.AppendFormat(make([]byte, 0, len(data)), data,
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		// This message is the plainer one.
		return nil, cmp.Or(json.Compact(&bytes.Buffer{}, data), err)
	}
	return compact, nil
}

// Decode reads one JSON value. A number in an `any` becomes a json.Number, and keeps every digit.
// If strict, a field that T lacks is an error.
func Decode[T any](data []byte, strict bool) (value T, err error) {
	switch target := any(&value).(type) {
	case *Lazy:
		target.Value, err = decodeLazily(data)
		return value, err
	case *Trusted:
		target.Value, err = decodeTrusted(data)
		return value, err
	}
	if value, ok := decodeQuickly[T](data, strict); ok {
		return value, nil
	}
	return decodeStandard[T](data, strict)
}

// decodeStandard defines what Decode accepts, and its errors.
func decodeStandard[T any](data []byte, strict bool) (value T, err error) {
	if isFlat(reflect.TypeFor[T]()) {
		// A Decoder copies its input, and its options would make no difference.
		err = json.Unmarshal(data, &value)
		return value, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if strict {
		decoder.DisallowUnknownFields()
	}
	err = decoder.Decode(&value)
	return value, err
}

// isFlat reports whether a type is a scalar or a slice of them, such as a text, a vector or raw JSON.
func isFlat(t reflect.Type) bool {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	isBoolOrNumber := reflect.Bool <= t.Kind() && t.Kind() <= reflect.Float64
	return isBoolOrNumber || t.Kind() == reflect.String
}
