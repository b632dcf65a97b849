package execution

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"github.com/perdura/perdura/internal/base/redact"
	"github.com/perdura/perdura/internal/engine/run"
)

// Branch is a part of a workflow that runs in sequence: the function itself, or a branch of a group.
// Its operations may be called only from its own goroutine, which they check.
type Branch struct {
	x     *Execution
	path  string
	depth int
	// inMap says that the branch is an item of a Map, or is inside one.
	inMap bool

	// inCall is set for the length of an operation.
	inCall atomic.Bool
	// misusedInStep says that the running attempt has called an operation.
	misusedInStep atomic.Bool

	// These belong to the branch's goroutine.
	repeats map[string]int
	changes map[string]*change
	cursor  int
	exiting bool
	// previous is the operation that the branch visited last, and newestResult is latestResult from before that one.
	previous     *operation
	newestResult int

	// These are guarded by x.mu.
	group   *group
	joining *group
	hasSlot bool
	inLine  bool
	// live says that the branch has gone beyond what earlier passes did.
	live bool

	resumed chan struct{}
}

// Run returns the run's header as it was when the pass began.
func (b *Branch) Run() *run.Header { return b.x.config.Run }

// Hidden returns the values that the run keeps from view.
func (b *Branch) Hidden() *redact.Set { return redact.FromContext(b.x.steps) }

// ChangesAccepted reports whether the run has ever been resumed accepting changed code.
func (b *Branch) ChangesAccepted() bool { return b.x.config.History.ChangesAccepted }

// main is the bottom frame of a branch's goroutine. framePlace looks for it by name.
func (b *Branch) main(body func()) {
	returned := false
	defer func() {
		switch panicked := recover(); {
		case panicked != nil:
			b.x.Halt(pause(run.ReasonPanic, "the workflow function panicked outside a step: %s\n%s",
				run.Cut(fmt.Sprint(panicked), run.MaxMessageBytes/4), debug.Stack()))
		case !returned && !b.exiting:
			b.x.Halt(pause(run.ReasonMisuse, "the workflow function called runtime.Goexit"))
		}
		b.end()
	}()
	body()
	returned = true
}

func (b *Branch) end() {
	if b.exiting {
		return
	}
	b.x.mu.Lock()
	defer b.x.mu.Unlock()
	if b.group != nil {
		b.group.branchEnded(b)
	}
	b.x.idle()
}

// idle counts one goroutine as no longer busy. The caller holds mu.
func (x *Execution) idle() {
	x.busy--
	if x.busy == 0 {
		x.caughtUp = x.caughtUp || !x.halted
		x.signal()
	}
}

// park blocks until the branch is resumed, or leaves the goroutine if the execution
// closes first. The caller holds mu, and holds it again when park returns.
func (b *Branch) park() {
	b.x.idle()
	joining := b.joining
	b.x.mu.Unlock()
	select {
	case <-b.resumed:
		b.x.mu.Lock()
	case <-b.x.closed:
		if joining != nil {
			// Inner defers run before outer ones, as in ordinary code.
			joining.goroutines.Wait()
		}
		b.exiting = true
		b.inCall.Store(false)
		runtime.Goexit()
	}
}

// stop parks the branch for the rest of the pass, after halting it if there is a fault.
// It never returns. The caller does not hold mu.
func (b *Branch) stop(fault error) {
	if fault != nil {
		b.x.Halt(fault)
	}
	b.x.mu.Lock()
	b.yieldSlot()
	for {
		b.park()
	}
}

// check stops the branch if err is not nil.
func (b *Branch) check(err error) {
	if err != nil {
		b.stop(err)
	}
}

// lock takes mu, or stops the branch if the execution has been halted.
func (b *Branch) lock() {
	b.x.mu.Lock()
	if b.x.halted {
		b.x.mu.Unlock()
		b.stop(nil)
	}
}

// Logger returns a logger that is quiet while the branch repeats what an earlier pass did.
func (b *Branch) Logger() *slog.Logger {
	return slog.New(quietHandler{Handler: b.x.logger().Handler(), branch: b})
}

func (x *Execution) logger() *slog.Logger {
	return x.config.Logger.With("run", x.config.Run.ID, "workflow", x.config.Run.Workflow)
}

type quietHandler struct {
	slog.Handler
	branch *Branch
}

func (h quietHandler) Enabled(ctx context.Context, level slog.Level) bool {
	x := h.branch.x
	x.mu.Lock()
	live := h.branch.live && !x.config.Frozen && !x.isClosed()
	x.mu.Unlock()
	return live && h.Handler.Enabled(ctx, level)
}

func (h quietHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return quietHandler{Handler: h.Handler.WithAttrs(attrs), branch: h.branch}
}

func (h quietHandler) WithGroup(name string) slog.Handler {
	return quietHandler{Handler: h.Handler.WithGroup(name), branch: h.branch}
}
