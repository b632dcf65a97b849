package sqlite

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/perdura/perdura/internal/store/table"
)

// These bound what a write waits for once its group has begun. The last request may go past the size.
const (
	maxGroup      = 256
	maxGroupBytes = 1 << 20
)

// request is one caller's part of a group.
type request struct {
	rows []*row
	// writes have the condition of each row. Without them, the rows are stored whatever they replace.
	writes []table.Write
	err    error
	// done is closed once err is the result. A request that finds the queue idle has none.
	done chan struct{}
}

// writeQueue holds the requests that come while a group is being committed.
type writeQueue struct {
	mu      sync.Mutex
	busy    bool
	waiting []*request
	// crowded says that the last group had several requests. It belongs to whoever has made the queue busy.
	crowded bool
}

// join queues a request and returns true, or makes an idle queue busy and returns false.
func (q *writeQueue) join(r *request) (queued bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.busy {
		q.busy = true
		return false
	}
	r.done = make(chan struct{})
	q.waiting = append(q.waiting, r)
	return true
}

// fill moves waiting requests into the group, as far as it has room.
func (q *writeQueue) fill(group []*request) []*request {
	q.mu.Lock()
	defer q.mu.Unlock()
	size := dataBytes(group...)
	for len(q.waiting) > 0 && len(group) < maxGroup && size < maxGroupBytes {
		next := q.waiting[0]
		q.waiting[0], q.waiting = nil, q.waiting[1:]
		group = append(group, next)
		size += dataBytes(next)
	}
	return group
}

func dataBytes(requests ...*request) (size int) {
	for _, r := range requests {
		for _, changed := range r.rows {
			size += len(changed.data)
		}
	}
	return size
}

// staysBusy reports whether requests are waiting, and otherwise makes the queue idle.
func (q *writeQueue) staysBusy() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.busy = len(q.waiting) > 0
	return q.busy
}

// submit adds a request to some group, and returns once that has committed or failed.
// Even a conflict waits for the commit, since it may have seen another write of the group.
//
// A lone caller commits on its own goroutine, and nobody waits for a timer.
func (t *Table) submit(ctx context.Context, own *request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if t.queue.join(own) {
		<-own.done
		return own.err
	}
	t.serve(own)
	if t.queue.staysBusy() {
		go t.drain()
	}
	return own.err
}

// drain commits groups until no request is waiting. If callers took turns at this,
// the disk would be idle while each of them waited for a core.
func (t *Table) drain() {
	for busy := true; busy; busy = t.queue.staysBusy() {
		t.serve()
	}
}

// serve commits the given requests with those that are waiting, and tells their callers.
func (t *Table) serve(group ...*request) {
	if t.queue.crowded {
		// Let the goroutines that are ready join the group. A sync holds a thread, and costs as much CPU as several steps.
		runtime.Gosched()
	}
	group, err := t.commit(t.queue.fill(group))
	t.queue.crowded = len(group) > 1
	for _, r := range group {
		if err != nil {
			r.err = fmt.Errorf("write to the database: %w", err)
		}
		if r.done != nil {
			close(r.done)
		}
	}
}
