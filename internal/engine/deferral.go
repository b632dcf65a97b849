package engine

import (
	"context"
	"slices"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/engine/ratelimit"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/table"
)

// passDeferrals ends each of a run's deferrals that is over. If the run must still
// wait for a time, it sends the wake-up for that.
func (e *Engine) passDeferrals(ctx context.Context, h run.Header) (_ run.Header, err error) {
	for err == nil && h.IsDeferred() && h.Due != 0 {
		switch {
		case h.Cancel == run.CancelNone && h.Deferral.Until > e.now():
			return h, e.config.Waker.Wake(ctx, h.WakeUp(h.Due))
		case h.Deferral.BeforeGate():
			h, err = e.endWait(ctx, h)
		default:
			h, err = e.passThrottle(ctx, h)
		}
	}
	return h, err
}

// endWait ends a run's delay or its gathering.
func (e *Engine) endWait(ctx context.Context, h run.Header) (run.Header, error) {
	var older supersession
	h, err := e.store.Update(ctx, h, func(h *run.Header) ([]table.Write, error) {
		if !h.IsDeferred() || !h.Deferral.BeforeGate() || (h.Cancel == run.CancelNone && h.Deferral.Until > e.now()) {
			return nil, run.ErrUnchanged
		}
		key, err := e.readKey(ctx, h)
		if err != nil {
			return nil, err
		}
		return e.proceed(ctx, h, key, &older)
	})
	if err == nil {
		e.watchers.publish(&h)
		e.announceSupersession(ctx, older)
	}
	return h, err
}

// proceed queues a run. If its delay or its gathering is over, it first applies OnNewer, and then lets the run enter its gate.
func (e *Engine) proceed(ctx context.Context, h *run.Header, key *keyState, older *supersession) (writes []table.Write, err error) {
	if h.Deferral.BeforeGate() && (h.Deferral.Until <= e.now() || h.Cancel != run.CancelNone) {
		if key.Gathering == h.ID {
			key.Gathering = ""
		}
		// If applyOnNewer cancels the run, it keeps this deferral. A retry then goes through OnNewer and the gate again.
		h.Deferral = run.Deferral{Reason: run.ReasonDelayed}
		if writes, err = e.applyOnNewer(ctx, h, key, older); err != nil {
			return nil, err
		}
		switch {
		case h.Cancel != run.CancelNone:
		case h.Rules.Throttle != run.Rate{}:
			h.Deferral = run.Deferral{Reason: run.ReasonThrottle}
		default:
			h.Deferral = run.Deferral{}
		}
	}
	entry, err := e.enqueue(ctx, h)
	return slices.Concat(writes, key.writes(), entry), err
}

// supersession is the run that a newer one has cancelled, if any.
type supersession struct {
	cancelled *run.Header
}

// applyOnNewer cancels a run that is ready to begin, or the run of its key that is under way, as the rules say.
func (e *Engine) applyOnNewer(ctx context.Context, h *run.Header, key *keyState, older *supersession) ([]table.Write, error) {
	// A repeated start finds its own run as the newest. The condition on its header will fail.
	if !h.Rules.OnNewer.Exclusive() || h.Cancel != run.CancelNone || key.Newest == h.ID {
		return nil, nil
	}
	previous, err := e.activeRun(ctx, key.Newest)
	if err != nil {
		return nil, err
	}
	if previous != nil && h.Rules.OnNewer == run.OnNewerSkip {
		return e.supersede(ctx, h, previous.ID)
	}
	if key.Newest = h.ID; previous == nil {
		return nil, nil
	}

	cancelled := *previous
	writes, err := e.supersede(ctx, &cancelled, h.ID)
	if err != nil {
		return nil, err
	}
	write, err := cancelled.Replace(*previous, e.now())
	older.cancelled = &cancelled
	return append(writes, write), err
}

// supersede cancels a run in favour of another. Nobody is there to decide, so a run that has begun rolls back.
func (e *Engine) supersede(ctx context.Context, h *run.Header, by string) ([]table.Write, error) {
	rollback := h.Epoch > 0
	h.SupersededBy = by
	return e.deliver(ctx, h, envelope{
		message: run.Message{Kind: run.MessageCancel, Rollback: rollback},
		admit:   func(h *run.Header, _ *run.Message) ([]table.Write, error) { return nil, e.cancel(h, rollback) },
	})
}

// announceSupersession makes a run that has just been superseded look at its inbox.
func (e *Engine) announceSupersession(ctx context.Context, older supersession) {
	if h := older.cancelled; h != nil {
		e.watchers.notify(h.ID, messageArrived)
		e.announce(ctx, h)
	}
}

// passThrottle lets a run begin if it is its turn, and otherwise defers it until then.
func (e *Engine) passThrottle(ctx context.Context, h run.Header) (run.Header, error) {
	// Like the concurrency limit, the rate is that of the latest version.
	rate := h.Rules.Throttle
	if latest, err := e.config.Catalog.Latest(ctx, h.Workflow); err == nil {
		rate = latest.Policy.Throttle
	} else if !run.IsRefusal(err) {
		return h, err
	}

	var deferral run.Deferral
	for rate != (run.Rate{}) {
		wait, err := e.limiter.Throttle(ctx, h.Rules.Key, rate, ratelimit.CallerIn(&h, h.Incarnation))
		if err != nil {
			return h, err
		}
		if wait == 0 {
			break
		}
		if wait > e.config.InlineWait || e.config.Exclusive || e.isDraining() {
			deferral = run.Deferral{Reason: run.ReasonThrottle, Until: e.now().Add(wait)}
			break
		}
		// A wake-up on AWS is only exact to the second.
		if err := backoff.Sleep(ctx, wait); err != nil {
			return h, err
		}
	}
	return e.store.Update(ctx, h, func(h *run.Header) ([]table.Write, error) {
		if !h.IsDeferred() || h.Deferral.Reason != run.ReasonThrottle || h.Due == 0 {
			return nil, run.ErrUnchanged
		}
		h.Deferral = deferral
		h.Enqueue(e.now())
		return nil, nil
	})
}
