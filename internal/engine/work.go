package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/wake"
)

// Work is a wake.Handler: it claims the run if that is due, and advances it until it
// waits, pauses or ends, or until the deadline of ctx leaves no room for the next step.
// A hint that is early, late or repeated is harmless.
func (e *Engine) Work(ctx context.Context, hint wake.Hint) error {
	if hint.RunID == reviewSubject {
		return e.reviewHolds(ctx)
	}
	if gate, ok := strings.CutPrefix(hint.RunID, fillSubject); ok {
		return e.askToFill(ctx, gate)
	}
	h, err := e.getOrEvict(ctx, hint.RunID)
	if err == nil {
		err = e.work(ctx, h, run.At(hint.At))
	}
	if stored.Unreadable(err) {
		e.config.Logger.Error("a run cannot be read", "run", hint.RunID, "error", err)
		return nil
	}
	if errors.Is(err, run.ErrNotFound) {
		return nil
	}
	return err
}

func (e *Engine) work(ctx context.Context, h run.Header, hinted run.Instant) error {
	if h.Slot.Arriving && h.Due == 0 {
		return e.askToFill(ctx, h.Slot.Gate)
	}
	if held, err := e.leaveIfHeld(ctx, h); held || err != nil {
		return err
	}
	if h.Finalizing {
		_, err := e.finalize(ctx, h)
		return err
	}
	if h.IsDeferred() {
		var err error
		if h, err = e.passDeferrals(ctx, h); err != nil {
			return err
		}
	}
	if h.Status == run.Queued && h.Due == 0 {
		return e.askToFill(ctx, h.Slot.Gate)
	}

	holder := e.newHolder()
	defer e.holders.Delete(holder)
	var wasStatus run.Status
	var wasDue run.Instant
	h, err := e.store.Update(ctx, h, func(h *run.Header) ([]table.Write, error) {
		if !e.claimable(h) {
			return nil, run.ErrUnchanged
		}
		wasStatus, wasDue = h.Status, h.Due
		e.takeLease(h, holder)
		return nil, seatFrom(ctx).occupy(ctx, h)
	})
	switch {
	case err != nil:
		return err
	case h.Holder == holder:
		e.observeClaim(&h, wasStatus, wasDue)
		e.watchers.notify(h.ID, headerChanged)
		return e.runSession(ctx, &h, knownPayload{})
	case h.Status == run.Waiting && h.Due != 0 && hinted >= h.Due:
		// This hint is for the present wait, and came early by this clock. Send it again.
		return e.config.Waker.Wake(ctx, h.WakeUp(h.Due))
	default:
		return nil
	}
}

func (e *Engine) claimable(h *run.Header) bool {
	switch h.Status {
	case run.Queued:
		return h.Due != 0 && !h.IsDeferred()
	case run.Waiting:
		return h.Due != 0 && h.Due <= e.now()
	case run.Running:
		// A lease that this process is using can expire while the machine sleeps. Its step may still finish.
		_, inUse := e.holders.Load(h.Holder)
		return !inUse && (e.config.Exclusive || h.Due <= e.now())
	default:
		return false
	}
}

// newHolder names a claim. The caller deletes the name from holders when it is done.
func (e *Engine) newHolder() string {
	holder := string(table.NewVersion())
	e.holders.Store(holder, nil)
	return holder
}

func (e *Engine) takeLease(h *run.Header, holder string) {
	if h.Status == run.Running {
		h.Unfenced, h.Suspect = true, true
		// Do not count the loss of a shared worker against this run, as another run may have caused it.
		if !h.Shared {
			h.Interruptions++
		}
	}
	h.Status, h.Reason = run.Running, run.Reason{}
	h.Holder, h.Epoch, h.Due = holder, h.Epoch+1, e.now().Add(e.config.Lease)
}
