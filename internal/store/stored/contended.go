package stored

import (
	"context"
	"slices"
	"time"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/store/table"
)

// Every transaction keeps other processes from the item for about as long, whatever its size. So a large
// batch goes as soon as the item is free, while one of fewer than smallBatch writes waits for more writers.
const (
	smallBatch = 32
	// A small batch that keeps losing waits for up to gatherTime. For contentionMemory after that, one waits
	// for gatherPause before its first try. Every gatherStep it takes in new writers, and goes if it has grown large.
	gatherTime       = 200 * time.Millisecond
	contentionMemory = time.Second
	gatherPause      = 50 * time.Millisecond
	gatherStep       = 10 * time.Millisecond
	// maxHold is about how long the largest transaction holds its items.
	maxHold = 50 * time.Millisecond
	// watchPause lies between two reads of an item that is held.
	watchPause = time.Millisecond
)

func (b *batch) isSmall() bool { return len(b.own) < smallBatch && !b.full }

// isContended reports whether other processes have been writing the item.
func isContended(lostAt time.Time) bool { return time.Since(lostAt) < contentionMemory }

// prepare keeps a batch from holding a contended item for a few writers, or for a transaction that is stale.
// It reports whether the batch must be planned again.
func (b *batcher) prepare(next *batch) bool {
	if b.prepared || !isContended(b.lostAt) {
		return false
	}
	if next.isSmall() && b.gatherUntil.IsZero() {
		b.gatherUntil = time.Now().Add(gatherPause)
	}
	if b.gatherUntil.IsZero() && len(b.known) > 0 {
		// The batch follows another at once, so what that has left is still the latest.
		return false
	}
	ctx, cancel := next.context()
	defer cancel()
	// After a failure here the transaction goes ahead as it was, and meets the cause itself.
	if left := time.Until(b.gatherUntil); left > 0 && next.isSmall() {
		b.prepared = backoff.Sleep(ctx, min(left, gatherStep)) != nil
	} else {
		_ = b.refresh(ctx, next.sharedKeys())
		b.prepared = true
	}
	return true
}

// giveWay readies the next try of a batch that has lost to another writer, whose transaction may still hold the item.
func (b *batcher) giveWay(ctx context.Context, lost *batch, held bool) error {
	if b.losses++; b.losses == maxConflicts {
		return errContended
	}
	// One loss can come from a writer's stale view. Two in a row come from another process.
	if b.losses > 1 {
		b.lostAt = time.Now()
		if lost.isSmall() {
			b.gatherUntil = b.lostAt.Add(backoff.Random(gatherTime))
			return nil
		}
	}
	b.prepared = true
	if held {
		return b.awaitRelease(ctx, lost)
	}
	return b.refresh(ctx, lost.sharedKeys())
}

// awaitRelease reads the shared items until the transaction that holds them has landed, or has had time to fail.
// A try before that would be refused, or be stale and hold the items for nothing, and is billed either way.
func (b *batcher) awaitRelease(ctx context.Context, lost *batch) error {
	changed := func(write table.Write) bool { return b.known[write.Item.Key].Version != write.Expect }
	for began := time.Now(); ; {
		err := b.refresh(ctx, lost.sharedKeys())
		if err != nil || slices.ContainsFunc(lost.shared, changed) || time.Since(began) >= maxHold {
			return err
		}
		if err := backoff.Sleep(ctx, watchPause); err != nil {
			return err
		}
	}
}
