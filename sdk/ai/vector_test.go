package ai_test

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/perdura/perdura/sdk/ai"
)

func TestAVectorReadsNumbersAsASliceDoes(t *testing.T) {
	for _, text := range []string{"[0.1,-2e-3,4]", "[\n 1 ,\n 2\n]", "[]", "null", "1", "[[1,2]]", `["1"]`, "[1e39]", "{}"} {
		var got ai.Vector
		var want []float32
		err, wantErr := json.Unmarshal([]byte(text), &got), json.Unmarshal([]byte(text), &want)
		if (err == nil) != (wantErr == nil) || !reflect.DeepEqual([]float32(got), want) {
			t.Errorf("%s: got %v and the error %v, want %v and %v", text, got, err, want, wantErr)
		}
	}
}

func denseVector(dimension int) ai.Vector {
	vector := make(ai.Vector, dimension)
	for i := range vector {
		vector[i] = float32(math.Sin(float64(i + 1)))
	}
	return vector
}

// wantReadBack decodes the base64 of data, as it is and with its slashes escaped.
func wantReadBack[V ai.Vector | ai.HalfVector](t *testing.T, data []byte, want V) {
	t.Helper()
	quoted, _ := json.Marshal(data)
	for _, text := range []string{string(quoted), strings.ReplaceAll(string(quoted), "/", `\/`)} {
		var got V
		if err := json.Unmarshal([]byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("a %T of length %d came back with %d, and the error %v", want, len(want), len(got), err)
		}
	}
}

func TestVectorsOfAnyLengthAreLittleEndianBase64(t *testing.T) {
	for _, dimension := range []int{1, 2, 3, 7, 8, 9, 100, 1536, 1537, 3072} {
		vector := denseVector(dimension)
		want, _ := binary.Append(nil, binary.LittleEndian, []float32(vector))
		if got, err := vector.MarshalBinary(); err != nil || !slices.Equal(got, want) {
			t.Errorf("%d values were written wrongly, with the error %v", dimension, err)
		}
		wantReadBack(t, want, vector)

		half := vector.Half()
		wantReadBack(t, half, half)
		if !slices.Equal(half.Vector().ExactHalf(), half) {
			t.Errorf("%d halves did not come back from float32", dimension)
		}
	}
}

func TestAStrayCharacterAnywhereInBase64IsAnError(t *testing.T) {
	quoted, _ := json.Marshal(denseVector(48))
	for i := 1; i < len(quoted)-1; i++ {
		damaged := slices.Clone(quoted)
		damaged[i] = '*'
		if json.Unmarshal(damaged, new(ai.Vector)) == nil || json.Unmarshal(damaged, new(ai.HalfVector)) == nil {
			t.Errorf("%s was read", damaged)
		}
	}
}
