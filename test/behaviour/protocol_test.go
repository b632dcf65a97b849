package behaviour

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/wake"
	"github.com/perdura/perdura/sdk/workflow"
)

type order struct {
	Item  string `json:"item"`
	Count int    `json:"count"`
}

func (w *world) orders() workflow.Definition {
	return workflow.Define("order", func(ctx *workflow.Context, _ order) (int, error) { return w.step(ctx, "ship") })
}

func TestSimultaneousStartsWithOneIDMakeOneRun(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		w.deploy(w.orders())
		request := engine.StartRequest{Workflow: "order", ID: "one", Input: []byte(`{"item":"` + noise(20_000) + `"}`)}
		var outcomes, incarnations counter
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() {
				h, created, err := w.engine().Start(t.Context(), request)
				outcomes.add(fmt.Sprint(created, err))
				incarnations.add(h.Incarnation)
			})
		}
		callers.Wait()

		r := handle{w, "one"}
		r.completes("1")
		equal(t, "creations", outcomes.count("true <nil>"), 1)
		equal(t, "callers that got the run", incarnations.count(r.header().Incarnation), 50)
		blobs, err := w.blobs.List(t.Context(), "runs/")
		check(t, err)
		equal(t, "stored inputs", len(blobs), 1)
	})
}

func TestStartRefusesBadRequestsAndCreatesNothing(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		w.deploy(w.orders(), define(func(*workflow.Context) (any, error) { return nil, nil }))
		start := func(name, id, input string) error {
			_, _, err := w.engine().Start(t.Context(), engine.StartRequest{Workflow: name, ID: id, Input: []byte(input)})
			return err
		}
		check(t, start("order", "taken", `{"item":"é","count":2}`))
		check(t, start("order", "taken", `{ "count": 2, "item": "\u00e9" }`))

		refused(t, start("order", "taken", `{"item":"é","count":3}`), run.ErrConflict, "another input")
		refused(t, start("main", "taken", `{"item":"é","count":2}`), run.ErrConflict, "another workflow")
		refused(t, start("ordr", "", `{}`), run.ErrUnknownWorkflow, "main, order")
		refused(t, start("order", "", `{"item":`), run.ErrInvalid, "not valid JSON")
		refused(t, start("order", "", "{\"item\":\"\xff\"}"), run.ErrInvalid, "UTF-8")
		refused(t, start("order", "", `{"count":"2"}`), run.ErrInvalid, `the field "count" must be a whole number`)
		refused(t, start("order", "", `{"cuont":2}`), run.ErrInvalid, `unknown field "cuont"`)
		refused(t, start("order", "a/b", `{}`), run.ErrInvalid, "run id")

		runs, _, err := w.engine().List(t.Context(), run.Filter{}, "", 10)
		check(t, err)
		equal(t, "runs", len(runs), 1)
	})
}

func TestACrashRepeatsOnlyTheStepInFlight(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		var keys counter
		r := w.launch(define(func(ctx *workflow.Context) (int, error) {
			must(w.undoable(ctx, "a"))
			return workflow.Step(ctx, "b", func(ctx context.Context) (int, error) {
				w.calls.add("b")
				return keys.add(workflow.StepInfo(ctx).IdempotencyKey), backoff.Sleep(ctx, 5*time.Second)
			})
		}))
		w.crash()
		r.completes("2")
		w.called("a b b")
		equal(t, "the takeover is marked", r.records(run.TookOver)[0].Interrupted, true)
	})
}

func TestAStepThatKillsItsWorkerPausesTheRun(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		r := w.launch(define(func(ctx *workflow.Context) (int, error) { return w.slowStep(ctx, "hungry", 5*time.Second) }))
		for range 5 {
			w.crash()
		}
		r.pauses(run.ReasonInterrupted, `5 times in a row while running "hungry"`)
		equal(t, "starts", w.calls.count("hungry"), 5)
		equal(t, "interruptions shown", len(r.records(run.TookOver)), 5)
		r.control(resume).completes("6")
	})
}

