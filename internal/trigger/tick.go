package trigger

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdura/perdura/internal/base/schedule"
	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/flow"
	"github.com/perdura/perdura/internal/flow/catalog"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/wake"
	"github.com/perdura/perdura/internal/trigger/binding"
)

const (
	// lateAfter is longer than the sweeper needs to make up for a lost or queued wake-up.
	// A longer delay counts as an outage.
	lateAfter = 2 * time.Minute
)

func (t *Triggers) wakeAt(ctx context.Context, workflow string, at run.Instant) error {
	if at == 0 {
		return nil
	}
	return t.Waker.Wake(ctx, wake.Hint{Schedule: workflow, At: at.Time()})
}

// Route returns a handler that takes the hints of schedules, and passes the others to runs.
func (t *Triggers) Route(runs wake.Handler) wake.Handler {
	return func(ctx context.Context, hint wake.Hint) error {
		if hint.Schedule == "" {
			return runs(ctx, hint)
		}
		err := t.tick(ctx, hint.Schedule, run.At(hint.At))
		if err != nil && ctx.Err() == nil {
			t.Logger.Error("a schedule could not start its run", "workflow", hint.Schedule, "error", err)
		}
		if stored.Unreadable(err) {
			return nil
		}
		return err
	}
}

// tick starts the occurrences that are due, in order. Only the caller that moves the clock
// past the last of them sends the next wake-up, so repeated ticks do not multiply wake-ups.
func (t *Triggers) tick(ctx context.Context, workflow string, hinted run.Instant) error {
	for {
		doc, err := t.readClock(ctx, workflow)
		if err != nil {
			return err
		}
		next, now := doc.Value.Next, t.Now()
		if next == 0 || next > max(run.At(now), hinted) {
			return nil
		}
		if next > run.At(now) {
			// The wake-up came early by this machine's clock.
			return t.wakeAt(ctx, workflow, next)
		}
		if moved, err := t.advance(ctx, workflow, doc, now); err != nil || !moved {
			return err
		}
		if doc.Value.Next > run.At(now) {
			return t.wakeAt(ctx, workflow, doc.Value.Next)
		}
	}
}

// advance starts the run of the clock's next occurrence, or after an outage of the latest, and only then moves the clock on.
// It reports false if the clock or the trigger has been changed meanwhile.
func (t *Triggers) advance(ctx context.Context, workflow string, doc *stored.Doc[Clock], now time.Time) (moved bool, err error) {
	w, err := t.Catalog.Get(ctx, workflow)
	if err != nil || armedSpec(w).Type != flow.TriggerSchedule {
		return false, err
	}
	clock := &doc.Value
	times, err := schedule.Parse(clock.Spec)
	if err != nil {
		return false, err
	}

	upTo := clock.Next.Time()
	if t.metOutage(upTo, now) {
		upTo = now
	}
	_, at := times.Elapsed(clock.Next.Time(), upTo)
	if err := t.noteMissed(ctx, workflow, clock, times, at); err != nil {
		return false, err
	}
	if err := t.startOccurrence(ctx, w, clock, at, now); err != nil {
		return false, err
	}

	setNext(doc, workflow, run.At(times.Next(at)))
	err = stored.Commit(ctx, t.Table, doc.Put())
	if stored.Conflicted(err) {
		return false, nil
	}
	return err == nil, err
}

// metOutage reports whether an occurrence is so late that an outage, and not busy workers, must be the cause.
func (t *Triggers) metOutage(at, now time.Time) bool {
	return now.Sub(at) > lateAfter || run.At(at) < run.Instant(t.recovered.Load())
}

func occurrenceID(workflow string, at time.Time) string {
	return deriveID(workflow, string(run.CauseSchedule), fmt.Sprint(at.Unix()))
}

