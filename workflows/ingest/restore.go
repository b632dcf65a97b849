package ingest

import (
	"context"
	"reflect"

	"github.com/perdura/perdura/sdk/workflow"
	"github.com/perdura/perdura/workflows/ingest/vector"
)

// undoneKey names the note of a write that was rolled back after another run had replaced it. If
// that run rolls back too, it brings the write back, and the note says what belongs there instead.
func undoneKey(id, writer string) string { return "undone/" + vector.Key(writer+" "+id) + ".json" }

// restore undoes a write that may have been whole, partial or without effect.
// It leaves alone a document that another run has replaced since.
func (p pipeline) restore(ctx context.Context, id string, lazy workflow.Lazy[snapshot]) error {
	storage, err := p.open(p.batch.Collection)
	if err != nil {
		return err
	}
	taken, err := lazy.Load(ctx)
	if err != nil {
		return err
	}
	before := taken.before()
	return storage.withLock(ctx, id, func() error {
		now, err := storage.get(ctx, id)
		switch {
		case err != nil || reflect.DeepEqual(now, before):
		case taken.superseded(now):
			err = storage.writeNote(ctx, undoneKey(id, taken.Writer), before)
		default:
			err = storage.put(ctx, id, before)
		}
		if err != nil {
			return err
		}
		return storage.followNotes(ctx, id)
	})
}

// followNotes takes a document back past every write that has been rolled back.
func (s Storage) followNotes(ctx context.Context, id string) error {
	followed := map[string]bool{}
	for {
		now, err := s.get(ctx, id)
		if err != nil {
			return err
		}
		before, found, err := s.findUndone(ctx, id, now.writers(), followed)
		if !found {
			return err
		}
		if err := s.put(ctx, id, before); err != nil {
			return err
		}
	}
}

// findUndone reads the note of the first writer that has one, and adds that writer to those to skip.
func (s Storage) findUndone(ctx context.Context, id string, writers []string, skip map[string]bool) (version, bool, error) {
	for _, writer := range writers {
		if skip[writer] {
			continue
		}
		if before, found, err := s.readNote(ctx, undoneKey(id, writer)); err != nil || found {
			skip[writer] = true
			return before, found, err
		}
	}
	return version{}, false, nil
}
