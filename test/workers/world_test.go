package workers

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/base/membudget"
	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	blobs "github.com/perdura/perdura/internal/store/blob/memory"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/table/memory"
	"github.com/perdura/perdura/internal/store/wake"
	"github.com/perdura/perdura/internal/testkit/lambdasim"
	"github.com/perdura/perdura/sdk/workflow"
)

// world is a stack with its API and its sweeper. The exported fields are set before deploy.
type world struct {
	*lambdasim.Stack
	// Concurrency is 2 if zero, and MaxRuns 100.
	Concurrency, MaxRuns int
	// Load is given the number of steps that the worker is running.
	Load func(steps int) engine.Load
	// MemoryLimit is none if zero.
	MemoryLimit int64
	// Storage is a table in memory if nil.
	Storage table.Table

	t   *testing.T
	api *engine.Engine
	// open returns the engine of a process.
	open func(*lambdasim.Process) *engine.Engine

	mu sync.Mutex
	// running counts the steps under way in each process, by workflow.
	running map[*lambdasim.Process]map[string]int
	// mostSteps is the most steps that ran in one process, while a step of each workflow was among them.
	mostSteps map[string]int
	// calls counts the attempts of each workflow.
	calls map[string]int
	// wakeUps counts the wake-ups that workers have handled for each run.
	wakeUps map[string]int
}

func simulate(t *testing.T, test func(w *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		// The sessions of killed workers need a few seconds to notice.
		t.Cleanup(func() { time.Sleep(time.Minute) })
		test(&world{
			t: t, running: map[*lambdasim.Process]map[string]int{},
			mostSteps: map[string]int{}, calls: map[string]int{}, wakeUps: map[string]int{},
		})
	})
}

type processKey struct{}

func processOf(step context.Context) *lambdasim.Process {
	return step.Value(processKey{}).(*lambdasim.Process)
}

func (w *world) deploy(workflows ...workflow.Definition) {
	var definitions []*engine.Definition
	for _, definition := range workflows {
		definitions = append(definitions, engine.DefinitionOf(definition))
	}
	catalog, err := engine.NewRegistry(definitions...)
	w.check(err)
	store := blobs.New()
	w.open = func(p *lambdasim.Process) *engine.Engine {
		config := engine.Config{
			Table: p.Table, Blobs: store, Waker: p.Waker, Catalog: catalog, Logger: slog.New(slog.DiscardHandler),
			StepContext: func(ctx context.Context) context.Context { return context.WithValue(ctx, processKey{}, p) },
		}
		if w.MemoryLimit > 0 {
			config.Memory = membudget.New(w.MemoryLimit, func() bool { return false })
		}
		return engine.New(config)
	}
	w.Stack = lambdasim.Start(w.t, lambdasim.Options{
		Table: lambdasim.NewTable(cmp.Or[table.Table](w.Storage, memory.New())), Concurrency: cmp.Or(w.Concurrency, 2),
		Boot: func(p *lambdasim.Process) lambdasim.Worker {
			e := w.open(p)
			sharing := engine.Sharing{MaxRuns: cmp.Or(w.MaxRuns, 100), Handler: func(ctx context.Context, hint wake.Hint) error {
				w.mu.Lock()
				w.wakeUps[hint.RunID]++
				w.mu.Unlock()
				return e.Work(ctx, hint)
			}}
			if w.Load != nil {
				sharing.Load = func() engine.Load { return w.Load(w.count(p, "", 0)) }
			}
			return lambdasim.Worker{Engine: e, Sharing: sharing}
		},
	})
	w.api = w.open(w.NewProcess())
	go func() {
		for backoff.Sleep(w.t.Context(), engine.SweepInterval) == nil {
			_, _ = w.api.Sweep(w.t.Context())
		}
	}()
}

// count notes that steps of a workflow have begun or ended in a process, and returns all that run there.
func (w *world) count(p *lambdasim.Process, name string, change int) (steps int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running[p] == nil {
		w.running[p] = map[string]int{}
	}
	w.running[p][name] += change
	w.calls[name] += max(change, 0)
	for _, count := range w.running[p] {
		steps += count
	}
	for other, count := range w.running[p] {
		if count > 0 {
			w.mostSteps[other] = max(w.mostSteps[other], steps)
		}
	}
	return steps
}

// plan describes a workflow of equal steps.
type plan struct {
	steps          int
	takes, timeout time.Duration
	// then is called at the end of each step.
	then func(step context.Context)
	workflow.Options
}

func (w *world) define(name string, p plan) workflow.Definition {
	step := func(ctx context.Context) (any, error) {
		w.count(processOf(ctx), name, 1)
		defer w.count(processOf(ctx), name, -1)
		err := backoff.Sleep(ctx, p.takes)
		if err == nil && p.then != nil {
			p.then(ctx)
		}
		return nil, err
	}
	return workflow.Define(name, func(ctx *workflow.Context, _ any) (_ any, err error) {
		for i := 0; i < p.steps && err == nil; i++ {
			_, err = workflow.Step(ctx, "step", step, workflow.StepOptions{Timeout: p.timeout})
		}
		return nil, err
	}, p.Options)
}

// start starts runs at once.
func (w *world) start(name string, count int) []string {
	ids := make([]string, count)
	var starts sync.WaitGroup
	for i := range ids {
		starts.Go(func() {
			h, _, err := w.api.Start(w.t.Context(), engine.StartRequest{Workflow: name})
			if ids[i] = h.ID; err != nil {
				w.t.Error(err)
			}
		})
	}
	starts.Wait()
	return ids
}

// after lets time pass, and checks that the runs then have a status.
func (w *world) after(d time.Duration, status run.Status, ids ...string) (last run.Header) {
	w.t.Helper()
	time.Sleep(d)
	for _, id := range ids {
		var err error
		if last, err = w.api.Get(w.t.Context(), id); err != nil || last.Status != status {
			w.t.Fatalf("a run of %s is %s (%s, %v), want %s", last.Workflow, last.Status, last.Reason.Message, err, status)
		}
	}
	return last
}

func (w *world) stats(name string) (calls, mostSteps int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.calls[name], w.mostSteps[name]
}

func (w *world) wakeUpsOf(id string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.wakeUps[id]
}

func (w *world) expect(what string, got, want int) {
	w.t.Helper()
	if got != want {
		w.t.Errorf("%s: got %d, want %d", what, got, want)
	}
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}
