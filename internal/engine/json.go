package engine

import (
	"bytes"
	"crypto/sha256"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/engine/run"
)

// compactJSON refuses what is not JSON of a size that can be stored. Empty means null.
func compactJSON(noun string, data []byte) ([]byte, error) {
	if err := checkStorable(noun, data); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return []byte("null"), nil
	}
	compact, err := exactjson.Compact(data)
	if err != nil {
		return nil, run.Refuse(run.ErrInvalid, "the %s is not valid JSON: %v", noun, err)
	}
	return compact, nil
}

// checkStorable refuses what is too large, or is not UTF-8.
func checkStorable(noun string, data []byte) error {
	if err := run.CheckPayloadSize(noun, data); err != nil {
		return err
	}
	if !utf8.Valid(data) {
		return run.Refuse(run.ErrInvalid, "the %s is not valid UTF-8", noun)
	}
	return nil
}

// canonicalJSON returns valid JSON with its keys in order and its text escaped in one way. Numbers keep their digits.
func canonicalJSON(data []byte) []byte {
	canonical, err := jsontext.AppendFormat(nil, data,
		jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(false), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return data
	}
	return canonical
}

// sameJSON ignores the order of keys and how text is escaped.
func sameJSON(a, b []byte) bool {
	return bytes.Equal(a, b) || bytes.Equal(canonicalJSON(a), canonicalJSON(b))
}

// hashJSON returns a hash of valid JSON that ignores what sameJSON does.
func hashJSON(data []byte) []byte {
	hash := sha256.Sum256(canonicalJSON(data))
	return hash[:16]
}
