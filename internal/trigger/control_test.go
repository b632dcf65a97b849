package trigger_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/wire"
	"github.com/perdura/perdura/sdk/client"
	declare "github.com/perdura/perdura/sdk/trigger"
	"github.com/perdura/perdura/sdk/workflow"
)

func TestAFlowBatchesTheStartsOfAKeyWhateverMadeThem(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		w.Boot()
		w.goLive("digest", plainHook, `"control": {
			"key": {"$var": "trigger.body.team"}, "priority": {"$var": "trigger.body.level", "default": "low"},
			"batch": {"size": 4, "wait": "1h"}}, `+echoSteps)
		w.publish("starter", `{"type": "api"}`,
			`"steps": [{"id": "child", "type": "start", "workflow": "digest", "input": {"team": "a", "n": 3}}], "output": {"$var": "child.id"}`)

		deliver := func(id, body string) wire.WebhookReceipt {
			return decode[wire.WebhookReceipt](w.post(w.hookURL("digest"), body, "Idempotency-Key: "+id))
		}
		id := deliver("1", `{"team": "a", "n": 1}`).ID
		second, repeat := deliver("2", `{"team": "a", "n": 2}`), deliver("2", `{"team": "a", "n": 2}`)
		w.Equal("the receipts", []string{second.ID, second.Outcome, repeat.ID, repeat.Outcome}, []string{id, "accepted", id, "duplicate"})
		deliver("3", `{"team": "b"}`)
		w.post(w.hookURL("digest"), `{}`).is(http.StatusBadRequest, "control.key")
		w.Equal("what a start step learns", w.output(w.start("starter", "null")), `"`+id+`"`)
		w.call("GET /v1/runs/"+id, "").is(http.StatusOK, `"code":"batch"`, `"merged_starts":2`, `"priority":"low"`, `"wakes_at"`)

		w.call("POST /v1/workflows/digest/runs?wait=20s", `{"id": "mine", "input": {"team": "a", "n": 4}, "priority": "high"}`).
			is(http.StatusOK, `"id":"`+id+`"`, `"status":"completed"`, `"priority":"high"`)
		w.Equal("the batch", w.field("mine", "batch"), `[{"n":1,"team":"a"},{"n":2,"team":"a"},{"n":3,"team":"a"},{"n":4,"team":"a"}]`)
		w.Equal("the runs", len(w.runs("digest")), 2)
	})
}

func TestAnInputThatNestsTooDeepForItsBatchIsRefusedAlone(t *testing.T) {
	inFakeTime(t, false, func(w *world) {
		w.Boot()
		w.publish("digest", plainHook, `"control": {"batch": {"size": 2, "wait": "1h"}}, `+echoSteps)
		const depth = 9999
		deep := strings.Repeat("[", depth) + strings.Repeat("]", depth)

		id := w.start("digest", `{"n": 1}`)
		w.call("POST /v1/workflows/digest/runs", `{"input": `+deep+`}`).is(http.StatusBadRequest, "nests too deep")
		w.start("digest", `{"n": 3}`)
		w.Equal("the batch", w.field(id, "batch"), `[{"n":1},{"n":3}]`)
	})
}

func TestDebouncedEventsNameTheRunThatTookThem(t *testing.T) {
	inFakeTime(t, false, func(w *world) {
		w.Boot()
		w.goLive("index", `{"type": "event", "event": "changed"}`, `"control": {"debounce": {"quiet": "2s"}}, `+echoSteps)
		var named []string
		for n := range 3 {
			named = append(named, decode[client.Raised](w.call("POST /v1/events/changed", fmt.Sprint(n))).Runs[0].ID)
		}
		w.Equal("the runs that were named", named, []string{named[0], named[0], named[0]})
		w.Equal("the payload", w.field(named[0], "payload"), "2")
	})
}

func TestTheAPIDelaysAStart(t *testing.T) {
	inFakeTime(t, false, func(w *world) {
		w.Boot()
		w.publish("later", `{"type": "api"}`, echoSteps)
		at := time.Now().UTC().Add(time.Hour).Format(time.RFC3339)
		w.call("POST /v1/workflows/later/runs", `{"id": "r", "start_at": "`+at+`"}`).
			is(http.StatusCreated, `"status":"queued"`, `"code":"delayed"`, `"wakes_at":"`+at)
		w.call("GET /v1/counts?reason=delayed", "").is(http.StatusOK, `"total":1`)
		w.call("POST /v1/workflows/later/runs", `{"priority": "urgent"}`).is(http.StatusBadRequest, "high")
		time.Sleep(time.Hour)
		w.output("r")
	})
}

