package ai_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/perdura/perdura/sdk/ai"
)

func TestAVectorReadsNumbersAsASliceDoes(t *testing.T) {
	for _, text := range []string{"[0.1,-2e-3,4]", "[\n 1 ,\n 2\n]", "[]", "null", "[1,null]", "1", "[[1,2]]", `["1"]`, "[1e39]", "{}"} {
		var got ai.Vector
		var want []float32
		err, wantErr := json.Unmarshal([]byte(text), &got), json.Unmarshal([]byte(text), &want)
		if (err == nil) != (wantErr == nil) || !reflect.DeepEqual([]float32(got), want) {
			t.Errorf("%s: got %v and the error %v, want %v and %v", text, got, err, want, wantErr)
		}
	}
}

func TestAVectorOfAnyLengthComesBackFromJSON(t *testing.T) {
	for _, dimension := range []int{1, 1536, 3072} {
		var got ai.Vector
		want := make(ai.Vector, dimension)
		want[dimension-1] = 0.1
		data, _ := json.Marshal(want)
		if err := json.Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%d values came back as %d, with the error %v", dimension, len(got), err)
		}
	}
}
