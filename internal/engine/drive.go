package engine

import (
	"errors"
	"time"

	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/run"
)

const (
	// tickInterval paces header reads and progress notes while steps run.
	tickInterval       = time.Second
	ticksPerSettlement = 10
	// After reading the header, the driver waits restPerRead times as long as the read took, up to maxReadRest. Otherwise runs
	// would read a slow table without pause, and delay the writes that let them end.
	restPerRead = 9
	maxReadRest = 30 * time.Second
	// cancelGrace is how long a cancelled step has to return a result that is still recorded.
	cancelGrace = 10 * time.Second
	// stopGrace replaces cancelGrace when the worker must stop. It is also the time that deferred calls get.
	stopGrace = time.Second
)

// driver feeds one execution with time and messages.
type driver struct {
	*session
	x *execution.Execution

	// giveUp fires when the grace period of an aborted execution is over.
	giveUp <-chan time.Time
	// controlled says that the execution was halted for a control request.
	controlled bool
	ticks      int
	// nextRead is the earliest time at which a tick reads the header.
	nextRead time.Time
	// lastReadTook is the length of the last such read.
	lastReadTook time.Duration
}

// drive returns the execution's state once nothing runs and no wait is short enough to stay for.
// If the execution was halted, it returns why.
func (s *session) drive(x *execution.Execution) (execution.State, error) {
	d := &driver{session: s, x: x}
	ticker, alarm := time.NewTicker(tickInterval), time.NewTimer(time.Hour)
	defer ticker.Stop()
	defer alarm.Stop()
	draining, stopping := s.engine.draining, s.steps.Done()

	for {
		state := x.State()
		if !state.Busy && !d.staysFor(state) {
			return state, d.haltedBy(state)
		}
		alarm.Stop()
		if state.Next != 0 {
			alarm.Reset(state.Next.Time().Sub(s.Now()))
		}

		select {
		case <-x.Changed():
		case <-alarm.C:
			d.wakeDue(state)
		case <-s.arrivals.signal:
			d.abortIfLeaseLost(d.readInbox())
		case <-ticker.C:
			d.tick()
		case <-draining:
			draining = nil
			x.Halt(execution.ErrHandOver)
		case <-stopping:
			stopping = nil
			d.abort(errOutOfTime, stopGrace)
		case <-d.giveUp:
			return state, d.haltedBy(x.State())
		}
	}
}

// staysFor reports whether an idle execution's next deadline is worth waiting for in the worker.
func (d *driver) staysFor(state execution.State) bool {
	if state.Next == 0 {
		return false
	}
	wait := state.Next.Time().Sub(d.Now())
	return wait <= 0 || (wait <= d.engine.config.InlineWait && d.hasTimeFor(wait) && !d.seat.isDisplaced())
}

func (d *driver) haltedBy(state execution.State) error {
	switch {
	case d.lease.lost():
		return errLeaseLost
	case d.controlled && !isPause(state.Fault):
		return errControlled
	default:
		return state.Fault
	}
}

func isPause(fault error) bool {
	_, pauses := pauseFor(fault)
	return pauses
}

func (d *driver) wakeDue(state execution.State) {
	if state.NeedsInbox {
		// An event that was sent before the timeout must win, so read the inbox first.
		if err := d.readInbox(); err != nil {
			d.x.Halt(err)
		}
	}
	d.x.WakeDue()
}

func (d *driver) tick() {
	d.x.RecordProgress(d.seat.noteDelay())
	if err := d.Flush(); err != nil {
		d.abort(err, 0)
		return
	}
	d.pollInbox()
	d.abortIfLeaseLost(d.publishState())
	// Send refuses events by the count in the header, so a run that takes many keeps that count current.
	if consumed := consumedCount(d.x.Inbox()); consumed-d.lease.header().Consumed >= run.MaxBufferedEvents/10 {
		d.abortIfLeaseLost(d.lease.edit(d.store, func(h *run.Header) { h.Consumed = consumed }))
	}
	if d.ticks++; d.ticks%ticksPerSettlement == 0 {
		d.abortIfLeaseLost(d.meter.settleSoFar())
	}
}

// pollInbox reads the inbox if it is known to have news, or if another process may have written to it.
func (d *driver) pollInbox() {
	started := time.Now()
	hasNews := d.lease.header().Messages != d.seenMessages
	if !hasNews && (d.engine.config.Exclusive || started.Before(d.nextRead)) {
		return
	}
	d.abortIfLeaseLost(d.readInbox())
	// Wait long only after two slow reads in a row. One slow read says little about the table.
	took := time.Since(started)
	d.nextRead = time.Now().Add(min(restPerRead*min(took, d.lastReadTook), maxReadRest))
	d.lastReadTook = took
}

func consumedCount(lastSeq int64, buffered int) int64 {
	return lastSeq - int64(buffered)
}

// abortIfLeaseLost ignores any other error: if it lasts, the next tick or the release meets it again.
func (d *driver) abortIfLeaseLost(err error) {
	if errors.Is(err, errLeaseLost) {
		d.abort(err, 0)
	}
}

// readInbox reads the header, passes new messages to the execution, and acts on control requests.
func (d *driver) readInbox() error {
	asOf := d.engine.now()
	if err := d.lease.refresh(d.store); err != nil {
		return err
	}
	h := d.lease.header()
	switch {
	case h.Cancel == run.CancelNow, h.Cancel == run.CancelWithRollback && !d.rollingBack:
		d.controlled = true
		d.abort(nil, cancelGrace)
	case h.PauseRequested:
		d.controlled = true
		d.x.Halt(nil)
	default:
		d.seenCancel = h.Cancel
	}

	lastSeq, _ := d.x.Inbox()
	messages, err := d.engine.store.Inbox(d.store, h, lastSeq)
	if err != nil {
		return err
	}
	d.x.Receive(messages, asOf)
	d.seenMessages, d.inboxAsOf = h.Messages, asOf
	return nil
}

// abort cancels the running steps, and waits for them no longer than grace.
func (d *driver) abort(fault error, grace time.Duration) {
	d.x.Abort(fault)
	if d.giveUp == nil || grace < cancelGrace {
		d.giveUp = time.After(grace)
	}
}
