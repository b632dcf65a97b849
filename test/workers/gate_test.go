package workers

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/sdk/workflow"
)

// startInTurn starts runs one after another, each from a new process.
func (w *world) startInTurn(name string, count int) (started []run.Header) {
	for range count {
		h, _, err := w.open(w.NewProcess()).Start(w.t.Context(), engine.StartRequest{Workflow: name})
		w.check(err)
		started = append(started, h)
	}
	if !started[count-1].Slot.Arriving {
		w.t.Fatal("the last start wrote the busy gate")
	}
	return started
}

func idsOf(headers []run.Header) (ids []string) {
	for _, h := range headers {
		ids = append(ids, h.ID)
	}
	return ids
}

func TestRunsThatArriveAtABusyGateKeepTheirOrder(t *testing.T) {
	simulate(t, func(w *world) {
		w.Concurrency = 5
		w.deploy(w.define("gated", plan{steps: 1, takes: time.Second, Options: workflow.Options{Concurrency: 1}}))
		ids := idsOf(w.startInTurn("gated", 60))
		time.Sleep(90 * time.Second)
		var ends []run.Instant
		for _, id := range ids {
			ends = append(ends, w.after(0, run.Completed, id).Changed)
		}
		for i := range ends[1:] {
			if gap := ends[i+1].Sub(ends[i]); gap < time.Second {
				t.Errorf("run %d ended %v after the one before", i+1, gap)
			}
		}
	})
}

func TestArrivalsCanBeControlledBeforeTheyEnter(t *testing.T) {
	for _, kinds := range [][]run.MessageKind{{run.MessagePause, run.MessageResume}, {run.MessageCancel, run.MessageRetry}} {
		t.Run(fmt.Sprint(kinds), func(t *testing.T) {
			simulate(t, func(w *world) {
				w.deploy(
					w.define("gated", plan{steps: 1, takes: time.Second, Options: workflow.Options{Concurrency: 2}}),
					w.define("blocker", plan{steps: 1, takes: 5 * time.Second, Options: workflow.Options{Dedicated: true}}),
				)
				w.start("blocker", 2)
				time.Sleep(time.Second)
				ids := idsOf(w.startInTurn("gated", 20))
				for _, kind := range kinds {
					for _, id := range ids[15:] {
						_, err := w.api.Control(w.t.Context(), id, engine.Control{Kind: kind})
						w.check(err)
					}
					time.Sleep(20 * time.Second)
				}
				w.after(0, run.Completed, ids...)
				calls, _ := w.stats("gated")
				w.expect("calls", calls, 20)

				// No slot has leaked.
				w.after(1500*time.Millisecond, run.Completed, slices.Concat(w.start("gated", 1), w.start("gated", 1))...)
			})
		})
	}
}

func TestASweepEntersArrivalsWhoseWakeUpsWereLost(t *testing.T) {
	simulate(t, func(w *world) {
		w.deploy(w.define("gated", plan{steps: 1, takes: time.Second, Options: workflow.Options{Concurrency: 20}}))
		deaf := w.NewProcess()
		deaf.Kill()
		process := w.NewProcess()
		process.Waker = deaf.Waker
		api := w.open(process)
		var last run.Header
		for i := 0; !last.Slot.Arriving; i++ {
			var err error
			if last, _, err = api.Start(w.t.Context(), engine.StartRequest{Workflow: "gated"}); err != nil || i == 20 {
				w.t.Fatalf("no start has arrived after %d: %v", i, err)
			}
		}
		w.after(engine.SweepInterval+10*time.Second, run.Completed, last.ID)
	})
}

func TestAnArrivalIsWokenOnlyOnceItHasASlot(t *testing.T) {
	simulate(t, func(w *world) {
		w.deploy(w.define("gated", plan{steps: 1, takes: time.Second, Options: workflow.Options{Concurrency: 20}}))
		last := w.after(5*time.Second, run.Completed, idsOf(w.startInTurn("gated", 12))...)
		w.expect("wake-ups", w.wakeUpsOf(last.ID), 1)
	})
}

func TestStartsThatCollideAtAQuietGateDoNotWaitForIt(t *testing.T) {
	simulate(t, func(w *world) {
		w.deploy(w.define("gated", plan{steps: 1, takes: time.Second, Options: workflow.Options{Concurrency: 100}}))
		began := time.Now()
		ids := w.start("gated", 64)
		if took := time.Since(began); took > 150*time.Millisecond {
			w.t.Errorf("the starts took %v", took)
		}
		w.after(10*time.Second, run.Completed, ids...)
	})
}

func TestWorkersShareAsSoonAsWakeUpsWait(t *testing.T) {
	simulate(t, func(w *world) {
		w.deploy(w.define("quick", plan{steps: 3}))
		w.after(1500*time.Millisecond, run.Completed, w.start("quick", 100)...)
	})
}
