package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// Control is a request to pause, resume, cancel, retry or redo a run.
type Control struct {
	Kind run.MessageKind
	// AcceptChanges lets a resume go on with changed code, which may run recorded work again.
	AcceptChanges bool
	// KeepRecorded lets a resume go on with the recorded results of steps whose input has changed.
	KeepRecorded bool
	// Rollback makes a cancel run the compensations.
	Rollback bool
	// Step is where a redo starts, or the step whose unknown outcome a resume decides.
	// The latter may be left out if there is only one.
	Step string
	// FailedItems makes a redo take up the failed items of every Map, or of the one that Step names.
	FailedItems bool
	// Result is that step's result as JSON. RunAgain lets it run again instead.
	Result   []byte
	RunAgain bool

	// Key makes the request safe to repeat.
	Key string
	// If refuses the request with an ErrConflict unless the run matches it at that moment.
	If run.Filter
	// byParent marks a cancel that a parent passes on.
	byParent bool
}

// Control applies a request and returns the header. A running run reacts within about a second.
// A request that changes nothing is not an error. One that the run's status forbids is an ErrConflict.
func (e *Engine) Control(ctx context.Context, runID string, control Control) (run.Header, error) {
	h, err := e.Get(ctx, runID)
	if control.Kind == run.MessageCancel && errors.Is(err, stored.ErrCorrupt) {
		return e.getOrEvict(ctx, runID)
	}
	if err != nil {
		return h, err
	}
	if control.Result != nil {
		if control.Result, err = compactJSON("result", control.Result); err != nil {
			return h, err
		}
		if control.Result, err = e.sealIncoming(ctx, &h, string(run.MessageResume), control.Result); err != nil {
			return h, err
		}
	}
	request := envelope{
		message: run.Message{Kind: control.Kind},
		payload: control.Result,
		key:     control.Key,
		admit: func(h *run.Header, message *run.Message) ([]table.Write, error) {
			if !control.If.Matches(*h) {
				return nil, run.Refuse(run.ErrConflict, "the run %q no longer matches the filter", h.ID)
			}
			return e.applyControl(ctx, h, control, message)
		},
	}
	for {
		var posted bool
		if h, posted, err = e.post(ctx, h, request); posted {
			e.withdrawTurns(ctx, &h)
		}
		if !errors.Is(err, errNotFinalized) {
			return h, err
		}
		if h, err = e.finalize(ctx, h); err != nil {
			return h, err
		}
	}
}

var errNotFinalized = errors.New("the run must be finalized before it is restarted")

func (e *Engine) applyControl(ctx context.Context, h *run.Header, control Control, message *run.Message) ([]table.Write, error) {
	switch control.Kind {
	case run.MessagePause:
		return nil, e.pause(h)
	case run.MessageResume:
		if control.Result != nil || control.RunAgain {
			if err := e.decide(ctx, h, control, message); err != nil {
				return nil, err
			}
		}
		if control.AcceptChanges && control.KeepRecorded {
			return nil, run.Refuse(run.ErrInvalid, "either keep what was recorded or accept the changes, not both")
		}
		if h.Status == run.Paused && h.Reason.Code == run.ReasonCodeChanged {
			message.AcceptChanges, message.KeepRecorded = control.AcceptChanges, control.KeepRecorded
			h.Revised = h.Revised || control.AcceptChanges
		}
		return e.resume(ctx, h)
	case run.MessageCancel:
		if control.byParent && h.Merged.Starts > 0 {
			// Other starts were merged into the run, so one parent may not cancel it.
			return nil, run.ErrUnchanged
		}
		message.Rollback = control.Rollback
		return nil, e.cancel(h, control.Rollback)
	case run.MessageRetry:
		if !slices.Contains(Controls(*h), run.MessageRetry) {
			return nil, wrongState(h, "only a failed or cancelled run can be retried")
		}
		message.Rollback = h.Rollback == run.RollbackFailed
		return e.restart(ctx, h)
	case run.MessageRedo:
		if err := e.checkRedo(ctx, h, control); err != nil {
			return nil, err
		}
		message.Name, message.FailedItems, h.Revised = control.Step, control.FailedItems, true
		return e.restart(ctx, h)
	default:
		return nil, run.Refuse(run.ErrInvalid, "%q is not pause, resume, cancel, retry or redo", control.Kind)
	}
}

