package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/perdura/perdura/internal/base/membudget"
	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/engine/stream"
	"github.com/perdura/perdura/internal/store/stored"
)

const (
	// maxInterruptions is how many workers in a row a run may lose, without progress, before it is paused.
	maxInterruptions = 5

	// Steps are cancelled abortMargin before the worker's deadline. After that, recording
	// their results may take windDown, and releasing the run may take windDown again.
	abortMargin = 5 * time.Second
	windDown    = 2 * time.Second
	// stepMargin is kept free after a step's timeout, for recording it and releasing the run.
	stepMargin = 15 * time.Second
)

// session is one claim of a run, from its lease to its release.
type session struct {
	engine  *Engine
	lease   *lease
	journal *journal
	meter   *meter
	memory  *membudget.Reservation
	// parked is the pass that is idle at a wait, if that is worth keeping.
	parked parked
	// freshInput saves the first pass of a new run from reading its input back.
	freshInput knownPayload

	// These contexts end in this order: for running steps, for writing their results, and for the release.
	steps, store, releasing context.Context
	// deadline is the worker's, or zero for none.
	deadline time.Time
	arrivals *subscription
	seat     *seat
	began    time.Time

	// loaded says that the journal has been read and fenced, and unreadable why it cannot be.
	loaded     bool
	unreadable error
	// interrupted names the steps that the lost worker was running, if that is known.
	interrupted []string
	// seenMessages is the header's count when the inbox was last read, at inboxAsOf.
	seenMessages int64
	inboxAsOf    run.Instant
	// seenCancel is the cancellation that the session's present decision takes into account.
	seenCancel run.CancelMode
	// rereadInbox says that new messages have already delayed the release once.
	rereadInbox bool
	// rollingBack says that the run has a verdict, so the present pass is for its rollback.
	rollingBack bool
	passes      int

	// These are shared with the branches of the execution.
	attempts atomic.Int64
	suspect  atomic.Bool
	streams  atomic.Pointer[stream.Log]
	// unfitTimeout is that of a step for which the worker had too little time.
	unfitTimeout atomic.Int64
	// latestPass is the pass whose state the session publishes.
	latestPass atomic.Pointer[execution.Execution]
	// advanced says that an operation has come to an outcome.
	advanced atomic.Bool
}

// runSession advances a run that has just been claimed, and releases it. The first claim has no journal to read.
// The caller must not change the header afterwards.
func (e *Engine) runSession(ctx context.Context, claimed *run.Header, input knownPayload) error {
	s := &session{engine: e, lease: newLease(e, claimed), journal: newJournal(e, claimed), loaded: claimed.Epoch == 1}
	s.inboxAsOf, s.freshInput = claimed.Due.Add(-e.config.Lease), input
	defer s.reserveMemory(ctx)()
	s.resumeWarm(claimed)
	defer s.parked.close()
	s.suspect.Store(isSuspect(claimed))
	s.seat, s.began = seatFrom(ctx), time.Now()
	defer s.bind(ctx)()
	s.meter = &meter{ledger: e.ledger, lease: s.lease, ctx: s.store, settling: s.releasing, accountMu: make(chan struct{}, 1)}
	defer s.lease.keepAlive(s.store)()
	s.arrivals = e.watchers.subscribe(claimed.ID, messageArrived)
	defer s.arrivals.cancel()

	for {
		ending, err := s.advance()
		if err == nil {
			err = s.release(ending)
		}
		switch {
		case errors.Is(err, errNewMessages), errors.Is(err, errControlled):
		case errors.Is(err, errLeaseLost), errors.Is(err, run.ErrFenced):
			e.logger(claimed).Warn("another worker took over a run")
			return nil
		case err != nil:
			return s.backOff(err)
		default:
			return nil
		}
	}
}

// bind derives the session's contexts from the worker's, and returns the function that ends them.
func (s *session) bind(ctx context.Context) (unbind func()) {
	var stopSteps, stopStore, stopReleasing context.CancelFunc
	if deadline, ok := ctx.Deadline(); ok {
		s.deadline = deadline
		s.steps, stopSteps = context.WithDeadline(ctx, deadline.Add(-abortMargin))
	} else {
		s.steps, stopSteps = context.WithCancel(ctx)
	}
	s.releasing, stopReleasing = context.WithCancel(context.WithoutCancel(ctx))
	s.store, stopStore = context.WithCancel(s.releasing)

	unhook := context.AfterFunc(s.steps, func() {
		for _, stop := range []context.CancelFunc{stopStore, stopReleasing} {
			select {
			case <-time.After(windDown):
				stop()
			case <-s.releasing.Done():
			}
		}
	})
	return func() {
		unhook()
		stopSteps()
		stopReleasing()
	}
}