// noteMissed notes the occurrences from the clock's next up to, and not including, the latest.
func (t *Triggers) noteMissed(ctx context.Context, workflow string, clock *Clock, times schedule.Schedule, latest time.Time) error {
	first := clock.Next.Time()
	if !first.Before(latest) {
		return nil
	}
	// The outage may have begun between the start of an occurrence's run and the move of the clock.
	if started, err := t.Engine.Get(ctx, occurrenceID(workflow, first)); err == nil {
		clock.LastRun, first = started.ID, times.Next(first)
	} else if !errors.Is(err, run.ErrNotFound) {
		return err
	}
	if first.Before(latest) {
		count, last := times.Elapsed(first, latest.Add(-time.Second))
		clock.note(Miss{Outcome: Missed, First: run.At(first), Last: run.At(last), Count: count})
	}
	return nil
}

// startOccurrence starts an occurrence's run, or notes on the clock why it does not.
func (t *Triggers) startOccurrence(ctx context.Context, w catalog.Workflow, clock *Clock, at, now time.Time) error {
	spec, stamp := armedSpec(w), at.Format(time.RFC3339)
	miss := Miss{First: run.At(at), Last: run.At(at), Count: 1}
	if spec.Overlap == binding.OverlapSkip && clock.LastRun != "" {
		previous, err := t.Engine.Get(ctx, clock.LastRun)
		if err != nil && !errors.Is(err, run.ErrNotFound) {
			return err
		}
		if err == nil && !previous.Status.Ended() {
			miss.Outcome, miss.Run = Skipped, previous.ID
			clock.note(miss)
			return nil
		}
	}

	to, input := targetOf(w), []byte(spec.RunInput)
	if !to.isGo() {
		input = fmt.Appendf(nil, `{"time":%q}`, stamp)
	}
	id := occurrenceID(w.Name, at)
	_, _, err := t.start(ctx, to, engine.StartRequest{ID: id, Input: input, Cause: run.Cause{Kind: run.CauseSchedule, Source: stamp}})
	switch {
	case run.IsRefusal(err):
		miss.Outcome, miss.Reason = Unstartable, run.Cut(err.Error(), maxReasonBytes)
		clock.note(miss)
		return nil
	case err != nil:
		return err
	case now.Sub(at) > lateAfter:
		miss.Outcome, miss.Run = CaughtUp, id
		clock.note(miss)
	}
	clock.LastRun = id
	return nil
}

// Sweep deals with the schedules whose wake-ups are overdue. It starts their occurrences itself, as a
// wake-up would wait behind any backlog of runs, and the occurrences that passed meanwhile would be missed.
func (t *Triggers) Sweep(ctx context.Context) error {
	overdue := table.Range{Partition: duePartition, Before: dueSort(run.At(t.Now().Add(-engine.SweepGrace)))}
	return t.eachDue(ctx, overdue, func(ctx context.Context, workflow string, due run.Instant) error {
		if t.tick(ctx, workflow, due) == nil {
			return nil
		}
		// Leave the schedule to a worker, which may have the workflow or the permission that this program
		// lacks. If it fails too, it reports the error.
		return t.wakeAt(ctx, workflow, due)
	})
}

// Recover sends a wake-up for every Live schedule, for a waker that does not outlive its process.
// The time before it counts as an outage, however short.
func (t *Triggers) Recover(ctx context.Context) error {
	t.recovered.Store(int64(run.At(t.Now())))
	return t.eachDue(ctx, table.Range{Partition: duePartition}, t.wakeAt)
}

// eachDue acts on every schedule in a range of the index, even after a failure, and returns the first.
func (t *Triggers) eachDue(ctx context.Context, query table.Range, act func(context.Context, string, run.Instant) error) error {
	var group errgroup.Group
	group.SetLimit(parallelStarts)
	for entry, err := range table.Entries(ctx, t.Table, dueIndex, query) {
		if err != nil {
			return errors.Join(err, group.Wait())
		}
		group.Go(func() error {
			due, err := strconv.ParseInt(entry.Sort[:dueDigits], 10, 64)
			if err != nil {
				return err
			}
			return act(ctx, entry.Sort[dueDigits:], run.Instant(due))
		})
	}
	return group.Wait()
}
