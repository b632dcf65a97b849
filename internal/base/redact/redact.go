// Package redact replaces secrets with masks in text and JSON that people will see.
//
// It finds a value as it is and as servers echo it: escaped for a URL, JSON or HTML, within base64, or cut short.
// The time of a search depends on the length of the text, and not on the number of values.
package redact

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/perdura/perdura/internal/base/exactjson"
)

// Value is one text to hide.
type Value struct {
	// Name appears in the mask.
	Name string `json:"name"`
	Text string `json:"text,omitempty"`
	// Secret marks a value that the workspace stores. It is hidden whatever its length, and so are the keys within it.
	Secret bool `json:"secret,omitempty"`
}

const (
	secretPrefix = "[secret "
	hiddenPrefix = "[hidden "
)

// Mask returns the text that is shown in place of the value.
func (v Value) Mask() string {
	if v.Secret {
		return secretPrefix + v.Name + "]"
	}
	return hiddenPrefix + v.Name + "]"
}

// HasMask reports whether text contains what looks like a mask.
func HasMask(text string) bool {
	return strings.Contains(text, secretPrefix) || strings.Contains(text, hiddenPrefix)
}

// Set is the values that one run hides. The zero value is empty, and a nil Set hides nothing.
// It is safe for concurrent use.
type Set struct {
	mu   sync.RWMutex
	tree tree
	// known has every value. The element is true if the value is stored with the run, or is in unsaved.
	known       map[Value]bool
	unsaved     []Value
	secretNames map[string]bool
	// findsCredentials makes JSON and Message add the credentials that they meet.
	findsCredentials bool
}

// Add hides values from now on. Use it for values that every replay adds again.
func (s *Set) Add(values ...Value) { s.add(values, func(Value) {}) }

// Keep hides values that a replay cannot know. TakeUnsaved returns each of them once, to be stored.
func (s *Set) Keep(values ...Value) {
	s.add(values, func(v Value) {
		if !s.known[v] {
			s.known[v], s.unsaved = true, append(s.unsaved, v)
		}
	})
}

// Restore hides values that were read from the run's stored data.
func (s *Set) Restore(values ...Value) { s.add(values, func(v Value) { s.known[v] = true }) }

// add calls then, under the lock, for each value.
func (s *Set) add(values []Value, then func(Value)) {
	if s == nil || len(values) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known, s.secretNames = map[Value]bool{}, map[string]bool{}
	}
	for _, v := range values {
		if _, isKnown := s.known[v]; !isKnown {
			s.known[v] = false
			for _, spelling := range spellings(v) {
				s.tree.insert(spelling, &v)
			}
		}
		if v.Secret {
			s.secretNames[v.Name] = true
		}
		then(v)
	}
}

// TakeUnsaved returns the values that Keep has added since the last call.
func (s *Set) TakeUnsaved() []Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	unsaved := s.unsaved
	s.unsaved = nil
	return unsaved
}

// SecretNames returns the names of the secrets in the set, sorted.
func (s *Set) SecretNames() []string {
	if s == nil {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(maps.Keys(s.secretNames))
}

// FindCredentials makes JSON and Message also hide, from then on, each value that has the usual name of a credential.
func (s *Set) FindCredentials() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.findsCredentials = true
}

// IsEmpty reports whether the set has no value to hide.
func (s *Set) IsEmpty() bool {
	isEmpty, _ := s.state()
	return isEmpty
}

func (s *Set) state() (isEmpty, findsCredentials bool) {
	if s == nil {
		return true, false
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.known) == 0, s.findsCredentials
}

// Text returns text with masks in place of the values.
func (s *Set) Text(text string) string {
	if s == nil {
		return text
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return (&search{tree: &s.tree}).mask(text)
}

// Message is Text for an error message, which may quote only the start of a value. It also returns the values that it found.
func (s *Set) Message(text string) (shown string, found []Value) {
	if s == nil {
		return text, nil
	}
	if _, findsCredentials := s.state(); findsCredentials {
		s.Add(credentialsInText(nil, text)...)
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	search := search{tree: &s.tree, quotesMayBeCut: true}
	shown = search.mask(text)
	return shown, search.found
}

// Shown is Message without the values that it found.
func (s *Set) Shown(message string) string {
	shown, _ := s.Message(message)
	return shown
}

// JSON returns valid JSON with masks in its strings, keys and numbers, and the values that it found.
// If it finds none, it returns data itself.
func (s *Set) JSON(data []byte) (shown []byte, found []Value) {
	isEmpty, findsCredentials := s.state()
	if isEmpty && !findsCredentials {
		return data, nil
	}
	document := exactjson.InPlace(data)
	if findsCredentials {
		s.Add(credentialsInJSON(document)...)
		if isEmpty, _ = s.state(); isEmpty {
			return data, nil
		}
	}

	s.mu.RLock()
	defer s.mu.RUnlock()
	search, copied := search{tree: &s.tree}, 0
	for literal := range literals(document) {
		if masked := search.mask(literal.text); masked != literal.text {
			shown = appendQuoted(append(shown, document[copied:literal.start]...), masked)
			copied = literal.end
		}
	}
	if shown == nil {
		return data, nil
	}
	return append(shown, document[copied:]...), search.found
}

type contextKey struct{}

// NewContext returns a context that carries a set. The engine gives every step the set of its run.
func NewContext(ctx context.Context, s *Set) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// FromContext returns the set that ctx carries, or nil.
func FromContext(ctx context.Context) *Set {
	s, _ := ctx.Value(contextKey{}).(*Set)
	return s
}
