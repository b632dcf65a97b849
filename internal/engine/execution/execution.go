// Package execution runs one pass of a workflow function against its history.
//
// The function and each branch of a Parallel or Map run on a goroutine that this
// package owns. An operation that has a recorded outcome returns it. Any other
// does its work, or parks its goroutine until a time or a message arrives. Once
// nothing is busy, the caller reads State and either passes it messages or closes
// it, which makes every parked goroutine leave by runtime.Goexit.
//
// The package knows nothing of leases or stores: it reaches them through Host.
package execution

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perdura/perdura/internal/base/membudget"
	"github.com/perdura/perdura/internal/engine/history"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/engine/stream"
)

// Host is what an execution needs of the worker. Its errors are engine errors, unless stated.
type Host interface {
	Now() time.Time
	// Record applies a record to the history and queues it for the journal. Calls never overlap.
	Record(record run.Record) *history.Entry
	// Flush makes all queued records durable.
	Flush() error

	// Save returns the payload for JSON that may take room bytes of its record.
	Save(data []byte, room int) (run.Payload, error)
	Load(payload run.Payload) ([]byte, error)

	// Admit is asked before each attempt. It may return ErrHandOver or a *PauseError.
	Admit(step run.StepID, timeout time.Duration) error
	// Suspect reports whether a worker was lost since the last step outcome.
	Suspect() bool
	// Attempted is told that an attempt's outcome is durable. It may return ErrHandOver.
	Attempted() error
	Credits() Credits
	// Memory is the run's reservation, which the contexts of its attempts carry.
	Memory() *membudget.Reservation

	// Streams returns the run's log of streams. RestoreStreams writes again the text of a step that is being reused.
	Streams() *stream.Log
	RestoreStreams(step run.StepID, key stream.Key) error

	// Recall returns a cached result, or nil. Remember caches one, if it can; saved is what Save gave for it.
	Recall(key []byte, maxAge time.Duration) ([]byte, error)
	Remember(key, result []byte, saved run.Payload, lifetime time.Duration)

	// StartChild and RetryChild are idempotent, and may return a run.Refusal.
	StartChild(id string, child Child) error
	RetryChild(id, key string) error
	// CancelChild is idempotent for a key, and ignores a child that has ended.
	CancelChild(id, key string, rollback bool) error

	// Answer gives a request's caller the answer, unless the request has one.
	Answer(requestID string, answer run.Answer) error
}

// ErrHandOver halts an execution so that another claim goes on with the run.
var ErrHandOver = errors.New("the run is being handed over")

// Func is a workflow function on JSON.
type Func func(root *Branch, input []byte) ([]byte, error)

// Config describes one pass.
type Config struct {
	Host    Host
	History *history.History
	// Run must not change.
	Run *run.Header

	Func  Func
	Input []byte
	// Renames maps the present name of an operation to its former one.
	Renames  map[string]string
	MaxSteps int

	// Frozen replays only: no operation starts or goes on, except compensations.
	Frozen bool
	// InboxAsOf is a time by which every message sent is in the history.
	InboxAsOf run.Instant

	Intercept Interceptor
	Logger    *slog.Logger
}

// Execution is one pass. Its methods are safe for concurrent use.
type Execution struct {
	config Config
	// currentHost changes when another claim adopts the execution.
	currentHost atomic.Pointer[Host]

	// steps is the parent of every attempt's context.
	steps context.Context
	abort context.CancelFunc

	changed chan struct{}
	closed  chan struct{}
	// roots counts the goroutines that belong to no group.
	roots sync.WaitGroup

	// mu guards what follows, the history, and the scheduling state of branches and groups.
	mu        sync.Mutex
	busy      int
	halted    bool
	fault     error
	outcome   *Outcome
	stepCount int
	// state is what the workflow last set. CaughtUp says that replay has reached where earlier passes stopped.
	state    []byte
	caughtUp bool
	// tags are the changes that the workflow has made to the run's tags.
	tags run.Tags
	// announced is the latest message whose waiter has been woken.
	announced     int64
	waits         waits
	reusables     *reusables
	attempts      map[*Attempt]struct{}
	compensations []compensation
	// cancellers is keyed by path.
	cancellers map[string]canceller
}

// Outcome is what the workflow function, or its rollback, returned.
type Outcome struct {
	Output  []byte
	Failure *run.Failure
	// NextInput is set instead of Output if the run is to continue as new.
	NextInput []byte
	// Causes has the operations that the failure comes from.
	Causes run.RecordSet
}

// State is a snapshot of an execution.
type State struct {
	// Busy says that workflow code or a step is running.
	Busy bool
	// Halted says that nothing more will start. Fault is why, unless the caller asked for it:
	// a *PauseError, ErrHandOver or an engine error.
	Halted bool
	Fault  error
	// Outcome is set once the function or the rollback has returned, unless halted.
	Outcome *Outcome
	// Next is the earliest deadline of a parked branch, and NeedsInbox says
	// that a message could still end that wait first.
	Next       run.Instant
	NeedsInbox bool
}

