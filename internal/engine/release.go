package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/wake"
)

// ending is the state in which a session leaves its run.
type ending struct {
	status run.Status
	reason run.Reason
	due    run.Instant

	outputJSON    []byte
	output        run.Payload
	rollback      run.RollbackState
	rollbackError *run.Failure
	// nextInput is set by a pass that asks to continue as new, and next once that has been prepared.
	nextInput []byte
	next      *continuation

	// stalled marks a hand-over by a worker that made no progress.
	stalled bool
	// timeNeeded is as in run.Header.
	timeNeeded time.Duration
}

func paused(reason run.Reason) ending {
	return ending{status: run.Paused, reason: reason}
}

func waiting(x *execution.Execution, state execution.State) ending {
	return ending{status: run.Waiting, reason: x.WaitReason(), due: state.Next}
}

// maxStalls pauses a run whose next step never fits in what replay leaves of the worker's time.
const maxStalls = 3

func (s *session) handedOver(outOfTime bool) ending {
	stalled := outOfTime && !s.deadline.IsZero() && !s.advanced.Load()
	if stalled && s.lease.header().Stalls+1 >= maxStalls {
		return paused(run.NewReason(run.ReasonTimeoutTooLong, fmt.Sprintf(
			"%d workers in a row had too little time left for the next step; shorten its timeout, "+
				"or move slow work from the workflow function into steps, then resume", maxStalls)))
	}
	needed := time.Duration(s.unfitTimeout.Load())
	if stalled {
		// The next worker must repeat the replay too.
		needed += time.Since(s.began)
	}
	return ending{status: run.Queued, due: s.engine.now(), stalled: stalled, timeNeeded: needed}
}

func (s *session) cancelledNow() ending {
	cancelled := ending{status: run.Cancelled}
	if verdict := s.journal.history.Verdict; verdict != nil && verdict.Rollback {
		cancelled.rollback = run.RollbackFailed
		cancelled.rollbackError = &run.Failure{Message: "the rollback was cancelled"}
	}
	return cancelled
}

// On AWS the functions of a deployment are updated one by one, so a
// run can be started by code that its worker does not have yet.
const (
	maxDeployWait = 30 * time.Minute
	deployPoll    = 10 * time.Second
)

// awaitDeploy makes a run whose code is missing wait for a newer worker. It pauses the run if none comes.
func (s *session) awaitDeploy(reason run.Reason) ending {
	now, since := s.engine.now(), s.lease.header().MissingSince
	if s.engine.config.Exclusive || (since != 0 && now.Sub(since) >= maxDeployWait) {
		return paused(reason)
	}
	reason.Message = "waiting for a deploy that has the run's workflow, which this worker does not have"
	return ending{status: run.Waiting, reason: reason, due: now.Add(deployPoll + backoff.Random(deployPoll))}
}

// release makes the journal durable, stores the ending and gives up the lease.
//
// Only a control request overrules an end or a pause. Other new messages are copied to the journal,
// and make a run that would wait look at them. They delay the release once, so that a stream of them cannot prevent it.
func (s *session) release(result ending) error {
	if s.overruled(s.lease.header(), result) {
		return errControlled
	}
	if result.status.Ended() && s.seenCancel != run.CancelNone {
		result.status = run.Cancelled
		if err := s.cancelChildren(); err != nil {
			return err
		}
		if err := s.cancelCommitments(); err != nil {
			return err
		}
	}
	if result.status == run.Paused && s.unreadable == nil {
		s.journal.record(run.Record{Kind: run.Halted, Reason: result.reason})
	}

	err := s.storeEnding(result)
	if !errors.Is(err, errNewMessages) {
		return err
	}
	s.rereadInbox = true
	if result.status == run.Waiting {
		return errNewMessages
	}
	if err := s.catchUp(); err != nil || s.unreadable != nil {
		return cmp.Or(err, errNewMessages)
	}
	return s.storeEnding(result)
}

// overruled reports whether a header holds a control request that an ending does not take into account.
func (s *session) overruled(h *run.Header, result ending) bool {
	switch {
	case result.status == run.Queued && result.next == nil:
		return false
	case h.Cancel != s.seenCancel:
		return true
	case result.status == run.Paused:
		return result.reason.Code == run.ReasonRequested && !h.PauseRequested
	default:
		return h.PauseRequested
	}
}

func (s *session) storeEnding(result ending) error {
	request, err := s.closingRequest(result.status)
	if err != nil {
		return err
	}
	settle := s.meter.settlement(request)
	return s.releaseLease(func(h *run.Header) ([]table.Write, error) {
		unread := h.Messages != s.seenMessages && result.status != run.Queued
		switch {
		case s.overruled(h, result):
			return nil, errControlled
		case unread && !s.rereadInbox:
			return nil, errNewMessages
		}
		result := result
		if err := s.describeUntaken(h, &result); err != nil {
			return nil, err
		}
		s.describe(h, result)
		h.Mask(s.journal.hidden)
		s.updateTags(h)
		if unread && result.status == run.Waiting {
			h.Due = s.engine.now()
		}
		writes, err := settle(h)
		return append(writes, s.stateWrites(h)...), err
	})
}

