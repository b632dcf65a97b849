package exactjson

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// PackAbove is the most bytes of a list or an object that a Lazy value has decoded. Decoded, JSON takes up to 20 times its size.
const PackAbove = 4 << 10

// Lazy is a value that Decode reads as it does an `any`, except that it leaves large lists and objects as *Packed.
// An outermost object is always a map. The value refers to the JSON, which must not be changed afterwards.
type Lazy struct{ Value any }

// MarshalJSON implements json.Marshaler.
func (l Lazy) MarshalJSON() ([]byte, error) { return Encode(l.Value) }

// Trusted is Lazy for JSON that is known to be valid. Decode then skips through its large parts without checking them.
// Of JSON that is invalid or nests too deep, it may give a part and no error.
type Trusted struct{ Value any }

// Pack returns a value as Decode gives it for a Lazy.
func Pack(value any) (any, error) {
	data, err := Encode(value)
	if err != nil {
		return nil, err
	}
	return decodeLazily(data)
}

func decodeLazily(data []byte) (any, error) {
	if !isLarge(data) {
		return decodeWhole(data)
	}
	checked, err := newDecoder(data).ReadValue()
	if err != nil {
		return nil, err
	}
	return decodeTrusted(data[:len(checked)])
}

func decodeTrusted(data []byte) (any, error) {
	if !isLarge(data) {
		return decodeWhole(data)
	}
	p := &Packed{data: data}
	if p.IsList() {
		return p, nil
	}
	p.index()
	object := make(map[string]any, len(p.fields))
	for key, position := range p.fields {
		object[key] = p.At(position)
	}
	return object, nil
}

func isLarge(data []byte) bool {
	return len(data) > PackAbove && (data[0] == '[' || data[0] == '{')
}

// Packed is a large list or object that is kept as its JSON, and read in place. It is not safe for concurrent use.
type Packed struct {
	data []byte

	// parts has the place of each item or field's value in data, once one has been asked for. An object also has fields.
	parts  []span
	fields map[string]int
	// large has the large parts that have been read, so that none is searched twice.
	large map[int]any

	unpackings int
	unpacked   any
}

type span struct{ start, end int }

// MarshalJSON implements json.Marshaler.
func (p *Packed) MarshalJSON() ([]byte, error) { return p.data, nil }

// Size returns the length of the JSON.
func (p *Packed) Size() int { return len(p.data) }

// IsList reports whether it is a list, and not an object.
func (p *Packed) IsList() bool { return p.data[0] == '[' }

// Len returns the number of items or fields.
func (p *Packed) Len() int {
	p.index()
	return len(p.parts)
}

// At returns an item of a list, which may be packed itself. The position must be less than Len.
func (p *Packed) At(position int) any {
	if known, isKnown := p.large[position]; isKnown {
		return known
	}
	p.index()
	data := p.data[p.parts[position].start:p.parts[position].end]
	var part any
	if isLarge(data) {
		part = &Packed{data: data}
	} else {
		part, _ = decodeWhole(data) // It has been checked.
	}
	if len(data) > PackAbove {
		p.large[position] = part
	}
	return part
}

// Field returns a field of an object, which may be packed itself.
func (p *Packed) Field(key string) (value any, found bool) {
	p.index()
	position, found := p.fields[key]
	if !found {
		return nil, false
	}
	return p.At(position), true
}

// Keys returns the keys of an object, in order.
func (p *Packed) Keys() []string {
	p.index()
	return slices.Sorted(maps.Keys(p.fields))
}

// index finds the parts, once. The JSON is valid, so package gjson can skip through it.
func (p *Packed) index() {
	if p.large != nil {
		return
	}
	p.large, p.fields = map[int]any{}, map[string]int{}
	gjson.Parse(InPlace(p.data)).ForEach(func(key, part gjson.Result) bool {
		if !p.IsList() {
			// Unlike gjson, this replaces what is no valid Unicode, as package json does. Its error only says so.
			name, _ := jsontext.AppendUnquote(nil, key.Raw)
			// Of a key that is repeated, the last counts.
			p.fields[string(name)] = len(p.parts)
		}
		p.parts = append(p.parts, span{start: part.Index, end: part.Index + len(part.Raw)})
		return true
	})
}

// A value that is unpacked keepAfter times is likely to be used in a loop, and is worth its memory.
const keepAfter = 3

func (p *Packed) unpack() any {
	if p.unpacked != nil {
		return p.unpacked
	}
	value, _ := decodeWhole(p.data) // It has been checked.
	if p.unpackings++; p.unpackings == keepAfter {
		p.unpacked = value
	}
	return value
}

// Unpack returns a value with nothing packed in it. It changes nothing, and the caller must not change the result.
func Unpack(value any) any {
	if !holdsPacked(value) {
		return value
	}
	switch value := value.(type) {
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = Unpack(item)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(value))
		for key, item := range value {
			object[key] = Unpack(item)
		}
		return object
	default:
		return value.(*Packed).unpack()
	}
}

func holdsPacked(value any) bool {
	switch value := value.(type) {
	case *Packed:
		return true
	case []any:
		return slices.ContainsFunc(value, holdsPacked)
	case map[string]any:
		for _, item := range value {
			if holdsPacked(item) {
				return true
			}
		}
	}
	return false
}

// newDecoder reads data in place, and takes what encoding/json takes.
func newDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// readParts reads a list or an object, and calls readPart to read each value within it. In a list, the key is empty.
func readParts(decoder *jsontext.Decoder, readPart func(key string) error) error {
	opening, err := decoder.ReadToken()
	isObject := opening.Kind() == '{'
	for err == nil {
		if next := decoder.PeekKind(); next == ']' || next == '}' {
			_, err = decoder.ReadToken()
			break
		}
		key := ""
		if isObject {
			name, err := decoder.ReadToken()
			if err != nil {
				return err
			}
			key = name.String()
		}
		err = readPart(key)
	}
	return err
}

func decodeWhole(data []byte) (any, error) { return readValue(newDecoder(data)) }

func readValue(decoder *jsontext.Decoder) (any, error) {
	switch decoder.PeekKind() {
	case '[':
		list := []any{}
		err := readParts(decoder, func(string) error {
			item, err := readValue(decoder)
			list = append(list, item)
			return err
		})
		return list, err
	case '{':
		object := map[string]any{}
		return object, readParts(decoder, func(key string) (err error) {
			object[key], err = readValue(decoder)
			return err
		})
	}
	switch token, err := decoder.ReadToken(); token.Kind() {
	case '"':
		return token.String(), err
	case '0':
		return json.Number(token.String()), err
	case 't', 'f':
		return token.Bool(), err
	default:
		return nil, err
	}
}
