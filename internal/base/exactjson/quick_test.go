package exactjson

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

type embedded struct{ Inner, Text string }

// everything has a field of each kind that decodeQuickly takes.
type everything struct {
	embedded
	Text     string `json:"text,omitzero"`
	Snake    int8   `json:"snake_case"`
	Skipped  func() `json:"-"`
	Float    float32
	Bytes    []byte
	Array    [2]byte
	Time     time.Time
	Duration time.Duration
	Address  netip.Addr
	Raw      json.RawMessage
	Any      any
	Map      map[int]*everything
	List     []everything
}

type namedAny any

type namedPointer *twoWayKey

// secondVersionOnly has a method that encoding/json does not know.
type secondVersionOnly struct{ A int }

func (s *secondVersionOnly) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	s.A = 99
	return decoder.SkipValue()
}

// twoWayKey reads differently from text and from JSON.
type twoWayKey string

func (k *twoWayKey) UnmarshalText([]byte) error { *k = "text"; return nil }
func (k *twoWayKey) UnmarshalJSON([]byte) error { *k = "json"; return nil }

func agree[T any](t *testing.T, data []byte) {
	t.Helper()
	for _, strict := range []bool{false, true} {
		got, ok := decodeQuickly[T](data, strict)
		if want, err := decodeStandard[T](data, strict); ok && (err != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("%s, strict %t: got %#v, want %#v and the error %v", data, strict, got, want, err)
		}
	}
}

func FuzzQuickDecodingAgreesWithTheStandard(f *testing.F) {
	for _, seed := range []string{
		`null`, `1e999`, `12345678901234567890123`, `"12"`, `"a"`, `[1,null,2.5]`, "\"\xff\\ud800\"", `{} x`,
		`{"text":"a","Text":"b","TEXT":"c","inner":"d"}`, `{"snakecase":1,"SNAKE_CASE":2}`, `{"snake_case":128}`, `{"Skipped":1}`,
		`{"Float":1e39}`, `{"Float":0.1,"Float":null}`, `{"Bytes":"YQ\n=="}`, `{"Bytes":[1,2],"Array":[1,2,3]}`, `{"Array":"YWI="}`,
		`{"Time":"2027-01-02T3:04:05,5Z","Duration":5,"Address":"127.0.0.1"}`, `{"Time":null,"Address":null,"Raw":null,"Any":null}`,
		`{"Raw": [ 1 ],"Any":{"a":[1.0,{"b":-0}]},"Any":{"c":1,"c":2}}`, `{"Map":{"1":{"Float":1},"01":{"text":""},"2":null}}`,
		`{"List":[{"Float":1},{}],"List":[{"text":"a"}]}`, `{"List":[],"Map":{}}`, `{"A":{"B":1},"B":2}`, `{"A":"1"}`, `{"A":1}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		agree[everything](t, data)
		agree[any](t, data)
		agree[map[string]any](t, data)
		agree[[]float64](t, data)
		agree[*string](t, data)
		agree[json.RawMessage](t, data)
		agree[json.Number](t, data)
		agree[secondVersionOnly](t, data)
		agree[map[twoWayKey]int](t, data)
		agree[map[any]int](t, data)
		agree[struct{ A namedPointer }](t, data)
		agree[struct{ A struct{ twoWayKey } }](t, data)
		agree[struct{ A namedAny }](t, data)
		agree[struct {
			A struct{ B int } `json:",embed"` //nolint:staticcheck // Only the second version knows this option.
		}](t, data)
	})
}

func TestOrdinaryTypesAreDecodedQuickly(t *testing.T) {
	if _, ok := decodeQuickly[everything]([]byte(`{"text":"a","Any":[1],"Duration":5,"List":[{"Inner":"b"}]}`), true); !ok {
		t.Error("it was left to the standard decoder")
	}
}