func TestCrashesBetweenStepOutcomesDoNotAddUp(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		r := w.launch(define(func(ctx *workflow.Context) (any, error) {
			for i := range 8 {
				must(w.slowStep(ctx, fmt.Sprint(i), 2*time.Second))
			}
			return nil, nil
		}))
		for range 7 {
			time.Sleep(3 * time.Second)
			w.crash()
		}
		r.completes("null")
	})
}

func TestARepeatedWakeUpDuringALongStepCallsNothing(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		w.tune = func(c *engine.Config) { c.Exclusive, c.Lease = false, 6*time.Second }
		r := w.launch(define(func(ctx *workflow.Context) (int, error) { return w.slowStep(ctx, "slow", 30*time.Second) }))
		synctest.Wait()

		other := w.boot()
		for range 5 {
			time.Sleep(5 * time.Second)
			check(t, other.invoke(wake.Hint{RunID: r.id, At: time.Now()}))
		}
		r.completes("1")
		equal(t, "claims", r.header().Epoch, 1)
	})
}

func TestTheSweeperMakesUpForALostWakeUp(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		w.deploy(define(func(ctx *workflow.Context) (any, error) {
			w.engine().inject(failing(sendWakeUp, 2, false))
			return nil, workflow.Sleep(ctx, "short", time.Minute)
		}))
		r := w.start("main", "")
		time.Sleep(2 * time.Minute)
		r.is(run.Waiting, run.ReasonSleep)

		_, err := w.engine().Sweep(t.Context())
		contains(t, fmt.Sprint(err), errOutage.Error())
		equal(t, "runs woken again at once", w.sweep().Woken, 0)
		time.Sleep(engine.SweepInterval + engine.SweepGrace)
		equal(t, "runs woken", w.sweep().Woken, 1)
		r.completes("null")
	})
}

func TestAnEarlyWakeUpIsSentAgain(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		w.deploy(define(func(ctx *workflow.Context) (any, error) { return nil, workflow.Sleep(ctx, "short", time.Minute) }))
		w.engine().inject(func(kind string, call func() error) error {
			if kind == sendWakeUp && w.requests.count(writeJournal) > 0 {
				return nil
			}
			return call()
		})
		r := w.start("main", "")
		due := r.is(run.Waiting, run.ReasonSleep).Due.Time()

		w.engine().inject(nil)
		check(t, w.engine().invoke(wake.Hint{RunID: r.id, At: due}))
		r.completes("null")
		equal(t, "the end", time.Now().UTC(), due)
	})
}

func TestAFrozenWorkerThatThawsRecordsNothing(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		w.tune = func(c *engine.Config) { c.Exclusive = false }
		frozen, thaw := make(chan struct{}), make(chan struct{})
		r := w.launch(define(func(ctx *workflow.Context) (int, error) {
			first := must(workflow.Step(ctx, "a", func(context.Context) (int, error) {
				call := w.calls.add("a")
				if call == 1 {
					w.engine().inject(func(_ string, call func() error) error {
						<-thaw
						return call()
					})
					close(frozen)
				} else {
					// The successor has fenced the journal, and has not yet recorded the step.
					close(thaw)
					time.Sleep(5 * time.Second)
				}
				return call, nil
			}))
			return first, w.steps(ctx, "b")
		}))
		<-frozen
		w.boot()
		time.Sleep(engine.DefaultLease + engine.SweepGrace)
		w.sweep()

		r.completes("2")
		w.called("a a b")
		equal(t, "outcomes", len(r.records(run.Succeeded)), 2)
	})
}

func TestAPutThatLandsAfterItsWorkerGaveUpIsFenced(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		w.tune = func(c *engine.Config) { c.Workers, c.Exclusive = 0, false }
		w.deploy(define(func(ctx *workflow.Context) (int, error) { return w.slowStep(ctx, "a", 2*time.Second) }))
		w.engine().inject(func(kind string, call func() error) error {
			if kind == writeJournal || kind == sendWakeUp {
				return errOutage
			}
			return call()
		})
		r := w.start("main", "")
		check(t, w.engine().invoke(wake.Hint{RunID: r.id}))
		h := r.header()
		equal(t, "the header is unfenced", h.Unfenced, true)

		w.engine().inject(nil)
		time.Sleep(time.Minute)
		go func() { _ = w.engine().invoke(wake.Hint{RunID: r.id}) }()
		synctest.Wait()
		late := run.Batch{Position: 1, Epoch: h.Epoch}
		equal(t, "the late put", run.NewStore(w.table, w.blobs, time.Now).Append(t.Context(), h.Incarnation, late), run.ErrFenced)
		r.completes("2")
	})
}