// describe writes an ending into a header.
func (s *session) describe(h *run.Header, result ending) {
	h.Status, h.Reason, h.Due = result.status, result.reason, result.due
	h.Output, h.Rollback, h.RollbackError = result.output, result.rollback, result.rollbackError
	h.Unfenced = h.Unfenced && !s.loaded
	h.Interruptions, h.EngineErrors, h.TimeNeeded = 0, 0, result.timeNeeded
	// A run that keeps crashing its workers must still get a worker to itself when it is resumed.
	h.Suspect, h.Shared = s.seat != nil && result.reason.Code == run.ReasonInterrupted, false
	if h.Stalls++; !result.stalled {
		h.Stalls = 0
	}
	if h.CreditWaits++; result.reason.Code != run.ReasonCreditReserved || s.advanced.Load() {
		h.CreditWaits = 0
	}
	if h.MissingSince = cmp.Or(h.MissingSince, s.engine.now()); h.Status != run.Waiting || h.Reason.Code != run.ReasonWorkflowMissing {
		h.MissingSince = 0
	}

	past := s.journal.history
	h.Consumed = max(h.Consumed, consumedCount(past.Inbox.LastSeq, past.Inbox.Buffered))
	h.FailedItems = past.FailedItems("")
	if past.Verdict != nil {
		h.Error = past.Verdict.Failure
		if past.Verdict.Rollback && !result.status.Ended() {
			h.Rollback = run.RollbackRunning
		}
	}

	if result.next != nil {
		result.next.describe(h)
	}

	if result.status == run.Paused || result.status.Ended() {
		h.PauseRequested = false
	}
	if result.status == run.Paused {
		s.engine.notePause(h)
	}
	announcesFailure := result.status == run.Failed && s.engine.config.OnFailed != nil
	if result.status.Ended() && (h.Parent.Awaits() || h.Merged.Parents > 0 || h.Slot.Entered || h.StarterAfterCancel != 0 || announcesFailure) {
		h.Finalizing, h.Due = true, s.engine.now()
	}
}

// releaseLease writes the header that ends the session, then finalizes the run or sends its wake-up.
func (s *session) releaseLease(change run.Change) error {
	// After this time the lease has expired, and the sweeper recovers the run sooner.
	ctx, cancel := context.WithTimeout(s.releasing, s.engine.config.Lease)
	defer cancel()

	epoch, before := s.journal.epoch, s.lease.header()
	var formerWakeUp run.Instant
	err := s.lease.change(ctx, func(h *run.Header) ([]table.Write, error) {
		writes, err := change(h)
		formerWakeUp, h.Holder = h.LongWakeUp, ""
		if h.Due != formerWakeUp {
			h.LongWakeUp = 0
		}
		if h.Due.Sub(s.engine.now()) > wake.LongDelay {
			h.LongWakeUp = h.Due
		}
		return writes, err
	})
	h := s.lease.header()
	// The write landed if its reply was lost and nobody has claimed the run since.
	landed := errors.Is(err, errLeaseLost) && h.Epoch == epoch && h.Status != run.Running
	if err != nil && !landed {
		return err
	}
	s.afterRelease(ctx, before, formerWakeUp)
	return nil
}

// afterRelease passes on the news of a release. If any of that fails, the sweeper makes up for it.
func (s *session) afterRelease(ctx context.Context, before *run.Header, formerWakeUp run.Instant) {
	h := s.lease.header()
	s.keepWarm()
	s.engine.observeRest(h)
	s.engine.traceRelease(before, h)
	// Tidying comes last, so that it delays neither the run nor its parent.
	defer s.engine.withdrawTurns(ctx, h)
	if formerWakeUp != h.LongWakeUp {
		defer s.engine.cancelWakeUp(ctx, h, formerWakeUp)
	}

	if h.Finalizing {
		_, err := s.engine.finalize(ctx, *h)
		if err == nil {
			return
		}
		s.engine.logger(h).Warn("an ended run could not be finalized yet", "error", err)
	}
	s.engine.announce(ctx, h)
}

// cancelWakeUp cancels a run's wake-up for a time that has not come. If that fails, the wake-up is harmless.
func (e *Engine) cancelWakeUp(ctx context.Context, h *run.Header, at run.Instant) {
	if at <= e.now() {
		return
	}
	if err := e.config.Waker.Cancel(ctx, wake.Hint{RunID: h.ID, At: at.Time()}); err != nil {
		e.logger(h).Warn("a wake-up that is not needed could not be cancelled", "error", err)
	}
}

var engineErrorBackoff = backoff.Policy{First: 2 * time.Second, Max: 5 * time.Minute, Jitter: 0.25}

// backOff releases the run after an engine error, which the workflow never sees.
func (s *session) backOff(cause error) error {
	cause = errors.New(s.journal.hidden.Shown(cause.Error()))
	s.engine.observeEngineError(s.lease.header(), cause)

	// If the flush fails, a put may still land later, and the next claim must fence it out.
	unresolved := s.Flush() != nil
	s.parked.close()
	// The run keeps its allowances, because its usage may be unknown.
	err := s.releaseLease(func(h *run.Header) ([]table.Write, error) {
		if s.advanced.Load() {
			h.EngineErrors = 0
		}
		h.Status, h.Due = run.Waiting, s.engine.now().Add(engineErrorBackoff.Delay(h.EngineErrors))
		h.EngineErrors++
		h.Reason = run.NewReason(run.ReasonEngineError, cause.Error())
		h.Unfenced = unresolved || (h.Unfenced && !s.loaded)
		return nil, nil
	})
	if err != nil && !errors.Is(err, errLeaseLost) {
		return errors.Join(cause, err)
	}
	return nil
}
