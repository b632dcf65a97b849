package redact

import (
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/perdura/perdura/internal/base/exactjson"
)

// literal is a string or a number in a JSON document.
type literal struct {
	// text is the number as it is written, or the decoded string.
	text       string
	start, end int

	isKey, isNumber bool
}

// literals yields the strings and numbers of a valid JSON document, in order.
func literals(document string) iter.Seq[literal] {
	return func(yield func(literal) bool) {
		for i := 0; i < len(document); {
			var next literal
			switch c := document[i]; {
			case c == '"':
				text, end := stringAt(document, i)
				_, isKey := cutColon(document, end)
				next = literal{text: text, start: i, end: end, isKey: isKey}
			case c == '-' || isDigit(c):
				end := skip(document, i, isOfNumber)
				next = literal{text: document[i:end], start: i, end: end, isNumber: true}
			default:
				i++
				continue
			}
			i = next.end
			if !yield(next) {
				return
			}
		}
	}
}

// stringAt returns the decoded string that starts at a quote, and the position after it.
func stringAt(document string, start int) (text string, end int) {
	end = exactjson.StringEnd(document, start)
	if text = document[start+1 : max(end-1, start+1)]; strings.IndexByte(text, '\\') >= 0 {
		text = unquote(document[start:end])
	}
	return text, end
}

// cutColon reports whether a colon is the next token, and returns the position after it.
func cutColon(document string, from int) (after int, found bool) {
	at := skip(document, from, isSpace)
	return at + 1, at < len(document) && document[at] == ':'
}

// skip returns the position of the first byte from start on that does not match.
func skip(text string, start int, matches func(byte) bool) int {
	for start < len(text) && matches(text[start]) {
		start++
	}
	return start
}

func isOfNumber(c byte) bool {
	return isDigit(c) || c == '+' || c == '-' || c == '.' || c == 'e' || c == 'E'
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

func unquote(quoted string) string {
	// The error says only that what is no valid Unicode has been replaced.
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return exactjson.InPlace(text)
}

func appendQuoted(data []byte, text string) []byte {
	quoted, _ := exactjson.Encode(text) // A string always encodes.
	return append(data, quoted...)
}

// ValuesIn returns each string and number of a JSON document, apart from its keys, as a value of the given name.
func ValuesIn(name string, data []byte) (values []Value) {
	for literal := range literals(string(data)) {
		if !literal.isKey && len(literal.text) >= minValueBytes {
			values = append(values, Value{Name: name, Text: literal.text})
		}
	}
	return values
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isAlphanumeric(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }
