package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/perdura/perdura/internal/store/blob"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// Store reads and writes runs through the table and blob ports.
type Store struct {
	table table.Table
	blobs blob.Store
	now   func() time.Time
	// Cipher encrypts the sealed parts of values. Without one they are kept from view, but are not encrypted.
	Cipher Cipher
	// LargestItem is the most compressed bytes of a payload that get an item, and not a blob. It is at least ItemRoom.
	LargestItem int

	// The codecs hold channels, so global ones could not be used from several synctest bubbles.
	compressor   func() *zstd.Encoder
	decompressor func() *zstd.Decoder
}

// NewStore returns a store that reads the time from now.
func NewStore(t table.Table, blobs blob.Store, now func() time.Time) *Store {
	return &Store{
		table: t, blobs: blobs, now: now,
		compressor: sync.OnceValue(newCompressor), decompressor: sync.OnceValue(newDecompressor),
	}
}

// Get reads a run's header consistently. The id may be that of a start that was merged into the run.
func (s *Store) Get(ctx context.Context, id string) (Header, error) {
	h, err := s.Lookup(ctx, id)
	if err == nil && h.Incarnation == "" {
		return Header{}, notFound(id)
	}
	return h, err
}

// Lookup is Get for a start: it returns ErrNotFound only if the id is free. See resolve.
func (s *Store) Lookup(ctx context.Context, id string) (Header, error) {
	if CheckName("run id", id) != nil {
		return Header{}, notFound(id)
	}
	item, err := s.table.Get(ctx, headerKey(id))
	if errors.Is(err, table.ErrNotFound) {
		return Header{}, notFound(id)
	}
	if err != nil {
		return Header{}, fmt.Errorf("reading run %s: %w", id, err)
	}
	h, err := s.resolve(ctx, item)
	if err != nil {
		return Header{}, err
	}
	return *h, nil
}

// Reload reads the header again. Another run that has taken the id since counts as not found.
func (s *Store) Reload(ctx context.Context, h Header) (Header, error) {
	current, err := s.Get(ctx, h.ID)
	if err == nil && current.Incarnation != h.Incarnation {
		return Header{}, notFound(h.ID)
	}
	return current, err
}

// A Change edits a header, and returns any other writes that must be atomic with it.
// It is called again, on the current header, whenever another writer got there
// first. That writer may be an earlier try of its own, so it must be idempotent.
type Change func(h *Header) ([]table.Write, error)

// ErrUnchanged is returned by a Change that finds nothing to do.
var ErrUnchanged = stored.ErrUnchanged

// noHeader stands for the previous header of a new run. It must not change.
var noHeader Header

// Create stores a new run. If the id is taken it returns that run instead,
// which the caller can tell by its incarnation.
func (s *Store) Create(ctx context.Context, fresh *Header, prepare Change) (*Header, error) {
	var contention stored.Contention
	for {
		next := *fresh
		others, err := prepare(&next)
		if err != nil {
			return nil, err
		}
		write, entries, err := next.replace(&noHeader, At(s.now()))
		if err != nil {
			return nil, err
		}
		err = stored.Commit(ctx, s.table, slices.Concat([]table.Write{write}, others, entries)...)
		conflict, lost := errors.AsType[*table.ConflictError](err)
		if !lost {
			return &next, err
		}
		if conflict.Position == 0 {
			return s.resolve(ctx, conflict.Current)
		}
		if err := contention.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// Update applies a change to a run, starting from a header that may be stale.
// It returns the latest header that it saw, also with an error.
func (s *Store) Update(ctx context.Context, current Header, change Change) (Header, error) {
	latest, err := s.update(ctx, &current, change)
	return *latest, err
}

// update is Update without copies of the header, which is large. It does not change current.
func (s *Store) update(ctx context.Context, current *Header, change Change) (*Header, error) {
	var contention stored.Contention
	for {
		next := *current
		others, err := change(&next)
		if errors.Is(err, ErrUnchanged) {
			return current, nil
		}
		if err != nil {
			return current, err
		}
		write, entries, err := next.replace(current, At(s.now()))
		if err != nil {
			return current, err
		}
		// The header goes last: an inbox item before it is never overwritten,
		// so its token still proves success when the reply was lost.
		err = stored.Commit(ctx, s.table, slices.Concat(others, entries, []table.Write{write})...)
		if err == nil {
			return &next, nil
		}
		if !stored.Conflicted(err) {
			return current, err
		}
		if err := contention.Wait(ctx); err != nil {
			return current, err
		}
		if current, err = s.Refresh(ctx, current); err != nil {
			return current, err
		}
	}
}

// Refresh is Reload for a header that is shared. With an error it returns the same header.
func (s *Store) Refresh(ctx context.Context, h *Header) (*Header, error) {
	latest, err := s.Reload(ctx, *h)
	if err != nil {
		return h, err
	}
	return &latest, nil
}

// UpdateUntilDone repeats Update until it succeeds, ctx ends, or the error is a Refusal or one that isFinal accepts.
// Workers use it, because after an early stop they would not know whether a write had landed.
func (s *Store) UpdateUntilDone(ctx context.Context, current *Header, change Change, isFinal func(error) bool) (*Header, error) {
	var final error
	err := stored.Retry(ctx, stored.UntilDone, func() (err error) {
		current, err = s.update(ctx, current, change)
		if IsRefusal(err) || isFinal(err) {
			final = err
			return nil
		}
		return err
	})
	return current, cmp.Or(err, final)
}
