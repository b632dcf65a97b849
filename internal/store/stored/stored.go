// Package stored reads and writes typed table items. Their data is one byte of format version, then CBOR.
//
// Stored structs number their fields with `cbor:"N,keyasint"`. A number is never reused.
package stored

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// The format versions. An item gets the oldest one in which no release misreads it.
const (
	FirstFormat = 1
	// SealedFormat is that of an item with a sealed value, whose masks the first release would take for the true text.
	SealedFormat = 2
	// Format is the newest that this release reads.
	Format = SealedFormat
)

// Sealable is implemented by the types that can hold a sealed value.
type Sealable interface {
	HoldsSealed() bool
}

var (
	// ErrCorrupt reports stored data that is damaged or missing.
	ErrCorrupt = errors.New("stored data is damaged")
	// ErrNewerFormat reports data written by a later release.
	ErrNewerFormat = errors.New("stored data needs a newer release")
)

// The options are constants, so building the modes cannot fail.
var (
	encoder, _ = cbor.EncOptions{}.UserBufferEncMode()
	// Go strings may hold any bytes, and whatever was written must read back.
	decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()
)

// buffers let Encode allocate only its result.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Encode returns the stored form of value. It panics on a type that CBOR cannot hold.
func Encode(value any) []byte {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	buffer.WriteByte(formatOf(value))
	if err := encoder.MarshalToBuffer(value, buffer); err != nil {
		panic(fmt.Sprintf("stored: encoding %T: %v", value, err))
	}
	return bytes.Clone(buffer.Bytes())
}

func formatOf(value any) byte {
	if sealable, ok := value.(Sealable); ok && sealable.HoldsSealed() {
		return SealedFormat
	}
	return FirstFormat
}

// Decode reads what Encode wrote into the value that target points to.
func Decode(data []byte, target any) error {
	if len(data) == 0 || data[0] == 0 {
		return fmt.Errorf("%w: no format version", ErrCorrupt)
	}
	if data[0] > Format {
		return fmt.Errorf("%w: it has format %d, and this one reads up to %d", ErrNewerFormat, data[0], Format)
	}
	if err := decoder.Unmarshal(data[1:], target); err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return nil
}

// Unreadable reports whether err means that reading again will not help.
func Unreadable(err error) bool {
	return errors.Is(err, ErrCorrupt) || errors.Is(err, ErrNewerFormat)
}
