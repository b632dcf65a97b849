package run

import (
	"context"
	"encoding/hex"
	"errors"
	"time"

	"github.com/perdura/perdura/internal/store/blob"
	"github.com/perdura/perdura/internal/store/expiry"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// cached is a step's result that outlives its run. Owner takes the place of an incarnation in the key of a large result.
type cached struct {
	Result  Payload `cbor:"1,keyasint"`
	Owner   string  `cbor:"2,keyasint"`
	Stored  Instant `cbor:"3,keyasint"`
	Expires Instant `cbor:"4,keyasint"`
}

func cacheKey(hash []byte) table.Key {
	return table.Key{Partition: "m#" + hex.EncodeToString(hash), Sort: "m"}
}

// Recall returns the JSON that Remember stored under a hash no longer than maxAge ago, or nil.
func (s *Store) Recall(ctx context.Context, hash []byte, maxAge time.Duration) (data []byte, err error) {
	doc, err := stored.Read[cached](ctx, s.table, cacheKey(hash))
	if now := At(s.now()); err == nil && now < doc.Value.Expires && now.Sub(doc.Value.Stored) < maxAge {
		data, err = s.LoadSealed(ctx, doc.Value.Owner, doc.Value.Result)
	}
	if stored.Unreadable(err) {
		return nil, nil
	}
	return data, err
}

// Remember stores JSON under a hash, for a time.
func (s *Store) Remember(ctx context.Context, hash, data []byte, lifetime time.Duration) error {
	// Pack the result so that it is stored in the entry or in a blob. An item of its own would not expire with the entry.
	packed := s.Pack(data, s.largestItem())
	return s.remember(ctx, hash, packed.Payload, lifetime, func(owner string) error { return s.Save(ctx, stored.FewTries, owner, packed) })
}

// RememberSaved is Remember for a payload that an incarnation has saved, and neither packs nor writes its bytes again.
// If the cache cannot share the payload, it does nothing and returns false.
func (s *Store) RememberSaved(ctx context.Context, hash []byte, incarnation string, saved Payload, lifetime time.Duration) (bool, error) {
	linker, canLink := s.blobs.(blob.Linker)
	// A sealed part may hold values that are only that run's.
	if !canLink || saved.Form != InBlob || saved.SealedBytes > 0 {
		return false, nil
	}
	result := saved
	result.Segment = 0
	return true, s.remember(ctx, hash, result, lifetime, func(owner string) error {
		return linker.Link(ctx, blobKey(incarnation, saved), blobKey(owner, result))
	})
}

// remember writes an entry, and calls save to store what its result refers to.
func (s *Store) remember(ctx context.Context, hash []byte, result Payload, lifetime time.Duration, save func(owner string) error) error {
	now := s.now()
	entry := cached{Result: result, Owner: NewID(now), Stored: At(now), Expires: At(now.Add(lifetime))}
	var former cached
	_, err := stored.Update(ctx, s.table, cacheKey(hash), func(doc *stored.Doc[cached]) ([]table.Write, error) {
		if doc.Value.Owner == entry.Owner {
			return nil, stored.ErrUnchanged
		}
		former, doc.Value = doc.Value, entry
		doc.Indexes[expiry.Index] = expiry.Key(doc.Key, entry.Expires.Time(), entry.blobPrefix())
		return nil, nil
	})
	if err != nil {
		return err
	}
	return errors.Join(s.dropCached(ctx, former), s.saveCached(ctx, hash, entry, save))
}

// saveCached saves the result after its entry, so that no blob exists without an entry. Until then, Recall misses.
func (s *Store) saveCached(ctx context.Context, hash []byte, entry cached, save func(owner string) error) error {
	if err := save(entry.Owner); err != nil || entry.blobPrefix() == "" {
		return err
	}
	// If another writer replaced the entry meanwhile, it found no blob to delete, so delete it here.
	doc, err := stored.Read[cached](ctx, s.table, cacheKey(hash))
	if err != nil || doc.Value.Owner == entry.Owner {
		return err
	}
	return s.dropCached(ctx, entry)
}

func (s *Store) dropCached(ctx context.Context, entry cached) error {
	if entry.blobPrefix() == "" {
		return nil
	}
	return s.blobs.DeletePrefix(ctx, entry.blobPrefix())
}

func (c cached) blobPrefix() string {
	if c.Result.Form != InBlob {
		return ""
	}
	return BlobPrefix(c.Owner)
}
