// Package engine is the run protocol, written once above the table, blob and wake ports.
//
// The table is the truth and a wake-up is only a hint. docs/architecture.md has a glossary.
//
//	Start     puts the header if it is absent, then sends a wake-up,     start.go
//	          or lets another run take the start.                        merge.go, keys.go
//	A queued run may wait for a delay, a gathering or a throttle.        deferral.go
//	Work      claims a lease and raises the epoch,                       work.go, lease.go
//	          reads the journal, and fences out earlier workers,         journal.go
//	          replays the workflow and runs its steps, one put each,     session.go, pass.go, drive.go
//	          then stores the run's next status and releases the lease.  release.go
//	Serve     calls Work for many runs in one worker.                    serve.go, seat.go
//	finalize  notifies an ended run's parent, and frees its slot.        finalize.go, slots.go
//	Send and Control add a message to the run's inbox.                   post.go, control.go
//	Sweep     wakes what is overdue, and deletes what has expired.       sweep.go
//	Dispatch  queues a wake-up for this process's background workers.    dispatch.go, pool.go
//	mayGoOn   stops a run that is held, or must make room for others.    admission.go, heldruns.go
package engine

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/perdura/perdura/internal/base/keylock"
	"github.com/perdura/perdura/internal/base/membudget"
	"github.com/perdura/perdura/internal/engine/credit"
	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/file"
	"github.com/perdura/perdura/internal/engine/hold"
	"github.com/perdura/perdura/internal/engine/ratelimit"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/engine/stats"
	"github.com/perdura/perdura/internal/store/blob"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/wake"
)

// The defaults of Config.
const (
	DefaultLease      = 300 * time.Second
	DefaultRetention  = 30 * 24 * time.Hour
	DefaultInlineWait = time.Second
	// DefaultStepTimeout is that of a step that names none.
	DefaultStepTimeout = 10 * time.Minute
	// DefaultMaxStepTimeout is what fits in a worker Lambda of 900 s.
	DefaultMaxStepTimeout = 14 * time.Minute
)

// Config wires an engine. The ports and the catalog are required.
type Config struct {
	Table   table.Table
	Blobs   blob.Store
	Waker   wake.Waker
	Catalog Catalog
	// Cipher encrypts values that hold a secret. Without one they are kept from view, but are not encrypted.
	Cipher run.Cipher
	// LargestItem is as in run.Store.
	LargestItem int

	// Workers is how many runs this process works on in the background, through Start
	// and Dispatch. Zero means none: runs then advance only inside calls to Work.
	Workers int
	// Memory admits runs by the memory that they need. Nil means no limit.
	Memory *membudget.Budget
	// Exclusive promises that no other process uses the table. The engine then
	// takes over stray leases at once, and never polls for changes.
	Exclusive bool

	Lease time.Duration
	// Retention is how long an ended run is kept.
	Retention time.Duration
	// MaxStepTimeout is the longest timeout that a step may ask for.
	MaxStepTimeout time.Duration
	// InlineWait is the longest wait that stays in the worker. Negative means none.
	InlineWait time.Duration
	// AttemptsPerClaim hands a run over after that many attempts. Zero means no limit.
	AttemptsPerClaim int

	// WarmRuns is how many long runs are kept in memory while they wait, to avoid a replay.
	WarmRuns int

	// StepContext adds the host's values to the context from which every step's is derived.
	StepContext func(context.Context) context.Context
	// OnFailed is called at least once for each time that a run fails, until it returns nil.
	OnFailed func(ctx context.Context, failed run.Header) error
	// OnPaused is called in the same way for each pause. The calls stop if the run is resumed first.
	OnPaused func(ctx context.Context, paused run.Header) error
	// Intercept wraps every attempt of a step.
	Intercept execution.Interceptor
	// Tracer is nil unless runs are traced.
	Tracer Tracer
	// Measure, if set, receives each measurement. It must not block.
	Measure func(metric Metric, value int64)
	// MeasureEnd, if set, likewise receives each run that ends.
	MeasureEnd func(ended *run.Header)
	// Now returns the time that is stored and compared. It defaults to time.Now.
	Now    func() time.Time
	Logger *slog.Logger
}

