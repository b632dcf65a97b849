package exactjson

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

// oddScalars are spelled in ways that a reader or a writer could get wrong.
var oddScalars = strings.Fields(`null true false 0 -0 7 1.50 -2E+400 123456789012345678901234567890 "" "a" "\u0061" "<&>" "é😀"
	"\ud83d\ude00" "\ud83d" "\b\f\n\u0000\u007f" "\u2028" "\u2029" "\\\"\/" ` + "\"\xff\xc3\"")

// randomJSON returns a document of about that many bytes, with spaces and repeated keys.
func randomJSON(random *rand.Rand, size int) string {
	if size < 20 {
		return oddScalars[random.IntN(len(oddScalars))]
	}
	keys := []string{`"a"`, `"\u0061"`, `"b"`, `"é"`, `""`, `"\u2028"`, "\"\xff\""}
	isList, parts := random.IntN(2) == 0, make([]string, random.IntN(6))
	for i := range parts {
		if parts[i] = randomJSON(random, size/len(parts)-10); !isList {
			parts[i] = keys[random.IntN(len(keys))] + " : " + parts[i]
		}
	}
	if isList {
		return "[ " + strings.Join(parts, " ,\n") + "]"
	}
	return "{" + strings.Join(parts, ", ") + " }"
}

// partByPart decodes a value through the methods that read in place.
func partByPart(value any) any {
	packed, isPacked := value.(*Packed)
	if !isPacked {
		return Unpack(value)
	}
	if packed.IsList() {
		list := make([]any, packed.Len())
		for i := range list {
			list[i] = partByPart(packed.At(i))
		}
		return list
	}
	object := map[string]any{}
	for _, key := range packed.Keys() {
		field, _ := packed.Field(key)
		object[key] = partByPart(field)
	}
	return object
}

func TestLazyValuesReadAndEncodeAsEncodingJSONDoes(t *testing.T) {
	random, packedOnes := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 60 {
		data := fmt.Appendf(nil, []string{"[%s]", `{"a": 1, "b": %s , "a": 2}`}[i%2], randomJSON(random, random.IntN(40_000)))
		want, err := Decode[any](data, false)
		lazy, lazyErr := Decode[Lazy](data, false)
		trusted, trustedErr := Decode[Trusted](data, false)
		if err != nil || lazyErr != nil || trustedErr != nil {
			t.Fatal(err, lazyErr, trustedErr)
		}
		if holdsPacked(lazy.Value) {
			packedOnes++
		}
		if !reflect.DeepEqual(Unpack(lazy.Value), want) || !reflect.DeepEqual(partByPart(trusted.Value), want) {
			t.Fatalf("read differently: %s", data)
		}
		got, _ := Encode(want)
		if reflected, _ := appendByReflection(nil, want); string(got) != string(reflected) {
			t.Fatalf("encoded as %s, want %s", got, reflected)
		}
	}
	if packedOnes < 10 {
		t.Errorf("only %d documents were packed", packedOnes)
	}
}

func TestEncodeAgreesWithEncodingJSONOnWhatDecodingNeverGives(t *testing.T) {
	cycle := map[string]any{}
	cycle["self"] = cycle
	for i, value := range []any{"a\xffb", []any(nil), map[string]any(nil), json.Number(""), json.Number("01"), []any{make(chan int)}, cycle} {
		got, err := Encode(value)
		want, wantErr := appendByReflection(nil, value)
		if string(got) != string(want) || (err == nil) != (wantErr == nil) {
			t.Errorf("value %d: got %s and %v, want %s and %v", i, got, err, want, wantErr)
		}
	}
}

func TestALazyValueIsCheckedWhole(t *testing.T) {
	padding := `["` + strings.Repeat("x", PackAbove) + `",`
	for _, end := range []string{"", "{]]", "[tru]]", "1}", strings.Repeat("[", 10_000) + strings.Repeat("]", 10_001)} {
		if _, err := Decode[Lazy]([]byte(padding+end), false); err == nil {
			t.Errorf("the ending %.20q was taken", end)
		}
	}
}

func TestWhatFollowsALazyValueIsNotPartOfIt(t *testing.T) {
	lazy, err := Decode[Lazy]([]byte(`{"a":1,"pad":"`+strings.Repeat("x", PackAbove)+`"} "a":9`), false)
	if a := lazy.Value.(map[string]any)["a"]; err != nil || a != json.Number("1") {
		t.Errorf("a is %v, with the error %v", a, err)
	}
}
