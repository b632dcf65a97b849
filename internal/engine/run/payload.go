package run

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"github.com/perdura/perdura/internal/store/blob"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// Payload is a user's JSON, or a reference to it. The zero Payload is no value.
type Payload struct {
	Form Form `cbor:"1,keyasint,omitzero"`
	// Data is the JSON, the compressed JSON or its SHA-256, as Form says.
	Data []byte `cbor:"2,keyasint"`
	// Size is the length of the JSON. It is set for every form but Plain.
	Size int `cbor:"3,keyasint,omitzero"`
	// SealedBytes is the length of the sealed part that follows the JSON, if any. Size includes it. See sealed.go.
	SealedBytes int `cbor:"4,keyasint,omitzero"`
	// Masked says that the JSON has masks, and that the sealed part has the true value.
	Masked bool `cbor:"5,keyasint,omitzero"`
	// Segment is the number of the segment with which a payload that is not inline is stored.
	Segment int `cbor:"90,keyasint,omitzero"`
}

// Form says where a payload's bytes are.
type Form uint8

// The forms, from the smallest payloads to the largest.
const (
	Plain Form = iota
	Compressed
	// InItem payloads are compressed, in a table item of their own.
	InItem
	// InBlob payloads are compressed, in the blob store.
	InBlob
)

// How many bytes a payload may take inside another item.
const (
	// HeaderRoom keeps a header under 1 KB, the unit in which each of its writes is billed.
	HeaderRoom = 256
	// ItemRoom is about where an S3 put becomes cheaper than a DynamoDB write.
	ItemRoom = 8 << 10

	// Below this, compressing saves no write unit.
	compressAbove = 768
)

// IsZero reports whether there is no value.
func (p Payload) IsZero() bool { return len(p.Data) == 0 }

// Len returns the length of the JSON.
func (p Payload) Len() int {
	if p.Form == Plain {
		return len(p.Data) - p.SealedBytes
	}
	return p.Size - p.SealedBytes
}

// PlainJSON returns the JSON that people may see if the payload is Plain, and otherwise nil.
func (p Payload) PlainJSON() []byte {
	if p.Form != Plain {
		return nil
	}
	shown, _ := splitSealed(p.Data)
	return shown
}

// Inline reports whether the payload can be loaded without a request.
func (p Payload) Inline() bool { return p.Form == Plain || p.Form == Compressed }

// CheckPayloadSize refuses JSON that is too large to store. The message calls it by the given noun.
func CheckPayloadSize(noun string, data []byte) error {
	if len(data) > MaxPayloadBytes {
		return Refuse(ErrTooLarge, "the %s is %d bytes of JSON, over the limit of %d MiB; store it elsewhere and pass a reference",
			noun, len(data), MaxPayloadBytes>>20)
	}
	return nil
}

// The options are constants, so building the codecs cannot fail.

func newCompressor() *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20),
		// Base64, as of vectors and files, repeats nothing, and would otherwise be stored whole.
		zstd.WithAllLitEntropyCompression(true))
	return encoder
}

func newDecompressor() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxStoredBytes))
	return decoder
}

// Packed is a payload that is ready to be saved.
type Packed struct {
	Payload
	body []byte
}

// Pack chooses the cheapest form for JSON that may take room bytes of the item that refers to it.
// The JSON may have a sealed part.
func (s *Store) Pack(data []byte, room int) Packed {
	shown, sealed := splitSealed(data)
	packed := s.pack(data, room, len(shown) > compressAbove)
	packed.SealedBytes, packed.Masked = len(sealed), isMasked(sealed)
	return packed
}

func (s *Store) pack(data []byte, room int, worthCompressing bool) Packed {
	if len(data) <= room && !worthCompressing {
		return Packed{Payload: Payload{Data: data}}
	}
	// JSON usually shrinks to less than half.
	body := s.compressor().EncodeAll(data, make([]byte, 0, len(data)/2))
	if len(body) <= room {
		return Packed{Payload: Payload{Form: Compressed, Data: bytes.Clone(body), Size: len(data)}}
	}
	form := InBlob
	if len(body) <= s.largestItem() {
		form = InItem
	}
	hash := sha256.Sum256(data)
	return Packed{Payload: Payload{Form: form, Data: hash[:], Size: len(data)}, body: body}
}