// Controls returns the requests that the run's state allows, and that would change it.
func Controls(h run.Header) (allowed []run.MessageKind) {
	allow := func(kind run.MessageKind, condition bool) {
		if condition {
			allowed = append(allowed, kind)
		}
	}
	paused, ended := h.Status == run.Paused, h.Status.Ended()
	allow(run.MessagePause, !ended && !paused && !h.PauseRequested && h.Cancel != run.CancelNow)
	allow(run.MessageResume, !ended && (paused || h.PauseRequested))
	allow(run.MessageCancel, !ended && (paused || h.Cancel != run.CancelNow))
	allow(run.MessageRetry, h.Status == run.Failed || h.Status == run.Cancelled)
	allow(run.MessageRedo, ended || paused)
	return allowed
}

func wrongState(h *run.Header, rule string) error {
	return run.Refuse(run.ErrConflict, "the run %q is %s, and %s", h.ID, h.Status, rule)
}

func (e *Engine) pause(h *run.Header) error {
	switch {
	case h.Status.Ended():
		return wrongState(h, "a run that has ended cannot be paused")
	case h.Cancel == run.CancelNow:
		return wrongState(h, "it is being cancelled")
	case h.Status == run.Paused || h.PauseRequested:
		return run.ErrUnchanged
	case h.Status == run.Running || h.Account.Allowance > 0 || h.Account.BudgetAllowance > 0:
		// Only a worker can hand back the credit that the run holds.
		h.PauseRequested = true
	default:
		h.Status, h.Reason, h.Due = run.Paused, requestedReason, 0
		e.notePause(h)
	}
	return nil
}

func (e *Engine) resume(ctx context.Context, h *run.Header) ([]table.Write, error) {
	switch {
	case h.Status.Ended():
		return nil, wrongState(h, "a run that has ended can only be retried or redone")
	case h.Status == run.Paused:
		return e.enqueue(ctx, h)
	case h.PauseRequested:
		h.PauseRequested = false
		return nil, nil
	default:
		return nil, run.ErrUnchanged
	}
}

// decide writes into a resume's message which step's unknown outcome the resume decides.
func (e *Engine) decide(ctx context.Context, h *run.Header, control Control, message *run.Message) error {
	if control.Result != nil && control.RunAgain {
		return run.Refuse(run.ErrInvalid, "either supply the step's result or let it run again, not both")
	}
	if h.Status != run.Paused || h.Reason.Code != run.ReasonOutcomeUnknown {
		return wrongState(h, "only a run that is paused for an unknown outcome takes a decision on one")
	}
	steps, err := e.UnknownOutcomes(ctx, *h)
	if err != nil {
		return err
	}
	if message.Name = control.Step; message.Name == "" && len(steps) == 1 {
		message.Name = steps[0]
	}
	if !slices.Contains(steps, message.Name) {
		return run.Refuse(run.ErrInvalid, "name one of the steps whose outcome is unknown: %s", run.Cut(strings.Join(steps, ", "), 1000))
	}
	return nil
}

func (e *Engine) cancel(h *run.Header, rollback bool) error {
	mode := run.CancelNow
	if rollback {
		mode = run.CancelWithRollback
	}
	switch {
	case h.StarterAfterCancel != 0 && h.Status.Ended():
		return errNotFinalized
	case h.StarterAfterCancel != 0:
		// SendOrStart asked for a new start after the first cancel. This cancel drops that start too.
		h.StarterAfterCancel = 0
	case h.Status == run.Cancelled && (!rollback || h.Cancel == mode):
		return run.ErrUnchanged
	case h.Status.Ended():
		return wrongState(h, "a run that has ended cannot be cancelled")
	case h.Cancel == mode && h.Status != run.Paused:
		return run.ErrUnchanged
	}
	h.Cancel, h.PauseRequested = mode, false
	if h.Status == run.Paused || h.Status == run.Queued {
		h.Enqueue(e.now())
	}
	return nil
}

func (e *Engine) checkRedo(ctx context.Context, h *run.Header, redo Control) error {
	if !slices.Contains(Controls(*h), run.MessageRedo) {
		return wrongState(h, "it must be paused or have ended before a redo")
	}
	_, err := e.historyFor(ctx, *h, redo)
	return err
}

// restart queues an ended or paused run again, and clears its outcome.
func (e *Engine) restart(ctx context.Context, h *run.Header) ([]table.Write, error) {
	if h.Finalizing {
		return nil, errNotFinalized
	}
	if h.Status.Ended() {
		h.Restarts++
		h.Restarted = e.now()
	}
	h.Output, h.Error, h.Rollback, h.RollbackError = run.Payload{}, nil, "", nil
	h.Cancel, h.SupersededBy, h.Untaken, h.FailedItems = run.CancelNone, "", 0, 0
	// With the cancel called off, an event that waited for it is buffered like any other.
	h.StarterAfterCancel = 0
	writes, err := e.replaceNewest(ctx, h, "", h.ID)
	if err != nil {
		return nil, err
	}
	entry, err := e.enqueue(ctx, h)
	return append(writes, entry...), err
}
