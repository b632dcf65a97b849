package run

import (
	"testing"

	"github.com/perdura/perdura/internal/store/stored"
)

func TestOnlyAnItemWithASealedValueNeedsTheSecondFormat(t *testing.T) {
	items := func(p Payload, f *Failure) map[string]any {
		return map[string]any{
			"an input":           &Header{Input: p},
			"an output":          &Header{Output: p},
			"a run's error":      &Header{Error: f},
			"an event":           &Message{Payload: p},
			"a child's failure":  &Message{Failure: f},
			"a result":           &Batch{Records: []Record{{}, {Result: p}}},
			"a failure":          &Batch{Records: []Record{{Failure: f}}},
			"a verdict":          &Batch{Records: []Record{{Verdict: &Verdict{Failure: f}}}},
			"a received message": &Batch{Records: []Record{{Message: &Message{Payload: p}}}},
			"a cached result":    &cached{Result: p},
		}
	}
	for format, byName := range map[byte]map[string]any{
		stored.FirstFormat:  items(Payload{Data: []byte("1")}, &Failure{Message: "no"}),
		stored.SealedFormat: items(Payload{Data: []byte("1\x00\x01"), SealedBytes: 2}, &Failure{Sealed: []byte{0, 1}}),
	} {
		for name, item := range byName {
			data := stored.Encode(item)
			if err := stored.Decode(data, item); err != nil || data[0] != format {
				t.Errorf("%s has format %d, want %d; reading it gives %v", name, data[0], format, err)
			}
		}
	}
}