func TestLostRepliesAndOutagesRepeatNothing(t *testing.T) {
	for _, kind := range []string{writeHeader, writeJournal, writeOther, putBlob} {
		for _, landed := range []bool{true, false} {
			t.Run(fmt.Sprint(kind, " landed=", landed), func(t *testing.T) {
				onBothBackEnds(t, func(t *testing.T, w *world) {
					w.deploy(define(func(ctx *workflow.Context) ([]int, error) {
						large := must(workflow.Step(ctx, "large", func(context.Context) (string, error) {
							w.calls.add("large")
							return noise(50_000), nil
						}))
						first := must(workflow.WaitForEvent[int](ctx, "n"))
						return []int{len(large), first, must(workflow.WaitForEvent[int](ctx, "n"))}, nil
					}))
					// Every write fails twice before its reply comes through.
					var tries counter
					w.engine().inject(func(k string, call func() error) error {
						if k != kind || tries.add(k)%3 == 0 {
							return call()
						}
						return failing(k, 1, landed)(k, call)
					})
					r := w.start("main", "")
					for _, n := range []string{"1", "2"} {
						time.Sleep(10 * time.Second)
						r.send("n", n)
					}
					r.completes("[50000,1,2]")
					w.called("large")
					equal(t, "takeovers", len(r.records(run.TookOver)), 0)
				})
			})
		}
	}
}

func TestAPaidResultOutlastsALongOutage(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		w.deploy(define(func(ctx *workflow.Context) (int, error) { return w.step(ctx, "paid") }))
		w.engine().inject(failing(writeJournal, 100, false))
		w.start("main", "").completes("1")
	})
}

func TestEngineErrorsNeverReachTheWorkflow(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		r := w.launch(define(func(ctx *workflow.Context) (int, error) {
			must(w.undoable(ctx, "paid"))
			text := must(workflow.LazyStep(ctx, "large", func(context.Context) (string, error) { return noise(50_000), nil }))
			done(workflow.Sleep(ctx, "outage", time.Hour))
			return workflow.Step(ctx, "read", func(ctx context.Context) (int, error) {
				loaded, err := text.Load(ctx)
				return len(loaded), err
			}, workflow.StepOptions{Retry: workflow.Retry{Limit: workflow.NoRetries}})
		}))
		synctest.Wait()
		w.engine().inject(failing(getBlob, 7, false))
		time.Sleep(time.Hour + time.Minute)
		contains(t, r.is(run.Waiting, run.ReasonEngineError).Reason.Message, errOutage.Error())
		r.completes("50000")
		w.called("paid")
	})
}

func TestAWorkerHandsOverBeforeItsDeadline(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		w.tune = func(c *engine.Config) { c.Workers = 0 }
		w.deploy(define(func(ctx *workflow.Context) (any, error) {
			for range 3 {
				must(workflow.Step(ctx, "slow", func(ctx context.Context) (int, error) {
					return w.calls.add("slow"), backoff.Sleep(ctx, 40*time.Second)
				}, workflow.StepOptions{Timeout: 14 * time.Minute}))
			}
			return nil, nil
		}))
		w.engine().inject(failing(sendWakeUp, 100, false))
		r := w.start("main", "")

		check(t, w.engine().invoke(wake.Hint{RunID: r.id}))
		r.is(run.Queued, "")
		w.called("slow slow")
		check(t, w.engine().invoke(wake.Hint{RunID: r.id}))
		r.completes("null")
		w.called("slow slow slow")
	})
}