func TestAFlowsControlIsChecked(t *testing.T) {
	inFakeTime(t, false, func(w *world) {
		w.Boot()
		for control, field := range map[string]string{
			`{"key": {"$var": "trigger.batch"}, "batch": {"wait": "1s"}}`: "/control/key",
			`{"key": {"$var": "seen.value"}}`:                             "/control/key",
			`{"priority": "urgent"}`:                                      "/control/priority",
			`{"on_newer": "skip", "concurrency": 2}`:                      "/control/concurrency",
			`{"debounce": {"quiet": "soon"}}`:                             "/control/debounce/quiet",
			`{"debounce": {"quiet": "2m", "max": "1m"}}`:                  "/control/debounce/max",
			`{"batch": {"size": 10}}`:                                     "/control/batch/wait",
			`{"throttle": {"runs": 5}}`:                                   "/control/throttle/per",
		} {
			w.draft("f", `{"type": "api"}`, `"control": `+control+`, `+echoSteps)
			w.Contains(w.call("POST /v1/workflows/f/publish", "").Body, `"pointer":"`+field+`"`)
		}
	})
}

// stuck returns a workflow whose step pauses the run at each attempt.
func stuck(name string, options workflow.Options) workflow.Definition {
	return workflow.Define(name, func(ctx *workflow.Context, _ any) (any, error) {
		return workflow.Step(ctx, "ship", func(context.Context) (any, error) { return nil, workflow.Pause(errors.New("no stock")) })
	}, options)
}

var onPause = workflow.Options{Trigger: declare.Event{Type: declare.RunPaused}}

var pauseAlert = workflow.Define("alert", func(_ *workflow.Context, pause declare.Pause) (string, error) {
	return pause.Workflow + " " + pause.Reason.Code, nil
}, onPause)

func (w *world) pauseAlerts() (alerts []string) {
	settle()
	for _, h := range w.runs("alert") {
		alerts = append(alerts, w.output(h.ID))
	}
	return alerts
}

func TestEachPauseIsAnEvent(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		w.Boot(stuck("order", workflow.Options{}), pauseAlert)
		w.setLive("alert", true)
		id := w.start("order", "null")
		settle()
		decode[any](w.call("POST /v1/runs/"+id+"/resume", ""))
		settle()
		decode[any](w.call("POST /v1/workflows/order/runs", `{"id": "later", "start_at": "2000-06-01T00:00:00Z"}`))
		decode[any](w.call("POST /v1/runs/later/pause", ""))
		w.Equal("the alerts", w.pauseAlerts(), []string{`"order step_paused"`, `"order step_paused"`, `"order requested"`})
	})
}

func TestListenersThatPauseMakeNoLoop(t *testing.T) {
	inFakeTime(t, false, func(w *world) {
		w.Boot(stuck("order", workflow.Options{}), stuck("a", onPause), stuck("b", onPause))
		w.setLive("a", true)
		w.setLive("b", true)
		w.start("order", "null")
		settle()
		w.Equal("the listeners' runs", []int{len(w.runs("a")), len(w.runs("b"))}, []int{2, 2})
	})
}

func TestALoopGuardsPauseAlertsOnce(t *testing.T) {
	inFakeTime(t, false, func(w *world) {
		w.Boot(pauseAlert)
		w.setLive("alert", true)
		w.goLive("echo", `{"type": "signal", "name": "ping"}`,
			`"control": {"debounce": {"quiet": "1s"}}, "steps": [{"id": "again", "type": "signal", "name": "ping"}]`)
		decode[any](w.call("POST /v1/signals/ping", ""))
		time.Sleep(time.Minute)
		w.Equal("the alerts", w.pauseAlerts(), []string{`"echo loop_guard"`})
		w.Equal("the runs of the loop", len(w.runs("echo")), run.MaxChainDepth+2)
	})
}

func TestABatchHidesTheCredentialsOfEachStart(t *testing.T) {
	inFakeTime(t, false, func(w *world) {
		w.Boot()
		w.publish("f", `{"type": "api"}`, `"control": {"batch": {"size": 2, "wait": "1h"}}, `+echoSteps)
		id := w.start("f", `{"password": "first-password"}`)
		w.start("f", `{"password": "second-password"}`)
		if shown := w.output(id) + w.call("GET /v1/runs/"+id+"/input", "").Body; strings.Contains(shown, "-password") {
			w.Errorf("the run shows %s", shown)
		}
		h := w.runs("f")[0]
		input, err := w.Process().Engine.Reveal(w.Context(), nil, h, h.Input)
		w.Check(err)
		w.Equal("the true input", string(input), `[{"password":"first-password"},{"password":"second-password"}]`)
	})
}
