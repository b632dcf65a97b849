package engine

import (
	"context"
	"errors"

	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/table"
)

// withdrawTurns passes the turns that a cancelled or paused run has under shared rate limits to other runs.
// If that fails, the turns pass unused.
func (e *Engine) withdrawTurns(ctx context.Context, h *run.Header) {
	if h.Status != run.Cancelled && h.Status != run.Paused {
		return
	}
	earlier, err := e.limiter.Withdraw(ctx, h.ID)
	for runID, at := range earlier {
		err = errors.Join(err, e.wakeEarlier(ctx, runID, at))
	}
	if err != nil {
		e.logger(h).Warn("a run's turns under a rate limit could not be passed on", "error", err)
	}
}

// wakeEarlier makes a waiting run due at the given time, so that its steps ask for their turns again.
func (e *Engine) wakeEarlier(ctx context.Context, runID string, at run.Instant) error {
	h, err := e.store.Get(ctx, runID)
	if err != nil {
		return err
	}
	h, err = e.store.Update(ctx, h, func(h *run.Header) ([]table.Write, error) {
		if h.IsDeferred() && h.Deferral.Reason == run.ReasonThrottle {
			h.Deferral.Until = min(h.Deferral.Until, at)
			h.Enqueue(e.now())
			return nil, nil
		}
		if h.Status != run.Waiting {
			return nil, run.ErrUnchanged
		}
		// A warm run would go on sleeping until its former turn. Skipping an epoch makes it replay.
		h.Epoch++
		if h.Due == 0 || h.Due > at {
			h.Due = at
		}
		return nil, nil
	})
	if err == nil {
		e.announce(ctx, &h)
	}
	return err
}
