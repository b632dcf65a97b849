package exactjson

import (
	"strings"
	"unsafe"
)

// InPlace returns JSON as text, without a copy. The JSON must not change while the text, or a part of it, is in use.
func InPlace(data []byte) string {
	return unsafe.String(unsafe.SliceData(data), len(data)) //nolint:gosec // A copy would double the memory of large values.
}

// StringEnd returns the position after the string that starts at a quote, or the document's length if the string has no end.
func StringEnd(document string, start int) int {
	for end := start + 1; ; {
		gap := strings.IndexByte(document[end:], '"')
		if gap < 0 {
			return len(document)
		}
		end += gap + 1
		backslashes := 0
		for document[end-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end
		}
	}
}
