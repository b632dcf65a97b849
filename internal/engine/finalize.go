package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/perdura/perdura/internal/base/redact"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// finalize does the work that follows a run's end: it notifies the parent and OnFailed, and frees
// the run's slot. Each part is idempotent, so it needs no lease. For a paused run it only calls OnPaused.
func (e *Engine) finalize(ctx context.Context, ended run.Header) (run.Header, error) {
	if ended.Status == run.Paused {
		return e.announcePause(ctx, ended)
	}
	if err := e.notifyMergedParents(ctx, ended); err != nil {
		return ended, fmt.Errorf("notifying the parents: %w", err)
	}
	if ended.Parent.Awaits() {
		if err := e.notifyParent(ctx, ended); err != nil {
			return ended, fmt.Errorf("notifying the parent: %w", err)
		}
	}

	if ended.Status == run.Failed && e.config.OnFailed != nil {
		if err := e.config.OnFailed(e.within(ctx, &ended), ended); err != nil {
			return ended, fmt.Errorf("announcing the failure: %w", err)
		}
	}

	var admitted []run.Header
	h, err := e.store.Update(ctx, ended, func(h *run.Header) (writes []table.Write, err error) {
		if !h.Finalizing || h.Restarts != ended.Restarts {
			return nil, run.ErrUnchanged
		}
		// One transaction cannot both leave a gate and enter it, so a run that starts again is finalized in two.
		if h.StarterAfterCancel == 0 {
			h.Finalizing, h.Due = false, 0
		}
		if writes, err = e.replaceNewest(ctx, h, h.ID, ""); err != nil || !h.Slot.Entered {
			return writes, err
		}
		var leaving []table.Write
		admitted, leaving, err = e.leaveGate(ctx, h)
		return append(writes, leaving...), err
	})
	if err != nil {
		return h, err
	}
	for _, next := range admitted {
		e.announce(ctx, &next)
	}
	e.watchers.publish(&h)
	e.endHoldsOf(ctx, &h)
	if h.Slot.CanAdmit {
		if err := e.askToFill(ctx, h.Slot.Gate); err != nil {
			e.logger(&h).Warn("not every free slot could be given out, so the sweeper will do it", "error", err)
		}
	}
	if h.Finalizing && h.Status.Ended() && h.StarterAfterCancel != 0 && h.Restarts == ended.Restarts {
		return e.startAfterCancel(ctx, h)
	}
	return h, nil
}

// notePause makes a run that has just been paused due, so that a worker calls OnPaused for it.
func (e *Engine) notePause(h *run.Header) {
	if e.config.OnPaused != nil {
		h.Pauses++
		h.Finalizing, h.Due = true, e.now()
	}
}

func (e *Engine) announcePause(ctx context.Context, paused run.Header) (run.Header, error) {
	if e.config.OnPaused != nil {
		if err := e.config.OnPaused(e.within(ctx, &paused), paused); err != nil {
			return paused, fmt.Errorf("announcing the pause: %w", err)
		}
	}
	h, err := e.store.Update(ctx, paused, func(h *run.Header) ([]table.Write, error) {
		if !h.Finalizing || h.Status != run.Paused || h.Pauses != paused.Pauses {
			return nil, run.ErrUnchanged
		}
		h.Finalizing, h.Due = false, 0
		return nil, nil
	})
	if err == nil {
		// A resume that came meanwhile may have left the due time as it was, and so sent no wake-up.
		e.announce(ctx, &h)
	}
	return h, err
}

// notifyParent copies a child's outcome into its parent's inbox, even if that has ended, as it may be retried.
func (e *Engine) notifyParent(ctx context.Context, child run.Header) error {
	parent, err := e.store.Reload(ctx, run.Header{ID: child.Parent.ID, Incarnation: child.Parent.Incarnation})
	// A parent whose header is damaged cannot be notified, and must not keep the child from freeing its slot.
	if errors.Is(err, run.ErrNotFound) || errors.Is(err, stored.ErrCorrupt) {
		return nil
	}
	if err != nil {
		return err
	}

	failure, err := e.failureForParent(ctx, child)
	if err != nil {
		return err
	}
	notice := envelope{
		message: run.Message{Kind: run.MessageChildEnded, Name: child.ID, Restarts: child.Restarts, Failure: failure},
		key:     fmt.Sprint(child.Incarnation, " ", child.Restarts),
	}
	notice.payload, err = e.store.LoadSealed(ctx, child.Incarnation, child.Output)
	if stored.Unreadable(err) {
		notice.message.Failure = &run.Failure{Message: "the child's output cannot be read: " + err.Error()}
	} else if err != nil {
		return err
	}
	if err = e.postNotice(ctx, parent, notice); errors.Is(err, run.ErrNotFound) {
		return nil
	}
	return err
}

// failureForParent seals the true message with the masked one, since the parent's steps must get true values.
func (e *Engine) failureForParent(ctx context.Context, child run.Header) (_ *run.Failure, err error) {
	hidden := &redact.Set{}
	if child.Error, err = e.store.TrueError(ctx, hidden, child); err != nil {
		return nil, err
	}
	return e.store.SealFailure(ctx, hidden, childFailure(child))
}

func childFailure(child run.Header) *run.Failure {
	if child.Status == run.Completed {
		return nil
	}
	failure := run.Failure{Message: fmt.Sprintf("the child run %s was cancelled", child.ID)}
	if child.Status == run.Failed && child.Error != nil {
		failure = *child.Error
		failure.Message = run.Cut(fmt.Sprintf("the child run %s failed: %s", child.ID, failure.Message), run.MaxMessageBytes)
	}
	return &failure
}