// Engine is safe for concurrent use.
type Engine struct {
	config   Config
	store    *run.Store
	files    *file.Store
	ledger   *credit.Ledger
	limiter  *ratelimit.Limiter
	stats    *stats.Counter
	watchers watchers
	warm     warmRuns
	// keyLocks has a lock for each key whose starts are merged.
	keyLocks keylock.Locks

	// holders has a key for each lease that this process is using.
	holders sync.Map
	pool    *pool
	holds   *hold.Store
	fillers gateFillers

	background  context.Context
	stopWorkers context.CancelFunc
	draining    chan struct{}
	closeOnce   sync.Once
}

// New returns an engine. One with Workers or WarmRuns must be closed.
func New(config Config) *Engine {
	config.Lease = cmp.Or(config.Lease, DefaultLease)
	config.Retention = cmp.Or(config.Retention, DefaultRetention)
	config.MaxStepTimeout = cmp.Or(config.MaxStepTimeout, DefaultMaxStepTimeout)
	config.InlineWait = cmp.Or(config.InlineWait, DefaultInlineWait)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.StepContext == nil {
		config.StepContext = func(ctx context.Context) context.Context { return ctx }
	}
	config.Table = stored.NewCombiner(config.Table)

	e := &Engine{
		config:   config,
		store:    run.NewStore(config.Table, config.Blobs, config.Now),
		ledger:   credit.NewLedger(config.Table, config.Now),
		limiter:  ratelimit.NewLimiter(config.Table, config.Now),
		holds:    hold.NewStore(config.Table, config.Now, config.Exclusive),
		draining: make(chan struct{}),
	}
	e.fillers.name, e.fillers.again = string(table.NewVersion()), map[string]bool{}
	e.store.Cipher, e.store.LargestItem = config.Cipher, config.LargestItem
	e.files = file.NewStore(e.store, config.Blobs)
	e.config.StepContext = func(ctx context.Context) context.Context { return config.StepContext(file.NewContext(ctx, e.files)) }
	e.pool = newPool(e)
	e.stats = stats.NewCounter(config.Table, e.store)
	e.background, e.stopWorkers = context.WithCancel(context.Background())
	return e
}

// Close drains the engine: no step starts, running steps finish and are recorded,
// and their runs are released. When ctx ends first, those steps are cancelled,
// which uses up no retry. The engine still accepts runs, for the next process.
func (e *Engine) Close(ctx context.Context) {
	e.closeOnce.Do(func() {
		close(e.draining)
		defer context.AfterFunc(ctx, e.stopWorkers)()
		e.pool.close()
		e.stopWorkers()
		e.shedWarmRuns()
	})
}

func (e *Engine) isDraining() bool {
	select {
	case <-e.draining:
		return true
	default:
		return false
	}
}

func (e *Engine) now() run.Instant {
	return run.At(e.config.Now())
}

// announce is called after a header is written. It notifies the watchers in this process, and sends
// a wake-up if the run has a due time and no worker. If sending fails, the sweeper wakes the run.
// The header must not change afterwards.
func (e *Engine) announce(ctx context.Context, h *run.Header) {
	e.watchers.publish(h)
	e.endHoldsOf(ctx, h)
	due := h.Due
	if h.Slot.CanAdmit && due == 0 {
		// The worker that gets this wake-up admits the runs in line.
		due = e.now()
	}
	if h.Deferral.Gathers() && due.Sub(e.now()) > wake.LongDelay {
		// The webhook function on AWS may not make a schedule. The worker that gets this wake-up sends the distant one.
		due = e.now()
	}
	if due == 0 || h.Status == run.Running {
		return
	}
	hint := h.WakeUp(due)
	if h.Slot.Arriving && h.Due == 0 {
		// A wake-up for the run could come as it ends, and have a second worker take it out of its gate.
		hint.RunID = fillSubject + h.Slot.Gate
	}
	if err := e.config.Waker.Wake(ctx, hint); err != nil {
		e.logger(h).Warn("a wake-up could not be sent, so the sweeper will wake the run", "error", err)
	}
}