// Start begins a pass. Attempts take their values from ctx, but not its end. The caller must call Close.
func Start(ctx context.Context, config Config) *Execution {
	x := &Execution{
		config:  config,
		changed: make(chan struct{}, 1),
		closed:  make(chan struct{}),

		reusables: newReusables(config.History),
	}
	x.announced = config.History.Inbox.LastSeq
	x.currentHost.Store(&x.config.Host)
	x.steps, x.abort = context.WithCancel(context.WithoutCancel(ctx))

	root := x.newRoot()
	root.live = len(config.History.Branch("")) == 0
	x.caughtUp = root.live
	x.launch(root, func() {
		output, err := x.config.Func(root, x.config.Input)
		root.checkAllVisited()
		root.finish(output, err)
	})
	return x
}

func (x *Execution) host() Host { return *x.currentHost.Load() }

// Adopt hands an idle execution to the host of a later claim, so that the claim needs no replay.
// It wakes the branches whose time, or whose message in the history, has come.
func (x *Execution) Adopt(host Host, inboxAsOf run.Instant) {
	x.currentHost.Store(&host)
	x.Receive(nil, inboxAsOf)
	x.WakeDue()
}

func (x *Execution) newRoot() *Branch {
	return &Branch{x: x, hasSlot: true, resumed: make(chan struct{}, 1)}
}

func (x *Execution) launch(root *Branch, body func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.outcome = nil
	x.busy++
	x.roots.Go(func() { root.main(body) })
}

// finish ends the pass with what a root branch has returned.
func (b *Branch) finish(output []byte, err error) {
	x := b.x
	if paused, ok := errors.AsType[*PauseError](err); ok {
		x.Halt(paused)
		return
	}
	outcome := &Outcome{Output: output}
	if next, ok := errors.AsType[*continueError](err); ok {
		outcome, err = &Outcome{NextInput: next.input}, nil
	}
	if err != nil {
		outcome = &Outcome{Failure: NewFailure(err)}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	// A closed pass must not read the history, which the next pass may be changing.
	if err != nil && !x.isClosed() {
		outcome.Causes = x.recordsOf(b.causesOf(err), 0)
	}
	x.outcome = outcome
}

// Changed signals that State may be worth reading again.
func (x *Execution) Changed() <-chan struct{} { return x.changed }

func (x *Execution) signal() {
	select {
	case x.changed <- struct{}{}:
	default:
	}
}

// State returns the present state.
func (x *Execution) State() State {
	x.mu.Lock()
	defer x.mu.Unlock()
	state := State{Busy: x.busy > 0, Halted: x.halted, Fault: x.fault}
	if x.halted {
		return state
	}
	state.Outcome = x.outcome
	if next := x.waits.earliest(); next != nil {
		state.Next, state.NeedsInbox = next.until, len(next.topics) > 0
	}
	return state
}

// Halt lets running attempts finish and be recorded, and starts nothing more.
// A fault that is not nil becomes State.Fault, unless a more severe one is there.
func (x *Execution) Halt(fault error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.halted = true
	if severity(fault) > severity(x.fault) {
		x.fault = fault
	}
	x.signal()
}

// severity ranks faults. An engine error outranks a pause, because it may have caused the pause, and the next pass finds a real
// pause again. A pause that a step asked for outranks both: otherwise the step would be attempted again without a resume.
func severity(fault error) int {
	paused, pauses := errors.AsType[*PauseError](fault)
	switch {
	case pauses && paused.byStep:
		return 4
	case pauses:
		return 2
	case fault == nil:
		return 0
	case errors.Is(fault, ErrHandOver):
		return 1
	default:
		return 3
	}
}

// Abort is Halt, and also cancels the contexts of running attempts.
func (x *Execution) Abort(fault error) {
	x.Halt(fault)
	x.abort()
}

// Close ends the pass: parked goroutines run their defers and leave, and nothing more
// is recorded. It waits for them, but no longer than patience, as user code may be stuck.
func (x *Execution) Close(patience time.Duration) {
	x.mu.Lock()
	returned := x.outcome != nil && x.busy == 0 && x.waits.empty() && !x.config.Frozen
	x.halted = true
	close(x.closed)
	x.mu.Unlock()
	x.abort()
	if returned {
		return
	}

	left := make(chan struct{})
	go func() {
		x.roots.Wait()
		close(left)
	}()
	select {
	case <-left:
	case <-time.After(patience):
	}
}

func (x *Execution) isClosed() bool {
	select {
	case <-x.closed:
		return true
	default:
		return false
	}
}

// Inbox returns the number of the latest message received, and how many events are buffered.
func (x *Execution) Inbox() (lastSeq int64, buffered int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.config.History.Inbox.LastSeq, x.config.History.Inbox.Buffered
}

func (x *Execution) now() run.Instant {
	return run.At(x.host().Now())
}
