// Package blob is the port to a store of large objects, shaped like S3.
//
// Every adapter passes the suite in blobtest. The interface carries no compatibility promise.
package blob

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Store is safe for concurrent use. Any error that this package does not name is transient.
type Store interface {
	// Put stores or replaces an object atomically, and is durable when it returns.
	Put(ctx context.Context, key string, data []byte) error

	// Get returns a whole object, or ErrNotFound.
	Get(ctx context.Context, key string) ([]byte, error)

	// List returns the keys under a prefix, at any depth, in byte order.
	List(ctx context.Context, prefix string) ([]string, error)

	// Delete removes one object. An absent key is no error.
	Delete(ctx context.Context, key string) error

	// DeletePrefix removes every object under a prefix, not atomically.
	DeletePrefix(ctx context.Context, prefix string) error
}

// Linker is a Store that can give an object a second key without writing it again.
type Linker interface {
	// Link has the effect of a Put, under key, of what Get returns for existing.
	Link(ctx context.Context, existing, key string) error
}

var (
	// ErrNotFound reports that no object has the key.
	ErrNotFound = errors.New("blob not found")
	// ErrInvalid reports a key or prefix of the wrong form.
	ErrInvalid = errors.New("invalid blob key")
)

const (
	maxKeyBytes  = 512
	maxNameBytes = 200
)

// Lower case only, so that keys stay distinct on file systems that ignore case.
var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

// CheckKey returns an ErrInvalid unless key is a slash-separated path of plain, lower-case names.
// Callers never use one name both as a key and as a prefix.
func CheckKey(key string) error {
	for name := range strings.SplitSeq(key, "/") {
		if len(key) > maxKeyBytes || len(name) > maxNameBytes || !namePattern.MatchString(name) {
			return fmt.Errorf("%w: %q", ErrInvalid, key)
		}
	}
	return nil
}

// CheckPrefix returns an ErrInvalid unless prefix is a key followed by a slash.
func CheckPrefix(prefix string) error {
	key, ok := strings.CutSuffix(prefix, "/")
	if !ok {
		return fmt.Errorf("%w: prefix %q must end in a slash", ErrInvalid, prefix)
	}
	return CheckKey(key)
}
