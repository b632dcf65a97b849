package ai

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/tphakala/simd/f16"
)

// HalfVector is an embedding as little-endian float16 values. It takes half the
// room of a Vector, and changes a cosine similarity by less than 0.001.
type HalfVector []byte

// usualDimension is the longest vector that is converted on the stack.
const usualDimension = 1536

// Half rounds a vector to float16 values.
func (v Vector) Half() HalfVector {
	values := make([]f16.Float16, len(v))
	f16.FromFloat32Slice(values, v)
	return memoryOf(reorder(values))
}

// ExactHalf is Half for a vector that needs no rounding, such as one that came from a HalfVector. For any other it returns nil.
func (v Vector) ExactHalf() HalfVector {
	half := v.Half()
	if !bytes.Equal(memoryOf(v), memoryOf(half.widen(make(Vector, usualDimension)))) {
		return nil
	}
	return half
}

// Vector returns the same values as float32.
func (h HalfVector) Vector() Vector { return h.widen(Vector{}) }

// widen returns the values as float32, in room if it has the capacity.
func (h HalfVector) widen(room Vector) Vector {
	values := fromBytes(make([]f16.Float16, usualDimension), h)
	vector := slices.Grow(room[:0], len(values))[:len(values)]
	f16.ToFloat32Slice(vector, values)
	return vector
}

// UnmarshalJSON reads what a []byte does, several times as quickly.
func (h *HalfVector) UnmarshalJSON(data []byte) (err error) {
	if !isQuoted(data) {
		return json.Unmarshal(data, (*[]byte)(h))
	}
	*h, err = fromBase64[byte](data)
	return err
}

// All returns the vectors, in whichever form they are held.
func (e Embeddings) All() []Vector {
	vectors := slices.Clone(e.Vectors)
	for _, half := range e.Halves {
		vectors = append(vectors, half.Vector())
	}
	return vectors
}

// halved implements EmbedRequest.Half.
func (e Embeddings) halved() Embeddings {
	if slices.ContainsFunc(e.Vectors, outOfHalfRange) {
		return e
	}
	for _, vector := range e.Vectors {
		e.Halves = append(e.Halves, vector.Half())
	}
	e.Vectors = nil
	return e
}

// outOfHalfRange reports whether float16 would overflow, or keep too few digits. Neither happens to a vector of length 1.
func outOfHalfRange(vector Vector) bool {
	length := vector.length()
	return length < 0.1 || length > 60_000
}
