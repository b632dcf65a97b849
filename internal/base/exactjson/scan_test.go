package exactjson

import "testing"

func TestStringEndPassesOverEscapedQuotes(t *testing.T) {
	for _, quoted := range []string{`""`, `"a"`, `"\""`, `"\\"`, `"\\\""`, `"a\\\\"`, `"\"\"\\"`} {
		if end := StringEnd(`[`+quoted+`,"b"]`, 1); end != 1+len(quoted) {
			t.Errorf("%s ends at %d", quoted, end)
		}
	}
	for _, endless := range []string{`"`, `"a`, `"a\`, `"a\"`} {
		if end := StringEnd(endless, 0); end != len(endless) {
			t.Errorf("%s ends at %d", endless, end)
		}
	}
}
