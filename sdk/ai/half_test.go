package ai_test

import (
	"math"
	"slices"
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

func TestExactHalfRefusesToRound(t *testing.T) {
	for _, inexact := range []float32{0.1, 1e-9, 1e9} {
		if half := (ai.Vector{0.5, inexact}).ExactHalf(); half != nil {
			t.Errorf("%g became %v", inexact, half.Vector())
		}
	}
	if exact := (ai.Vector{0.5, -2, 0}); !slices.Equal(exact.ExactHalf().Vector(), exact) {
		t.Errorf("%v became %v", exact, exact.ExactHalf().Vector())
	}
}
