package engine

import (
	"context"
	"errors"
	"time"

	"github.com/perdura/perdura/internal/base/membudget"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/wake"
)

// Dispatch is a wake.Handler that queues the hint for a background worker, which calls Work. It does not wait for a free worker.
func (e *Engine) Dispatch(ctx context.Context, hint wake.Hint) error {
	queued := &task{hint: hint}
	// Recover sends no group for a run that it has not read, or whose worker was lost.
	if hint.Group == (wake.Group{}) {
		// If the run cannot be read, Work deals with that.
		if h, err := e.store.Get(ctx, hint.RunID); err == nil {
			queued.hint.Group = h.WakeUp(0).Group
			if h.Status == run.Running {
				queued.lostWorkers = h.Interruptions + 1
			}
		}
	}
	e.pool.add(queued)
	return nil
}

// takeFreeWorker returns a worker for a run that is about to be stored, or nil if the run must queue for one.
func (e *Engine) takeFreeWorker(ctx context.Context, fresh *run.Header) *task {
	if e.config.Workers == 0 || e.isDraining() {
		return nil
	}
	queued := *fresh
	queued.Status = run.Queued
	if _, held, err := e.holdOn(ctx, &queued); held || err != nil {
		return nil
	}
	return e.pool.takeFree(queued.WakeUp(queued.Created))
}

// workOn is what a background worker does with a queued task.
func (e *Engine) workOn(t *task) {
	e.workInBackground(t, func(ctx context.Context) error {
		if e.isDraining() {
			return nil
		}
		return e.Work(ctx, t.hint)
	})
}

const redeliveryDelay = 5 * time.Second

// workInBackground does the work of a task that has a worker, and frees the worker.
func (e *Engine) workInBackground(t *task, work func(context.Context) error) {
	defer e.pool.finish(t)
	ctx := membudget.NewContext(context.WithValue(e.background, taskKey{}, t), t.memory)
	if err := work(ctx); err != nil && !e.isDraining() {
		again := t.hint
		again.At = e.config.Now().Add(redeliveryDelay)
		err = errors.Join(err, e.config.Waker.Wake(e.background, again))
		e.config.Logger.Warn("working on a run failed, and will be tried again", "run", again.RunID, "error", err)
	}
}

type taskKey struct{}

// taskFrom returns the task of a background worker's context, or nil.
func taskFrom(ctx context.Context) *task {
	t, _ := ctx.Value(taskKey{}).(*task)
	return t
}