func TestAStepThatNeverFitsPausesTheRun(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		w.tune = func(c *engine.Config) { c.Workers, c.MaxStepTimeout = 0, time.Hour }
		w.deploy(define(func(ctx *workflow.Context) (int, error) {
			return w.step(ctx, "long", workflow.StepOptions{Timeout: 20 * time.Minute})
		}))
		w.engine().inject(failing(sendWakeUp, 100, false))
		r := w.start("main", "")
		for range 3 {
			check(t, w.engine().invoke(wake.Hint{RunID: r.id}))
		}
		r.pauses(run.ReasonTimeoutTooLong, "too little time")
	})
}

func TestReplacingTheBinaryDrainsTheRunningStep(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		main := define(func(ctx *workflow.Context) (int, error) {
			must(w.undoable(ctx, "a"))
			must(w.slowStep(ctx, "b", 5*time.Second))
			return w.step(ctx, "c")
		})
		r := w.launch(main)
		synctest.Wait()
		w.deploy(main)
		r.completes("1")
		w.called("a b c")
		equal(t, "claims", r.header().Epoch, 2)
	})
}

func TestAStepCutShortByShutdownUsesNoRetry(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		r := w.launch(define(func(ctx *workflow.Context) (int, error) {
			must(w.undoable(ctx, "a"))
			return workflow.Step(ctx, "b", func(ctx context.Context) (int, error) {
				return w.calls.add("b"), backoff.Sleep(ctx, 5*time.Second)
			}, workflow.StepOptions{Retry: workflow.Retry{Limit: workflow.NoRetries}})
		}))
		synctest.Wait()
		old := w.engine()
		if w.onAWS {
			w.boot()
		}
		old.stop()
		old.Close(old.ctx)
		if !w.onAWS {
			w.boot()
		}
		r.completes("2")
		w.called("a b b")
	})
}

func TestDamagedDataPausesOnlyItsRun(t *testing.T) {
	for name, c := range map[string]struct {
		data    []byte
		message string
	}{
		"corrupt": {[]byte{1, 0xff}, "damaged"},
		"newer":   {[]byte{stored.Format + 1, 0xa0}, "needs a newer release"},
		"no blob": {nil, "is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			onBothBackEnds(t, func(t *testing.T, w *world) {
				r := w.launch(define(func(ctx *workflow.Context) (any, error) {
					must(workflow.Step(ctx, "large", func(context.Context) (string, error) { return noise(50_000), nil }))
					return nil, workflow.Sleep(ctx, "wait", time.Hour)
				}))
				sound, incarnation := w.start("main", ""), r.header().Incarnation
				if c.data == nil {
					check(t, w.blobs.DeletePrefix(t.Context(), "runs/"+incarnation+"/"))
				} else {
					item, err := w.table.Get(t.Context(), table.Key{Partition: "j#" + incarnation, Sort: "j00000001"})
					check(t, err)
					item.Data = c.data
					check(t, w.table.Write(t.Context(), table.Put(item, item.Version)))
				}
				r.pauses(run.ReasonUnreadableData, c.message)
				sound.completes("null")
				r.control(cancel).ends(run.Cancelled, "")
			})
		})
	}
}

func TestTheSweeperLeavesALiveLeaseAloneAndStillFindsItsEnd(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		w.tune = func(c *engine.Config) { c.Workers, c.Exclusive = 0, false }
		w.deploy(define(func(ctx *workflow.Context) (int, error) { return w.slowStep(ctx, "slow", time.Minute) }))
		w.engine().inject(failing(sendWakeUp, 100, false))
		r, first := w.start("main", ""), w.engine()
		queuedAt := r.header().SweepAt
		go func() { _ = first.invoke(wake.Hint{RunID: r.id}) }()
		equal(t, "the sweep after the claim", r.is(run.Running, "").SweepAt, queuedAt)

		time.Sleep(2 * engine.SweepGrace)
		equal(t, "runs woken", w.sweep().Woken, 0)
		h := r.header()
		equal(t, "the next sweep", h.SweepAt, h.Due)

		w.tune = nil
		w.crash()
		r.completes("2")
	})
}
