// Package webhook reads webhook requests: their bodies, their signatures, and what each provider puts where.
package webhook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"strings"

	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/base/parse"
)

// The limits on a body.
const (
	// MaxBodyBytes is what fits, as base64, in the 6 MB of a Lambda event.
	MaxBodyBytes = 4 << 20
	maxDepth     = 128
	// maxFields bounds the fields of a form or a query, and the parts of a multipart body.
	maxFields = 10_000
)

const formType = "application/x-www-form-urlencoded"

// binary stands for bytes that are not text.
type binary struct {
	Base64 []byte `json:"base64"`
	Size   int    `json:"size"`
}

// filePart is a part of a multipart body that has a file name. Its content is text or binary.
type filePart struct {
	// ID makes the part a file value.
	ID          string `json:"file_id,omitempty"`
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
	Size        int    `json:"size"`
	Content     any    `json:"content"`
}

// parseBody returns a body as JSON: null if it is empty, an object for a form, a string for text,
// and {"base64", "size"} for other bytes. Its error is fit to show to the sender.
func parseBody(contentType string, body []byte, files *uploads) (json.RawMessage, error) {
	if len(body) == 0 {
		return json.RawMessage("null"), nil
	}
	mediaType, parameters, _ := mime.ParseMediaType(contentType) // A body of no readable type is judged by its bytes.
	if strings.HasPrefix(mediaType, "multipart/") {
		return encode(parseMultipart(body, parameters["boundary"], files))
	}

	charset := parameters["charset"]
	text, err := parse.TextIn(charset, body)
	trimmed := bytes.TrimSpace(text)
	// `curl -d` calls JSON a form, and some senders call it plain text.
	looksLikeJSON := len(trimmed) > 0 && (trimmed[0] == '{' || trimmed[0] == '[')
	switch {
	case mediaType == formType && !looksLikeJSON:
		return encode(parseForm(string(body), charset))
	case err != nil:
		return exactjson.Encode(binary{Base64: body, Size: len(body)})
	case mediaType == formType, strings.HasSuffix(mediaType, "/json"), strings.HasSuffix(mediaType, "+json"),
		looksLikeJSON && exactjson.Valid(trimmed):
		return CompactJSON("body", trimmed)
	default:
		return exactjson.Encode(string(text))
	}
}

func encode(fields map[string]any, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return exactjson.Encode(fields)
}

func textOrBinary(data []byte, charset string) any {
	if text, err := parse.TextIn(charset, data); err == nil {
		return string(text)
	}
	return binary{Base64: data, Size: len(data)}
}

// CompactJSON refuses what is not JSON, or nests too deep. The message calls it by the given noun.
func CompactJSON(noun string, data []byte) (json.RawMessage, error) {
	if len(data) == 0 {
		return json.RawMessage("null"), nil
	}
	if nestsTooDeep(data) {
		return nil, fmt.Errorf("the %s's JSON nests more than %d deep", noun, maxDepth)
	}
	compact, err := exactjson.Compact(data)
	if err != nil {
		return nil, fmt.Errorf("the %s is not valid JSON: %w", noun, err)
	}
	return compact, nil
}

func nestsTooDeep(data []byte) bool {
	depth := 0
	for i := 0; i < len(data) && depth <= maxDepth; i++ {
		switch data[i] {
		case '"':
			i = exactjson.StringEnd(exactjson.InPlace(data), i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return depth > maxDepth
}

// fields collects a form. A name that is repeated, or that ends in [], gives a list.
type fields map[string]any

func (f fields) add(name string, value any) {
	switch earlier := f[name].(type) {
	case []any:
		f[name] = append(earlier, value)
	case nil:
		f[name] = value
		if strings.HasSuffix(name, "[]") {
			f[name] = []any{value}
		}
	default:
		f[name] = []any{earlier, value}
	}
}

var errTooManyFields = fmt.Errorf("there are more than %d fields", maxFields)

// parseForm reads a form or a query. A name that is repeated, or that ends in [], gives a list.
func parseForm(encoded, charset string) (map[string]any, error) {
	if strings.Count(encoded, "&") >= maxFields {
		return nil, errTooManyFields
	}
	// Browsers take a semicolon as data, and net/url refuses it.
	values, err := url.ParseQuery(strings.ReplaceAll(encoded, ";", "%3B"))
	if err != nil {
		return nil, fmt.Errorf("the fields are not URL-encoded: %w", err)
	}
	// Browsers name a form's charset in the first of these fields, and PayPal in the second.
	charset = cmp.Or(charset, values.Get("_charset_"), values.Get("charset"))
	form := fields{}
	for name, texts := range values {
		if decoded, err := parse.TextIn(charset, []byte(name)); err == nil {
			name = string(decoded)
		} else {
			name = url.QueryEscape(name)
		}
		for _, text := range texts {
			form.add(name, textOrBinary([]byte(text), charset))
		}
	}
	return form, nil
}

func parseMultipart(body []byte, boundary string, files *uploads) (map[string]any, error) {
	form, reader := fields{}, multipart.NewReader(bytes.NewReader(body), boundary)
	for range maxFields + 1 {
		part, err := reader.NextPart()
		// A body that is cut short gives an error that only wraps io.EOF.
		if errors.Is(err, io.EOF) && errors.Unwrap(err) == nil {
			return form, nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(part)
		}
		if err != nil {
			return nil, fmt.Errorf("the multipart body is malformed: %.200s", err.Error())
		}

		mediaType, parameters, _ := mime.ParseMediaType(part.Header.Get("Content-Type"))
		charset := parameters["charset"]
		var value any
		if part.FileName() == "" {
			formCharset, _ := form["_charset_"].(string)
			value = textOrBinary(data, cmp.Or(charset, formCharset))
		} else {
			value = filePart{
				ID:       files.add(part.FileName(), part.Header.Get("Content-Type"), data),
				Filename: part.FileName(), ContentType: mediaType, Size: len(data), Content: textOrBinary(data, charset),
			}
		}
		name := part.FormName()
		if name == "" {
			name = "parts[]"
		}
		form.add(name, value)
	}
	return nil, errTooManyFields
}
