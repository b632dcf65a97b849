package ai

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/segmentio/asm/base64"
	"golang.org/x/sys/cpu"

	"github.com/perdura/perdura/internal/base/exactjson"
)

// element is what vectors are made of. They are stored little-endian, which on most machines is their form in memory.
type element interface{ byte | uint16 | float32 }

func sizeOf[E element]() int { return int(unsafe.Sizeof(E(0))) }

// memoryOf returns the bytes of values, without a copy.
func memoryOf[E element](values []E) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*sizeOf[E]()) //nolint:gosec // Any bytes are valid elements.
}

// reorder turns values from the machine's byte order to little-endian, or back, in place.
func reorder[E element](values []E) []E {
	if cpu.IsBigEndian {
		for value := range slices.Chunk(memoryOf(values), sizeOf[E]()) {
			slices.Reverse(value)
		}
	}
	return values
}

// fromBytes reads the whole values in data, into room if it has the capacity.
func fromBytes[E element](room []E, data []byte) []E {
	count := len(data) / sizeOf[E]()
	values := slices.Grow(room[:0], count)[:count]
	copy(memoryOf(values), data)
	return reorder(values)
}

func checkLength[E element](data []byte) error {
	if len(data)%sizeOf[E]() != 0 {
		return fmt.Errorf("a vector of %d bytes is not a list of %T values", len(data), E(0))
	}
	return nil
}

func isQuoted(data []byte) bool { return len(data) >= 2 && data[0] == '"' }

// fromBase64 reads the values in a JSON string.
func fromBase64[E element](quoted []byte) ([]E, error) {
	text, size := quoted[1:len(quoted)-1], sizeOf[E]()
	values := make([]E, (base64.StdEncoding.DecodedLen(len(text))+size-1)/size)
	if n, err := base64.StdEncoding.Decode(memoryOf(values), text); err == nil {
		return reorder(values[:n/size]), checkLength[E](memoryOf(values)[:n])
	}
	// Decoding in place is many times faster, but fails on the rare encoder that escapes slashes.
	data, err := exactjson.Decode[[]byte](quoted, false)
	if err != nil {
		return nil, err
	}
	return fromBytes(values, data), checkLength[E](data)
}
