package engine

import (
	"context"
	"time"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/engine/run"
)

// Await returns a run's header once it has ended or paused, or as it is after the given time.
func (e *Engine) Await(ctx context.Context, runID string, wait time.Duration) (run.Header, error) {
	changes := e.watchers.subscribe(runID, headerChanged)
	defer changes.cancel()
	h, err := e.Get(ctx, runID)
	if err != nil {
		return h, err
	}
	latest, err := e.await(ctx, changes, &h, wait)
	return *latest, err
}

// StartAndAwait is Start followed by Await. Where this process works on the run, it reads nothing.
// The caller must not change the header.
func (e *Engine) StartAndAwait(ctx context.Context, request StartRequest, wait time.Duration) (h *run.Header, created bool, err error) {
	if wait <= 0 {
		return e.startRun(ctx, request)
	}
	if request.ID == "" {
		request.ID = run.NewID(e.config.Now())
	}
	changes := e.watchers.subscribe(request.ID, headerChanged)
	defer changes.cancel()
	if h, created, err = e.startRun(ctx, request); err != nil {
		return nil, false, err
	}
	// The run is stored, so a failure to follow it must not look like a failure to start it.
	if later, err := e.await(ctx, changes, h, wait); err == nil {
		h = later
	}
	return h, created, nil
}

// await waits until a run has ended or paused. The caller read h after it subscribed.
func (e *Engine) await(ctx context.Context, changes *subscription, h *run.Header, wait time.Duration) (*run.Header, error) {
	if h.ID != changes.runID {
		// The id belongs to a start that was merged into this run.
		later, err := e.Await(ctx, h.ID, wait)
		later.Via = h.Via
		return &later, err
	}
	first := true
	err := e.poll(ctx, changes, wait, func() (_ bool, err error) {
		switch latest := changes.latest.Load(); {
		case first:
			first = false
		case latest != nil && isAtRest(latest) && !precedes(latest, h):
			h = latest
		default:
			var read run.Header
			read, err = e.Get(ctx, h.ID)
			h = &read
		}
		return isAtRest(h), err
	})
	return h, err
}

func isAtRest(h *run.Header) bool {
	return (h.Status.Ended() && h.StarterAfterCancel == 0) || h.Status == run.Paused
}

// precedes reports whether the header of an ended or paused run may be older than another header.
// Every request that continues such a run adds a message, so the count of messages orders them.
func precedes(atRest, other *run.Header) bool {
	return atRest.Incarnation != other.Incarnation || atRest.Messages < other.Messages
}

var pollBackoff = backoff.Policy{First: 50 * time.Millisecond, Max: time.Second}

// poll calls look until it reports true or fails, or until the wait is over or the engine drains.
func (e *Engine) poll(ctx context.Context, subscription *subscription, wait time.Duration, look func() (bool, error)) error {
	timeout := time.NewTimer(wait)
	defer timeout.Stop()

	for polls, last := 0, wait <= 0; ; polls++ {
		if done, err := look(); done || last || err != nil {
			return err
		}
		var nextPoll <-chan time.Time
		if !e.config.Exclusive {
			// Each delay is used twice, so that the end of a short run is seen soon.
			nextPoll = time.After(pollBackoff.Delay(polls / 2))
		}
		select {
		case <-subscription.signal:
		case <-nextPoll:
		case <-timeout.C:
			last = true
		case <-e.draining:
			last = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
