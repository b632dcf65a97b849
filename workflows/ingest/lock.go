package ingest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/perdura/perdura/sdk/objects"
	"github.com/perdura/perdura/sdk/workflow"
	"github.com/perdura/perdura/workflows/ingest/vector"
)

const (
	// lockLifetime is longer than the step that holds a lock can last. It frees the lock of a process that has died.
	lockLifetime = stepTimeout + time.Minute
	// A step tries lockTries times, about lockPause apart. Then its run waits, and holds no worker.
	lockTries = 5
	lockPause = 40 * time.Millisecond
)

// withLock calls change while no other step changes the document. The index has no conditional
// write, so without the lock one run could overwrite what another wrote after it had looked.
//
// A step stores its claim and then lists the document's claims. Of two steps that overlap, at least
// one sees the other, and withdraws. All attempts of a step share a claim, so a crash does not lock the step out.
func (s Storage) withLock(ctx context.Context, id string, change func() error) error {
	prefix := s.prefix + "locks/" + vector.Key(id) + "/"
	own := prefix + vector.Key(workflow.StepInfo(ctx).IdempotencyKey)
	for range lockTries {
		held, err := s.claim(ctx, prefix, own)
		if held {
			err = change()
		}
		// A claim that cannot be deleted expires.
		_ = s.Locks.Delete(context.WithoutCancel(ctx), own)
		if held || err != nil {
			return err
		}
		time.Sleep(rand.N(2 * lockPause)) //nolint:gosec // Jitter is no secret.
	}
	return workflow.Unavailable(fmt.Errorf("another run is writing the document %q", id))
}

// claim stores a claim, and reports whether it is the only one in force.
func (s Storage) claim(ctx context.Context, prefix, own string) (bool, error) {
	expiry := time.Now().Add(lockLifetime).Format(time.RFC3339)
	if err := s.Locks.Put(ctx, own, []byte(expiry)); err != nil {
		return false, err
	}
	claims, err := s.Locks.List(ctx, prefix)
	if err != nil {
		return false, err
	}
	for _, other := range slices.DeleteFunc(claims, func(key string) bool { return key == own }) {
		stored, err := s.Locks.Get(ctx, other)
		if errors.Is(err, objects.ErrNotFound) {
			continue
		} else if err != nil {
			return false, err
		}
		if expires, err := time.Parse(time.RFC3339, string(stored)); err == nil && time.Now().Before(expires) {
			return false, nil
		}
	}
	return true, nil
}
