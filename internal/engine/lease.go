package engine

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/engine/credit"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/table"
)

var errLeaseLost = errors.New("another worker holds the run's lease")

// lease is a worker's claim on a run, with the header as the worker last saw it.
// The lease only prevents duplicate work. Safety comes from the journal's fence.
type lease struct {
	engine *Engine
	holder string
	latest atomic.Pointer[run.Header]
	// lock serialises reads and writes of the header, so that latest never gets older.
	lock chan struct{}
}

func newLease(e *Engine, claimed *run.Header) *lease {
	l := &lease{engine: e, holder: claimed.Holder, lock: make(chan struct{}, 1)}
	l.latest.Store(claimed)
	return l
}

// header returns the header as last seen, which the caller must not change.
func (l *lease) header() *run.Header { return l.latest.Load() }

func (l *lease) lost() bool { return l.header().Holder != l.holder }

// withLock replaces the view of the header with what an operation on it returns.
func (l *lease) withLock(ctx context.Context, operation func(*run.Header) (*run.Header, error)) error {
	select {
	case l.lock <- struct{}{}:
		defer func() { <-l.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	h, err := operation(l.header())
	if errors.Is(err, run.ErrNotFound) {
		deleted := *l.header()
		deleted.Holder = ""
		h, err = &deleted, errLeaseLost
	}
	l.latest.Store(h)
	return err
}

// refresh reads the header again.
func (l *lease) refresh(ctx context.Context) error {
	err := l.withLock(ctx, func(h *run.Header) (*run.Header, error) { return l.engine.store.Refresh(ctx, h) })
	if err == nil && l.lost() {
		return errLeaseLost
	}
	return err
}

// change changes the header if the lease is still held, trying for as long as ctx lasts.
func (l *lease) change(ctx context.Context, change run.Change) error {
	return l.withLock(ctx, func(h *run.Header) (*run.Header, error) {
		return l.engine.store.UpdateUntilDone(ctx, h, func(h *run.Header) ([]table.Write, error) {
			if h.Holder != l.holder {
				return nil, errLeaseLost
			}
			return change(h)
		}, isFinal)
	})
}

// isFinal reports whether a change returned err on purpose, so that trying again is pointless.
func isFinal(err error) bool {
	_, short := errors.AsType[*credit.Shortage](err)
	return short || errors.Is(err, errLeaseLost) || errors.Is(err, errNewMessages) || errors.Is(err, errControlled)
}

// edit is like change, for an edit that touches only the header and cannot fail.
func (l *lease) edit(ctx context.Context, edit func(h *run.Header)) error {
	return l.change(ctx, func(h *run.Header) ([]table.Write, error) {
		edit(h)
		return nil, nil
	})
}

func (l *lease) renew(ctx context.Context) error {
	return l.edit(ctx, func(h *run.Header) { h.Due = l.engine.now().Add(l.engine.config.Lease) })
}

// ensure checks the lease from memory, and goes to the table only if it is
// so near its expiry that a worker with another clock could take it over.
func (l *lease) ensure(ctx context.Context) error {
	for !l.lost() {
		if l.header().Due.Sub(l.engine.now()) > l.interval() {
			return nil
		}
		if err := l.renew(ctx); err != nil {
			return err
		}
	}
	return errLeaseLost
}

// interval is the time between renewals.
func (l *lease) interval() time.Duration { return l.engine.config.Lease / 3 }

// keepAlive renews the lease until ctx ends or stop is called. A short run never starts its goroutine.
func (l *lease) keepAlive(ctx context.Context) (stop func() bool) {
	return time.AfterFunc(l.interval(), func() {
		for l.renew(ctx) == nil {
			if backoff.Sleep(ctx, l.interval()) != nil {
				return
			}
		}
	}).Stop
}