func (s *Store) largestItem() int { return max(s.LargestItem, ItemRoom) }

// Save stores what a packed payload refers to, before anything refers to the payload.
// The run's header must say HasBlobs by the time that an InBlob payload is saved or the run is created.
// Tries is as in stored.Retry.
func (s *Store) Save(ctx context.Context, tries int, incarnation string, packed Packed) error {
	switch packed.Form {
	case InBlob:
		key := blobKey(incarnation, packed.Payload)
		return stored.Retry(ctx, tries, func() error { return s.blobs.Put(ctx, key, packed.body) })
	case InItem:
		item := table.Item{Key: payloadKey(incarnation, packed.Payload), Data: stored.Encode(packed.body)}
		write := table.Put(item, table.Absent)
		err := stored.Retry(ctx, tries, func() error { return s.table.Write(ctx, write) })
		if stored.Conflicted(err) {
			return nil
		}
		return err
	default:
		return nil
	}
}

// MarkBlobs is the Change to apply before a run's first blob is saved, so that deleting the run deletes its blobs.
func MarkBlobs(h *Header) ([]table.Write, error) {
	if h.HasBlobs || h.Deleting {
		return nil, ErrUnchanged
	}
	h.HasBlobs = true
	return nil, nil
}

// Load returns a payload's JSON as people may see it, with masks in place of secrets.
// The caller must not change it. It is nil for the zero Payload.
func (s *Store) Load(ctx context.Context, incarnation string, p Payload) ([]byte, error) {
	data, err := s.LoadSealed(ctx, incarnation, p)
	shown, _ := splitSealed(data)
	return shown, err
}

// LoadSealed returns a payload as it was given to Pack, with its sealed part if it has one.
func (s *Store) LoadSealed(ctx context.Context, incarnation string, p Payload) ([]byte, error) {
	if !p.Inline() && len(p.Data) != sha256.Size {
		return nil, fmt.Errorf("%w: a payload has no hash", stored.ErrCorrupt)
	}
	body, err := p.Data, error(nil)
	switch p.Form {
	case Plain:
		return p.Data, nil
	case Compressed:
	case InItem:
		var item table.Item
		if item, err = s.table.Get(ctx, payloadKey(incarnation, p)); err == nil {
			body = nil
			err = stored.Decode(item.Data, &body)
		}
	case InBlob:
		body, err = s.blobs.Get(ctx, blobKey(incarnation, p))
	}
	if errors.Is(err, table.ErrNotFound) || errors.Is(err, blob.ErrNotFound) {
		return nil, fmt.Errorf("%w: the payload %x is missing", stored.ErrCorrupt, p.Data)
	}
	if err != nil {
		return nil, fmt.Errorf("loading a payload: %w", err)
	}
	data, err := s.decompressor().DecodeAll(body, nil)
	if err != nil || len(data) != p.Size {
		return nil, fmt.Errorf("%w: a payload of %d bytes does not decompress", stored.ErrCorrupt, p.Size)
	}
	return data, nil
}

// BlobPrefix starts the keys of all the blobs that are deleted with an incarnation.
func BlobPrefix(incarnation string) string {
	return "runs/" + incarnation + "/"
}

func blobKey(incarnation string, p Payload) string {
	prefix := BlobPrefix(incarnation)
	if p.Segment > 0 {
		prefix = segmentPrefix(incarnation, p.Segment)
	}
	return prefix + hex.EncodeToString(p.Data) + ".zst"
}

func payloadKey(incarnation string, p Payload) table.Key {
	prefix := "p"
	if p.Segment > 0 {
		prefix = segmentSort(p.Segment)
	}
	return table.Key{Partition: bodyPartition(incarnation), Sort: prefix + hex.EncodeToString(p.Data)}
}
