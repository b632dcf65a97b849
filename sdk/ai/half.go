package ai

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/x448/float16"
)

// HalfVector is an embedding as little-endian float16 values. It takes half the
// room of a Vector, and changes a cosine similarity by less than 0.001.
type HalfVector []byte

const float16Bytes = 2

// Half rounds a vector to float16 values.
func (v Vector) Half() HalfVector {
	half := make(HalfVector, float16Bytes*len(v))
	for i, value := range v {
		bits, isNormal := normalHalfBits(value)
		if !isNormal {
			bits = float16.Fromfloat32(value).Bits()
		}
		binary.LittleEndian.PutUint16(half[float16Bytes*i:], bits)
	}
	return half
}

// ExactHalf is Half for a vector that needs no rounding, such as one that came from a HalfVector. For any other it returns nil.
func (v Vector) ExactHalf() HalfVector {
	half, values := v.Half(), halfValues()
	for i, value := range v {
		if value != values[binary.LittleEndian.Uint16(half[float16Bytes*i:])] {
			return nil
		}
	}
	return half
}

// normalHalfBits gives what package float16 does for a value in float16's normal range. It is inlined, and takes no branch to round.
func normalHalfBits(value float32) (_ uint16, isNormal bool) {
	const (
		signBit          = 1 << 31
		smallest, beyond = 0x38800000, 0x477ff000 // The bits of 2^-14 and of 65,520.
		exponentShift    = (127 - 15) << 23
		droppedBits      = 13
	)
	bits := math.Float32bits(value)
	size := bits &^ signBit
	// A tie goes to the even neighbour.
	rounded := size - exponentShift + (1<<(droppedBits-1) - 1) + size>>droppedBits&1
	return uint16(bits&signBit>>16 | rounded>>droppedBits), smallest <= size && size < beyond
}

// halfValues has the value of each float16, as looking one up is several times faster than converting it.
var halfValues = sync.OnceValue(func() *[1 << 16]float32 {
	var values [1 << 16]float32
	for bits := range values {
		values[bits] = float16.Frombits(uint16(bits)).Float32()
	}
	return &values
})

// Vector returns the same values as float32.
func (h HalfVector) Vector() Vector {
	values, vector := halfValues(), make(Vector, len(h)/float16Bytes)
	for i := range vector {
		vector[i] = values[binary.LittleEndian.Uint16(h[float16Bytes*i:])]
	}
	return vector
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
	var squares float32
	for _, value := range vector {
		squares += value * value
	}
	length := math.Sqrt(float64(squares))
	return length < 0.1 || length > 60_000
}
