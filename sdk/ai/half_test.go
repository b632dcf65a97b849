package ai_test

import (
	"math"
	"testing"

	"github.com/x448/float16"

	"github.com/perdura/perdura/sdk/ai"
)

func TestHalfRoundsAsTheStandardSays(t *testing.T) {
	var values ai.Vector
	// These are each float16, the tie above it, and their neighbours.
	for bits := range 1 << 16 {
		exact := math.Float32bits(float16.Frombits(uint16(bits)).Float32())
		for _, offset := range []uint32{0, 1, 0xfff, 0x1000, 0x1001} {
			if value := math.Float32frombits(exact + offset); !math.IsNaN(float64(value)) {
				values = append(values, value)
			}
		}
	}
	for i, got := range values.Half().Vector() {
		if want := float16.Fromfloat32(values[i]).Float32(); got != want {
			t.Fatalf("%g became %g, want %g", values[i], got, want)
		}
	}
}

func TestAHalfVectorEqualsOnlyWhatItHoldsExactly(t *testing.T) {
	exact, rounded := ai.Vector{0.5, -2, 0}, ai.Vector{0.5, -2, 0.1}
	if !exact.Half().Equal(exact) || rounded.Half().Equal(rounded) || exact.Half().Equal(exact[:2]) {
		t.Error("Equal is wrong")
	}
}
