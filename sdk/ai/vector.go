package ai

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/perdura/perdura/internal/base/exactjson"
)

// Vector is an embedding. In JSON it is base64 of little-endian float32 values, as in OpenAI's
// protocol: exact, and less than half the size of decimal numbers. An array of numbers is read too.
type Vector []float32

const (
	float32Bytes = 4
	// usualDimension is the longest vector that is decoded on the stack.
	usualDimension = 1536
)

// MarshalBinary returns the values as little-endian bytes.
func (v Vector) MarshalBinary() ([]byte, error) {
	return binary.Append(nil, binary.LittleEndian, []float32(v))
}

// UnmarshalBinary reverses MarshalBinary.
func (v *Vector) UnmarshalBinary(data []byte) error {
	if len(data)%float32Bytes != 0 {
		return fmt.Errorf("a vector of %d bytes is not a list of float32 values", len(data))
	}
	values := make(Vector, len(data)/float32Bytes)
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[i*float32Bytes:]))
	}
	*v = values
	return nil
}

// MarshalText returns the base64 form.
func (v Vector) MarshalText() ([]byte, error) {
	packed, err := v.MarshalBinary()
	return base64.StdEncoding.AppendEncode(nil, packed), err
}

// UnmarshalJSON reads base64 or an array of numbers.
func (v *Vector) UnmarshalJSON(data []byte) error {
	if len(data) < 2 || data[0] != '"' {
		return v.unmarshalNumbers(data)
	}
	// Decoding in place is several times faster, but fails on the rare encoder that escapes slashes.
	var room [usualDimension * float32Bytes]byte
	packed, err := base64.StdEncoding.AppendDecode(room[:0], data[1:len(data)-1])
	if err != nil {
		if packed, err = exactjson.Decode[[]byte](data, false); err != nil {
			return err
		}
	}
	return v.UnmarshalBinary(packed)
}

// unmarshalNumbers splits a list at its commas, as the caller of an UnmarshalJSON has checked the syntax.
func (v *Vector) unmarshalNumbers(data []byte) error {
	list, isList := strings.CutPrefix(strings.TrimSuffix(string(data), "]"), "[")
	values := make(Vector, 0, strings.Count(list, ",")+1)
	for number := range strings.SplitSeq(list, ",") {
		value, err := strconv.ParseFloat(strings.TrimSpace(number), 32)
		if err != nil || !isList {
			return json.Unmarshal(data, (*[]float32)(v))
		}
		values = append(values, float32(value))
	}
	*v = values
	return nil
}
