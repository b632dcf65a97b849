package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/hold"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/wake"
)

// A held run stays due, and workers drop its wake-ups. When the hold ends, reviewHolds wakes the runs that are due. If the
// wake-up for that review is lost, the sweeper calls reviewHolds.
const (
	// reviewSubject takes the place of the run id in the wake-up for a review. No run id contains a slash.
	reviewSubject = "holds/review"
	// releaseDelay is how long it takes until every worker knows that a hold has been released.
	releaseDelay = hold.MaxAge + hold.MaxAge/2
)

var heldReason = run.NewReason(run.ReasonHeld, "its workflow is held; release the workflow to let it go on")

// Holds returns all holds.
func (e *Engine) Holds(ctx context.Context) (hold.List, error) { return e.holds.Current(ctx) }

// HoldWorkflow keeps the runs of a workflow from starting steps, within hold.MaxAge. Steps that are running finish.
func (e *Engine) HoldWorkflow(ctx context.Context, name string) error {
	return e.holds.Place(ctx, hold.OnWorkflow(name))
}

// ReleaseWorkflow lets the runs of a held workflow go on, in about two seconds.
func (e *Engine) ReleaseWorkflow(ctx context.Context, name string) error {
	return e.releaseHold(ctx, hold.OnWorkflow(name))
}

// HoldFor holds the runs that match a filter and started before an urgent run, until that run pauses or ends.
func (e *Engine) HoldFor(ctx context.Context, owner run.Header, filter run.Filter) error {
	owned := hold.Hold{Filter: hold.Filter{Filter: filter}, Owner: owner.ID, OwnerIncarnation: owner.Incarnation}
	if err := e.holds.Place(ctx, owned); err != nil {
		return err
	}
	// The owner may have ended before the hold was there.
	if latest, err := e.store.Reload(ctx, owner); err != nil || isAtRest(&latest) {
		e.reviewHoldsIn(ctx, 0)
	}
	return nil
}

// endHoldsOf is called after a header is written. If it is that of an urgent run that has ended or paused, the run's holds end.
func (e *Engine) endHoldsOf(ctx context.Context, h *run.Header) {
	if h.Urgent && isAtRest(h) {
		e.reviewHoldsIn(ctx, 0)
	}
}

func (e *Engine) releaseHold(ctx context.Context, h hold.Hold) error {
	err := e.holds.Release(ctx, h)
	if err == nil {
		e.reviewHoldsIn(ctx, releaseDelay)
	}
	return err
}

func (e *Engine) reviewHoldsIn(ctx context.Context, delay time.Duration) {
	hint := wake.Hint{RunID: reviewSubject, At: e.config.Now().Add(delay), Group: wake.Group{Stage: wake.StageControl}}
	if err := e.config.Waker.Wake(ctx, hint); err != nil {
		e.config.Logger.Warn("a wake-up could not be sent, so the sweeper will wake the runs that were held", "error", err)
	}
}

// reviewHolds releases the holds whose owners have ended or paused, and wakes the runs of all released holds.
func (e *Engine) reviewHolds(ctx context.Context) error {
	holds, err := e.holds.Current(ctx)
	var released hold.List
	for _, h := range holds {
		switch {
		case h.Released == 0 && h.Owner != "":
			err = errors.Join(err, e.releaseIfOwnerRests(ctx, h))
		case h.Released != 0 && e.now().Sub(h.Released) >= hold.MaxAge:
			released = append(released, h)
		}
	}
	if len(released) == 0 {
		return err
	}

	// The due index lists a held run under the time of its next sweep, so look that far ahead.
	_, wakeErr := e.forEach(ctx, e.store.DueBy(ctx, e.now().Add(sweepBackoff.Max)), func(h run.Header) (bool, error) {
		isDue := h.Status != run.Running && h.Due != 0 && h.Due <= e.now()
		if !isDue || !slices.ContainsFunc(released, func(r hold.Hold) bool { return r.Covers(&h) }) {
			return false, nil
		}
		return true, e.config.Waker.Wake(ctx, h.WakeUp(h.Due))
	})
	if wakeErr != nil || isNearDeadline(ctx) {
		return errors.Join(err, wakeErr)
	}
	for _, h := range released {
		err = errors.Join(err, e.holds.Forget(ctx, h))
	}
	return err
}

func (e *Engine) releaseIfOwnerRests(ctx context.Context, h hold.Hold) error {
	owner, err := e.store.Reload(ctx, run.Header{ID: h.Owner, Incarnation: h.OwnerIncarnation})
	if errors.Is(err, run.ErrNotFound) || stored.Unreadable(err) || (err == nil && isAtRest(&owner)) {
		return e.releaseHold(ctx, h)
	}
	return err
}

// holdOn returns a hold that keeps a run from being claimed, if there is one.
// A run whose worker was lost is claimed all the same, and then handed over.
func (e *Engine) holdOn(ctx context.Context, h *run.Header) (_ hold.Hold, held bool, _ error) {
	if h.Status != run.Queued && h.Status != run.Waiting {
		return hold.Hold{}, false, nil
	}
	holds, err := e.holds.Recent(ctx)
	stopping, held := holds.Stopping(h)
	return stopping, held, err
}

// leaveIfHeld reports whether a run must not be claimed. If its workflow is held, it gives the run that reason.
// Any other hold leaves the header as it is, so that the run goes on matching the hold's filter.
func (e *Engine) leaveIfHeld(ctx context.Context, h run.Header) (held bool, err error) {
	stopping, held, err := e.holdOn(ctx, &h)
	if !held || stopping.Owner != "" {
		return held, err
	}
	h, err = e.store.Update(ctx, h, func(h *run.Header) ([]table.Write, error) {
		if h.Status == run.Running || !e.claimable(h) || h.Reason == heldReason {
			return nil, run.ErrUnchanged
		}
		h.Reason = heldReason
		return nil, nil
	})
	e.watchers.notify(h.ID, headerChanged)
	return true, err
}

// ShowHold returns a header for display, in which a run that is in line for a slot says so if its workflow is held.
// No worker comes to such a run, so its stored reason does not.
func (e *Engine) ShowHold(ctx context.Context, h run.Header) run.Header {
	if h.Reason.Code != run.ReasonConcurrency {
		return h
	}
	// If the holds cannot be read, the stored reason is still true.
	if stopping, held, _ := e.holdOn(ctx, &h); held && stopping.Owner == "" {
		h.Reason = heldReason
	}
	return h
}

// checkHolds returns execution.ErrHandOver if the run is held.
func (s *session) checkHolds() error {
	for waited := false; ; waited = true {
		holds, err := s.engine.holds.Recent(s.store)
		if err != nil {
			return err
		}
		stopping, held := holds.Stopping(s.lease.header())
		switch {
		case !held && !waited:
			return nil
		case !held || stopping.Filter.Status != run.Running:
			// After a wait, the next claim acts on whatever the hold's owner has asked for.
			return execution.ErrHandOver
		}
		// The hold selects running runs. After a hand-over this run would be queued, and the
		// hold's owner would miss it. So it waits here.
		if backoff.Sleep(s.steps, hold.MaxAge) != nil || s.engine.isDraining() {
			return execution.ErrHandOver
		}
	}
}
