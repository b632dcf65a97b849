package stored

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdura/perdura/internal/store/table"
)

// batcher commits the writers in one queue of a Combiner.
type batcher struct {
	table table.Table
	// known holds the shared items as they were last written or read.
	known map[table.Key]table.Item
	// updates counts the writes and reads that have replaced known.
	updates int
	// losses counts the transactions in a row that have lost to other writers.
	losses int
	// lostAt is when a transaction for the item last lost, in this queue or an earlier one.
	lostAt time.Time
	// gatherUntil is when a small batch stops waiting for more writers. It is zero if none has waited since the last transaction.
	gatherUntil time.Time
	// prepared says that the batcher has waited for writers and read the shared items since its last transaction.
	prepared bool
}

// batch is one transaction for several writers.
type batch struct {
	members []*writer
	// own holds the writes of single members, and origins their places.
	own     []table.Write
	origins []origin
	// shared has one write for each item that the members change together, and after the state that they leave.
	shared []table.Write
	after  map[table.Key]table.Item
	// full says that a further writer did not fit.
	full bool
}

type origin struct {
	member   *writer
	position int
}

// commitSome tries one transaction for the first writers, and returns those that have no result yet.
func (b *batcher) commitSome(pending []*writer) []*writer {
	next := &batch{after: maps.Clone(b.known)}
	for ; len(pending) > 0; pending = pending[1:] {
		err := next.add(pending[0])
		if err != nil && len(next.members) > 0 {
			// The cause may be a write that is not committed, so this writer goes first in the next batch.
			next.full = errors.Is(err, table.ErrInvalid)
			break
		}
		if err != nil && b.predates(pending[0]) {
			// No condition checks a refusal, and another writer may have removed its cause.
			if err = b.refresh(pending[0].ctx, slices.Collect(maps.Keys(b.known))); err == nil {
				return pending
			}
		}
		if err != nil {
			pending[0].result <- err
		}
	}
	if len(next.members) == 0 {
		return pending
	}
	if b.prepare(next) {
		return append(next.members, pending...)
	}
	return append(b.commit(next), pending...)
}

// predates reports whether the known items may be older than a writer's call.
func (b *batcher) predates(w *writer) bool { return len(b.known) > 0 && w.joinedAt == b.updates }

// commit returns the members that must try again.
func (b *batcher) commit(next *batch) (again []*writer) {
	ctx, cancel := next.context()
	defer cancel()
	writes, firstOwn := slices.Concat(next.own, next.shared), 0
	if next.members[0].derivesWrites {
		writes, firstOwn = slices.Concat(next.shared, next.own), len(next.shared)
	}
	err := b.table.Write(ctx, writes...)
	b.prepared, b.gatherUntil = false, time.Time{}
	conflict, conflicted := errors.AsType[*table.ConflictError](err)
	switch {
	case conflicted && conflict.Position >= firstOwn && conflict.Position < firstOwn+len(next.own):
		// The member can tell from the token whether an earlier try of its own has landed.
		from := next.origins[conflict.Position-firstOwn]
		from.member.result <- &table.ConflictError{Position: from.position, Current: conflict.Current}
		return slices.DeleteFunc(next.members, func(w *writer) bool { return w == from.member })
	case err == nil, conflicted && hasLanded(writes[conflict.Position], conflict.Current):
		b.known, b.losses, err = next.after, 0, nil
		b.updates++
	case conflicted, errors.Is(err, table.ErrHeld):
		if err = b.giveWay(ctx, next, !conflicted); err == nil {
			return next.members
		}
	}
	if err != nil {
		b.known, b.losses = map[table.Key]table.Item{}, 0
	}
	for _, member := range next.members {
		member.result <- err
	}
	return nil
}

// context ends when those of all members have, so that a caller that gives up fails no other.
func (b *batch) context() (context.Context, context.CancelFunc) {
	if len(b.members) == 1 {
		return b.members[0].ctx, func() {}
	}
	members := slices.Clone(b.members)
	ctx, cancel := context.WithCancel(context.WithoutCancel(members[0].ctx))
	go func() {
		defer cancel()
		for _, member := range members {
			select {
			case <-member.ctx.Done():
			case <-ctx.Done():
			}
		}
	}()
	return ctx, cancel
}

// hasLanded reports whether a write failed only because the adapter has repeated it.
func hasLanded(write table.Write, current table.Item) bool {
	return !write.Delete && current.Version == write.Item.Version
}

// refresh reads some items again, and forgets all others.
func (b *batcher) refresh(ctx context.Context, keys []table.Key) error {
	items := make([]table.Item, len(keys))
	var reads errgroup.Group
	for i, key := range keys {
		reads.Go(func() (err error) {
			if items[i], err = b.table.Get(ctx, key); errors.Is(err, table.ErrNotFound) {
				items[i], err = table.Item{Key: key}, nil
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	clear(b.known)
	for _, item := range items {
		b.known[item.Key] = item
	}
	b.updates++
	return nil
}

func (b *batch) sharedKeys() []table.Key {
	keys := make([]table.Key, len(b.shared))
	for i, write := range b.shared {
		keys[i] = write.Item.Key
	}
	return keys
}

// add makes a writer a member. After an error the batch is unchanged.
func (b *batch) add(w *writer) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	writes, err := w.plan(b.after)
	if err != nil {
		return err
	}
	// Appends write only past the batch's lengths, so an error leaves it unchanged.
	own, origins, shared := b.own, b.origins, slices.Clone(b.shared)
	for position, write := range writes {
		write.Hot = w.isShared(position)
		earlier := slices.IndexFunc(shared, func(other table.Write) bool { return other.Item.Key == write.Item.Key })
		switch {
		case !w.isShared(position):
			own, origins = append(own, write), append(origins, origin{w, position})
		case earlier < 0:
			shared = append(shared, write)
		default:
			write.Expect = shared[earlier].Expect
			shared[earlier] = write
		}
	}
	// The batch keeps the grown array, which saves a copy for each member.
	all := append(own, shared...)
	if err := table.CheckWrites(all); err != nil {
		return err
	}

	b.members, b.own, b.origins, b.shared = append(b.members, w), all[:len(own)], origins, shared
	for _, write := range shared {
		if b.after[write.Item.Key] = write.Item; write.Delete {
			b.after[write.Item.Key] = table.Item{Key: write.Item.Key}
		}
	}
	return nil
}
