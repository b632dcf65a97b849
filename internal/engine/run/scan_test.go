package run

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/table/memory"
)

// interleaved is a table that does something just before its nth index query.
type interleaved struct {
	table.Table
	mu     sync.Mutex
	nth    int
	action func()
}

func (t *interleaved) QueryIndex(ctx context.Context, index table.Index, query table.Range) (table.Page[table.IndexEntry], error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.nth--; t.nth == 0 {
		t.action()
	}
	return t.Table.QueryIndex(ctx, index, query)
}

func TestAListShowsARunThatMovesWhileItIsRead(t *testing.T) {
	for _, way := range [][]Status{
		{Running, Completed},
		{Running, Waiting},
		{Running, Paused},
		{Waiting, Running},
		{Waiting, Paused},
		{Waiting, Running, Failed},
		{Paused, Queued},
		{Failed, Queued},
	} {
		t.Run(fmt.Sprint(way), func(t *testing.T) {
			// The last list is one that ends before the run would have moved.
			for nth, moved := 1, true; moved; nth++ {
				moved = listWhileMoving(t, way, nth)
			}
		})
	}
}

// listWhileMoving takes a run through its statuses at the nth query of a list, and reports whether there was one.
func listWhileMoving(t *testing.T, way []Status, nth int) (moved bool) {
	items := &interleaved{Table: memory.New(), nth: nth}
	store := NewStore(items, nil, time.Now)
	become := func(status Status) Change {
		return func(h *Header) ([]table.Write, error) {
			h.Status, h.Due = status, 0
			if status == Queued || status == Running {
				h.Due = At(time.Now())
			}
			return nil, nil
		}
	}

	h, err := store.Create(t.Context(), &Header{ID: "r", Incarnation: NewID(time.Now()), Workflow: "w"}, become(way[0]))
	if err != nil {
		t.Fatal(err)
	}
	items.action = func() {
		moved = true
		for _, status := range way[1:] {
			if *h, err = store.Update(t.Context(), *h, become(status)); err != nil {
				t.Error(err)
			}
		}
	}

	if listed, _, err := store.List(t.Context(), Filter{}, "", 10); err != nil || len(listed) != 1 {
		t.Errorf("with the move before query %d, the list has %d runs, and the error %v", nth, len(listed), err)
	}
	return moved
}
