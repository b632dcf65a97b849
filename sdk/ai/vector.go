package ai

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tphakala/simd/f32"
)

// Vector is an embedding. In JSON it is base64 of little-endian float32 values, as in OpenAI's
// protocol: exact, and less than half the size of decimal numbers. An array of numbers is read too.
type Vector []float32

// length is the Euclidean one. It is summed in float32, so it is zero below about 1e-22 and infinite above about 1e19.
func (v Vector) length() float64 { return math.Sqrt(float64(f32.SumOfSquares(v))) }

// MarshalBinary returns the values as little-endian bytes.
func (v Vector) MarshalBinary() ([]byte, error) {
	return memoryOf(reorder(slices.Clone(v))), nil
}

// UnmarshalBinary reverses MarshalBinary.
func (v *Vector) UnmarshalBinary(data []byte) error {
	*v = fromBytes(Vector{}, data)
	return checkLength[float32](data)
}

// MarshalText returns the base64 form.
func (v Vector) MarshalText() ([]byte, error) {
	packed, err := v.MarshalBinary()
	return base64.StdEncoding.AppendEncode(nil, packed), err
}

// UnmarshalJSON reads base64 or an array of numbers.
func (v *Vector) UnmarshalJSON(data []byte) (err error) {
	if !isQuoted(data) {
		return v.unmarshalNumbers(data)
	}
	*v, err = fromBase64[float32](data)
	return err
}

// unmarshalNumbers splits a list at its commas, as the caller of an UnmarshalJSON has checked the syntax.
func (v *Vector) unmarshalNumbers(data []byte) error {
	list, isList := strings.CutPrefix(strings.TrimSuffix(string(data), "]"), "[")
	values := make(Vector, 0, strings.Count(list, ",")+1)
	for number := range strings.SplitSeq(list, ",") {
		value, err := strconv.ParseFloat(strings.TrimSpace(number), 32)
		if isList && strings.TrimSpace(number) == "null" {
			// Package json would read it as zero.
			return errors.New("a vector holds null in place of a number")
		}
		if err != nil || !isList {
			return json.Unmarshal(data, (*[]float32)(v))
		}
		values = append(values, float32(value))
	}
	*v = values
	return nil
}
