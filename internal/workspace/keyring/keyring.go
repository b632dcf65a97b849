// Package keyring derives the deployment's keys from its master key, and encrypts and signs with them.
//
// While the master key is being replaced, its source holds several, with white space between.
// The first encrypts and signs, and the others only decrypt and verify.
package keyring

import (
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/chacha20poly1305"
)

// MinMasterBytes is the shortest master key.
const MinMasterBytes = 32

var (
	// ErrNoMaster reports a deployment that was given no master key, or one that is too short.
	ErrNoMaster = fmt.Errorf("the deployment's master key is missing, or shorter than %d characters", MinMasterBytes)
	// ErrForged reports a token or ciphertext that was altered, or made with another key or for another purpose.
	ErrForged = errors.New("this was not made with the deployment's master key")
)

// Undecryptable reports whether err means that none of the deployment's master keys fits, or that it has none.
func Undecryptable(err error) bool {
	return errors.Is(err, ErrForged) || errors.Is(err, ErrNoMaster)
}

// How old a reading of the master keys may be.
const (
	fresh time.Duration = 0
	// recent keeps a flood of forged tokens from costing a read each.
	recent = time.Second
	// lately keeps the steps of a busy worker from costing a read each.
	lately = time.Minute
	anyAge = time.Duration(math.MaxInt64)
)

// Keyring is safe for concurrent use.
type Keyring struct {
	read func(context.Context) (string, error)

	mu      sync.Mutex
	masters []string
	readAt  time.Time
}

// New returns a keyring that calls read, which may be nil, whenever it needs the master keys anew.
func New(read func(context.Context) (string, error)) *Keyring {
	return &Keyring{read: read}
}

// NewMaster draws a master key.
func NewMaster() string { return rand.Text() + rand.Text() }

// load returns at least one master key. If reading them fails, it returns those of the last read, unless they must be fresh.
func (k *Keyring) load(ctx context.Context, maxAge time.Duration) ([]string, error) {
	if k.read == nil {
		return nil, ErrNoMaster
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.masters != nil && time.Since(k.readAt) < maxAge {
		return k.masters, nil
	}

	masters, err := k.readMasters(ctx)
	switch {
	case err == nil:
		k.masters = masters
	case k.masters == nil || maxAge == fresh:
		return nil, err
	}
	k.readAt = time.Now()
	return k.masters, nil
}

func (k *Keyring) readMasters(ctx context.Context) ([]string, error) {
	text, err := k.read(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the master key: %w", err)
	}
	return ParseMasters(text)
}

// ParseMasters returns the master keys in a text, or ErrNoMaster if there is none or one is too short.
func ParseMasters(text string) ([]string, error) {
	masters := strings.Fields(strings.TrimPrefix(text, "\uFEFF"))
	tooShort := func(master string) bool { return len(master) < MinMasterBytes }
	if len(masters) == 0 || slices.ContainsFunc(masters, tooShort) {
		return nil, ErrNoMaster
	}
	return masters, nil
}

func derive(master, use string) []byte {
	// It fails only for a length that the hash cannot give.
	key, _ := hkdf.Key(sha256.New, []byte(master), nil, "perdura 1 "+use, chacha20poly1305.KeySize)
	return key
}

func cipherFor(master string) cipher.AEAD {
	aead, _ := chacha20poly1305.NewX(derive(master, "encrypt")) // The key has the right size.
	return aead
}

// Seal encrypts plaintext, so that it opens only under the same label. It reads the master key each time, so that nothing
// is stored under a key that is being replaced.
func (k *Keyring) Seal(ctx context.Context, label string, plaintext []byte) ([]byte, error) {
	masters, err := k.load(ctx, fresh)
	if err != nil {
		return nil, err
	}
	nonce := make([]byte, chacha20poly1305.NonceSizeX)
	rand.Read(nonce)
	return cipherFor(masters[0]).Seal(nonce, nonce, plaintext, []byte(label)), nil
}

// Open decrypts what Seal returned, or returns ErrForged. It reads the master keys again only if none fits.
func (k *Keyring) Open(ctx context.Context, label string, sealed []byte) ([]byte, error) {
	for _, maxAge := range []time.Duration{anyAge, fresh} {
		masters, err := k.load(ctx, maxAge)
		if err != nil {
			return nil, err
		}
		for _, master := range masters {
			if plaintext, err := open(master, label, sealed); err == nil {
				return plaintext, nil
			}
		}
	}
	return nil, ErrForged
}

func open(master, label string, sealed []byte) ([]byte, error) {
	if len(sealed) < chacha20poly1305.NonceSizeX {
		return nil, ErrForged
	}
	nonce, ciphertext := sealed[:chacha20poly1305.NonceSizeX], sealed[chacha20poly1305.NonceSizeX:]
	return cipherFor(master).Open(nil, nonce, ciphertext, []byte(label))
}

// IsUnderFirst reports whether the master key that is first now opens what Seal returned.
func (k *Keyring) IsUnderFirst(ctx context.Context, label string, sealed []byte) (bool, error) {
	masters, err := k.load(ctx, fresh)
	if err != nil {
		return false, err
	}
	_, err = open(masters[0], label, sealed)
	return err == nil, nil
}

// Reseal encrypts what Seal returned again, under the first master key. It returns nil if that key opens it already.
func (k *Keyring) Reseal(ctx context.Context, label string, sealed []byte) ([]byte, error) {
	if inPlace, err := k.IsUnderFirst(ctx, label, sealed); err != nil || inPlace {
		return nil, err
	}
	plaintext, err := k.Open(ctx, label, sealed)
	if err != nil {
		return nil, err
	}
	return k.Seal(ctx, label, plaintext)
}

var tokenEncoding = base64.RawURLEncoding.Strict()

// Sign returns a token that carries message, readably, and is safe in a URL.
// Each purpose, such as "approval", has a key of its own.
func (k *Keyring) Sign(ctx context.Context, purpose, message string) (string, error) {
	masters, err := k.load(ctx, recent)
	if err != nil {
		return "", err
	}
	return tokenEncoding.EncodeToString(append(signature(masters[0], purpose, message), message...)), nil
}

// Verify returns the message of a token that Sign made for the purpose, or ErrForged.
func (k *Keyring) Verify(ctx context.Context, purpose, token string) (string, error) {
	data, err := tokenEncoding.DecodeString(token)
	if err != nil || len(data) < sha256.Size {
		return "", ErrForged
	}
	masters, err := k.load(ctx, recent)
	if err != nil {
		return "", err
	}
	offered, message := data[:sha256.Size], string(data[sha256.Size:])
	for _, master := range masters {
		if hmac.Equal(offered, signature(master, purpose, message)) {
			return message, nil
		}
	}
	return "", ErrForged
}

func signature(master, purpose, message string) []byte {
	mac := hmac.New(sha256.New, derive(master, "sign "+purpose))
	mac.Write([]byte(message))
	return mac.Sum(nil)
}