// Each of these makes a session decide again what the run is to do.
var (
	errNewMessages = errors.New("the run has new messages")
	errControlled  = errors.New("the run has been asked to pause, resume or cancel")
)

// advance decides what the run is to do, does it, and returns how to release it.
func (s *session) advance() (ending, error) {
	if err := s.catchUp(); err != nil {
		return ending{}, err
	}
	h, verdict := s.lease.header(), s.journal.history.Verdict
	s.seenCancel, s.rollingBack = h.Cancel, false
	switch {
	case h.Messages != s.seenMessages:
		return ending{}, errNewMessages
	case h.Cancel == run.CancelNow:
		return s.cancelledNow(), nil
	case s.unreadable != nil:
		return s.faulted(s.unreadable)
	case h.PauseRequested:
		return paused(requestedReason), nil
	case h.Interruptions >= maxInterruptions:
		return paused(s.interruptedReason()), nil
	case h.StartsAgain:
		return s.startAgain()
	case verdict != nil && !verdict.Rollback:
		return ending{status: verdict.Status}, nil
	case verdict == nil && h.Cancel == run.CancelWithRollback:
		if err := s.cancelChildren(); err != nil {
			return ending{}, err
		}
		s.journal.record(run.Record{Kind: run.Stopped, Verdict: &run.Verdict{Status: run.Cancelled, Rollback: true}})
	case s.journal.history.StepPause.Code != "":
		// The worker that recorded this was lost before it could pause the run.
		return paused(s.journal.history.StepPause), nil
	}

	ending, err := s.execute()
	if err != nil {
		return s.faulted(err)
	}
	return ending, nil
}

var requestedReason = run.NewReason(run.ReasonRequested, "the run was paused on request")

// catchUp brings the history up to the header as last seen.
// Damaged data is noted and not returned, because the run can still be cancelled.
func (s *session) catchUp() error {
	h := s.lease.header()
	if s.unreadable == nil {
		err := s.load(h)
		if err != nil && !stored.Unreadable(err) {
			return err
		}
		s.unreadable = err
	}
	s.seenMessages = h.Messages
	return nil
}

func (s *session) load(h *run.Header) error {
	if !s.loaded {
		if err := s.journal.catchUp(s.store); err != nil {
			return err
		}
		if h.Unfenced {
			s.interrupted = s.journal.history.InFlight()
			if err := s.journal.fence(s.store, isSuspect(h)); err != nil {
				return err
			}
			if err := s.reconcileStreams(); err != nil {
				return err
			}
		}
		s.loaded = true
	}
	if err := s.joinBatch(); err != nil {
		return err
	}
	messages, err := s.engine.store.Inbox(s.store, h, s.journal.history.Inbox.LastSeq)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(messages, revisesHistory) {
		s.parked.close()
	}
	for i := range messages {
		s.journal.record(run.Record{Kind: run.Received, Message: &messages[i]})
	}
	if slices.ContainsFunc(messages, discardsSteps) {
		return s.reconcileStreams()
	}
	return nil
}

func (s *session) interruptedReason() run.Reason {
	message := fmt.Sprintf("its worker was lost %d times in a row", maxInterruptions)
	if len(s.interrupted) > 0 {
		message += fmt.Sprintf(` while running "%s"`, strings.Join(s.interrupted, `", "`))
	}
	return run.NewReason(run.ReasonInterrupted, message+"; look for a crash or for running out of memory, then resume")
}

// faulted returns the ending for a fault that halted a pass. Any other fault is returned as an engine error.
func (s *session) faulted(fault error) (ending, error) {
	if reason, pauses := pauseFor(fault); pauses {
		if errors.Is(fault, run.ErrUnknownWorkflow) {
			return s.awaitDeploy(reason), nil
		}
		return paused(reason), nil
	}
	if errors.Is(fault, execution.ErrHandOver) {
		return s.handedOver(errors.Is(fault, errOutOfTime)), nil
	}
	return ending{}, fault
}
