package trigger_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/trigger"
	"github.com/perdura/perdura/internal/trigger/webhook"
	"github.com/perdura/perdura/internal/wire"
	"github.com/perdura/perdura/sdk/client"
)

const (
	plainHook     = `{"type": "webhook"}`
	signingSecret = "a signing secret"
	formType      = "Content-Type: application/x-www-form-urlencoded"
)

func (w *world) storeSecret() {
	decode[any](w.call("PUT /v1/secrets/signing", `{"value": "`+signingSecret+`"}`))
}

func sign(text string) string {
	mac := hmac.New(sha256.New, []byte(signingSecret))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func (a answer) runID() string {
	a.world.Helper()
	return decode[wire.WebhookReceipt](a.is(http.StatusAccepted)).ID
}

func TestEveryKindOfBodyIsUsableAsVariables(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		w.Boot()
		w.goLive("hook", plainHook, echoSteps)
		url := w.hookURL("hook")
		for _, c := range [][3]string{
			{formType, "tag=a&tag=b&zip=01234", `{"tag":["a","b"],"zip":"01234"}`},
			{"Content-Type: application/json", `[9007199254740993, {"$var": "trigger"}]`, `[9007199254740993,{"$var":"trigger"}]`},
			{"Content-Type: text/plain", "plain text", `"plain text"`},
			{"Content-Type: application/json", "", "null"},
		} {
			w.Equal("the body", w.field(w.post(url, c[1], c[0]).runID(), "body"), c[2])
		}

		id := w.send(http.MethodPut, url+"/?page=2", "", "Authorization: Bearer hush", "Cookie: hush", "X-Shop: 7").runID()
		w.Equal("the rest", []string{w.field(id, "method"), w.field(id, "query"), w.field(id, "headers")},
			[]string{`"PUT"`, `{"page":"2"}`, `{"x-shop":"7"}`})
	})
}

func TestSignedBodiesRunAndChangedOnesAreListed(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		w.Boot()
		w.storeSecret()
		w.goLive("hook", `{"type": "webhook", "provider": "github", "secret": "signing"}`, echoSteps)
		url := w.hookURL("hook")
		for contentType, body := range map[string]string{
			"application/json":                `{"a": "\u00e9\/<\n"}`,
			"multipart/form-data; boundary=b": "--b\r\nContent-Disposition: form-data; name=a\r\n\r\n\xff\r\n--b--\r\n",
			"text/plain":                      "caf\xe9",
		} {
			headers := []string{"Content-Type: " + contentType, "X-Hub-Signature-256: sha256=" + sign(body)}
			w.output(w.post(url, body, headers...).runID())
			settle()
			w.post(url, strings.Replace(body, "a", "b", 1), headers...).is(http.StatusUnauthorized, "does not match")
			listed := w.deliveries("hook")
			w.Equal("the latest deliveries", []any{listed[0].Outcome, listed[0].Status, listed[1].Outcome},
				[]any{"refused", 401, "accepted"})
			settle()
		}
		w.post(url, "{}").is(http.StatusUnauthorized, "X-Hub-Signature-256 is missing")
		w.Equal("the runs", len(w.runs("hook")), 3)

		decode[any](w.call("DELETE /v1/secrets/signing?force=true", ""))
		w.post(url, "{}", "X-Hub-Signature-256: sha256="+sign("{}")).is(http.StatusServiceUnavailable, "not stored")
	})
}

func (w *world) fromSlack(url, body string, headers ...string) answer {
	now := fmt.Sprint(time.Now().Unix())
	return w.post(url, body, append(headers, "X-Slack-Request-Timestamp: "+now, "X-Slack-Signature: v0="+sign("v0:"+now+":"+body))...)
}

func TestSlackChallengesAndRedeliveries(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		w.Boot()
		w.storeSecret()
		const hook = `{"type": "webhook", "provider": "slack", "secret": "signing", "events": ["App_Mention"]}`
		w.draft("bot", hook, echoSteps)
		url := w.hookURL("bot")
		fromSlack := func(body string) answer { return w.fromSlack(url, body) }
		const challenge = `{"type": "url_verification", "challenge": "c-1"}`
		fromSlack(challenge).is(http.StatusOK, `{"challenge":"c-1"}`)
		w.goLive("bot", hook, echoSteps)
		fromSlack(challenge).is(http.StatusOK, `{"challenge":"c-1"}`)
		w.post(url, challenge).is(http.StatusUnauthorized)
		fromSlack(`{"event_id": "Ev2", "event": {"type": "message"}}`).is(http.StatusOK, `"filtered"`)
		w.Equal("the runs before an event", len(w.runs("bot")), 0)

		event := webhook.FindProvider(webhook.Slack).SampleBody
		first := fromSlack(event).runID()
		time.Sleep(time.Minute)
		w.Equal("the second answer's run", fromSlack(event).is(http.StatusAccepted, `"duplicate"`).runID(), first)
		w.Equal("the runs, and the event's type", []any{len(w.runs("bot")), w.field(first, "event")}, []any{1, `"app_mention"`})
	})
}

func TestSlackCommandsGetAnEmptyAnswerAndLoseTheirToken(t *testing.T) {
	inFakeTime(t, false, func(w *world) {
		w.Boot()
		w.storeSecret()
		w.goLive("bot", `{"type": "webhook", "provider": "slack", "secret": "signing"}`, echoSteps)
		for i, c := range [][2]string{
			{"token=hush&command=%2Fgo&trigger_id=1", `{"command":"/go","trigger_id":"1"}`},
			{`payload={"token":"hush","type":"view_submission"}`, `{"type":"view_submission"}`},
		} {
			w.Equal("the answer", w.fromSlack(w.hookURL("bot"), c[0], formType).is(http.StatusOK).Body, "")
			settle()
			w.Equal("the body", w.field(w.runs("bot")[i].ID, "body"), c[1])
		}
	})
}

func TestAProvidersSampleCanBeRunByHand(t *testing.T) {
	inFakeTime(t, false, func(w *world) {
		w.Boot()
		w.storeSecret()
		w.publish("hook", `{"type": "webhook", "provider": "hmac", "secret": "signing"}`, echoSteps)
		id := w.start("hook", string(decode[client.Webhook](w.call("GET /v1/workflows/hook/webhook", "")).Sample))
		w.Equal("the event and the body", []string{w.field(id, "event"), w.field(id, "body")},
			[]string{`"order.created"`, `{"id":1001,"total":49.5,"type":"order.created"}`})
	})
}

func TestAWebhookFollowsItsWorkflow(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		w.Boot()
		const hook = `{"type": "webhook", "when": {"left": {"$var": "trigger.body.total"}, "op": "gt", "right": 100}}`
		w.draft("hook", hook, echoSteps)
		url := w.hookURL("hook")
		if !strings.HasPrefix(url, baseURL+"/hooks/") {
			w.Fatalf("the URL is %q", url)
		}
		w.post(url, `{"total": 1}`).is(http.StatusConflict, "not Live")
		w.call("PUT /v1/workflows/hook/webhook/listening", `{"listening": true}`).is(http.StatusOK, "listening_until")
		w.post(url, `{"total": 2}`, "Cookie: hush").is(http.StatusConflict, "kept as its sample")
		w.call("GET /v1/workflows/hook/deliveries", "").is(http.StatusOK, `"outcome":"sampled"`)
		w.post(url, `{"total": 3}`).is(http.StatusConflict)
		state := decode[client.Webhook](w.call("GET /v1/workflows/hook/webhook", ""))
		w.Equal("the sample, and whether it still listens", []any{string(state.Sample), state.ListeningUntil != nil},
			[]any{`{"method":"POST","headers":{"content-type":"application/json"},"query":{},"body":{"total":2}}`, false})

		w.goLive("hook", hook, echoSteps)
		w.goLive("other", plainHook, echoSteps)
		w.draft("hook", plainHook, echoSteps)
		w.post(url, `{"total": 100}`).is(http.StatusOK, "condition")
		w.post(url, `"no object"`).is(http.StatusOK, "condition")
		id := w.post(url, `{"total": "100.01"}`, "Idempotency-Key: k").runID()
		if w.post(w.hookURL("other"), "", "Idempotency-Key: k").runID() == id {
			w.Error("two workflows share a delivery's run")
		}

		rotated := decode[client.Webhook](w.call("POST /v1/workflows/hook/webhook/rotate", "")).URL
		w.post(url, `{"total": 101}`).is(http.StatusNotFound)
		w.Equal("a redelivery to the new URL", w.post(rotated, `{"total": 101}`, "Idempotency-Key: k").runID(), id)
		w.setLive("hook", false)
		w.post(rotated, `{"total": 101}`).is(http.StatusConflict, "not Live")
		decode[any](w.call("PUT /v1/workflows/hook/archived", `{"archived": true}`))
		w.post(rotated, `{"total": 101}`).is(http.StatusNotFound, "archived")
		w.Equal("the runs", len(w.runs("hook")), 1)
	})
}

// endless counts what is read of a body that never ends.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestBadRequestsAreRefusedInBoundedSpace(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		p := w.Boot()
		w.goLive("hook", plainHook, echoSteps)
		url := w.hookURL("hook")
		w.post(url, `{"a":`).is(http.StatusBadRequest, "not valid JSON")
		w.post(url, strings.Repeat("[", 1<<20)).is(http.StatusBadRequest, "nests")
		w.post(url, "\x1f\x8b", "Content-Encoding: gzip").is(http.StatusUnsupportedMediaType)
		w.post(url, strings.Repeat(" ", webhook.MaxBodyBytes+1)).is(http.StatusRequestEntityTooLarge)
		w.send(http.MethodGet, url, "").is(http.StatusMethodNotAllowed)
		w.post(url[:len(url)-1]+"0", "{}").is(http.StatusNotFound)
		w.post(baseURL+"/hooks/%00", "{}").is(http.StatusNotFound)

		body, recorder := &endless{}, httptest.NewRecorder()
		p.Triggers.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, strings.TrimPrefix(url, baseURL), io.NopCloser(body)))
		w.Equal("an endless body's status, and what was read", []int{recorder.Code, body.read}, []int{413, webhook.MaxBodyBytes + 1})

		before := p.Writes.Load()
		for range 60 {
			w.post(url, "{").is(http.StatusBadRequest)
		}
		w.Equal("the writes for a flood", p.Writes.Load()-before, int64(18))
		time.Sleep(time.Minute)
		w.post(url, "{")
		w.Equal("the deliveries that went unlisted", w.deliveries("hook")[0].Unlisted, 42)
		for range 30 {
			time.Sleep(time.Minute)
			w.post(url, "{")
		}
		w.Equal("the deliveries and runs", []int{len(w.deliveries("hook")), len(w.runs("hook"))}, []int{trigger.MaxDeliveries, 0})
	})
}

func TestADeliveryThatCannotBeStoredIsNotAcknowledged(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		p := w.Boot()
		w.goLive("hook", plainHook, echoSteps)
		url := w.hookURL("hook")
		p.Dead.Store(true)
		w.post(url, "1", "Idempotency-Key: k").is(http.StatusServiceUnavailable, "send it again")
		w.Boot()
		w.Equal("the redelivered body", w.field(w.post(url, "1", "Idempotency-Key: k").runID(), "body"), "1")
	})
}

func TestTheRateLimitIsSharedByProcesses(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		w.Boot()
		w.goLive("hook", `{"type": "webhook", "rate_limit": 3}`, echoSteps)
		url := w.hookURL("hook")
		time.Sleep(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)))
		for range 3 {
			w.Boot()
			w.post(url, "").is(http.StatusAccepted)
		}
		w.Boot()
		wait := 60 - time.Now().Second()
		w.Equal("Retry-After", w.post(url, "").is(http.StatusTooManyRequests, "limit of 3").Header.Get("Retry-After"), fmt.Sprint(wait))
		time.Sleep(time.Duration(wait) * time.Second)
		w.post(url, "").is(http.StatusAccepted)
	})
}

func TestAFilterTagsAndAKeyReadFromALargeBody(t *testing.T) {
	t.Parallel()
	inFakeTime(t, false, func(w *world) {
		w.Boot()
		const hook = `{"type": "webhook", "when": {"left": {"$var": "trigger.body.items.1999.kind"}, "op": "eq", "right": "order"}}`
		w.goLive("hook", hook, `"tags": {"customer": {"$var": "trigger.body.customer.name"}},
			"control": {"key": {"$var": "trigger.body.customer"}, "debounce": {"quiet": "2s"}},
			"steps": [{"id": "last", "type": "set", "value": {"$var": "trigger.body.items.1999"}}], "output": {"$var": "last.value"}`)
		post := func(customer, last string) answer {
			items := strings.Repeat(`{"kind": "note"}, `, 1999) + last
			return w.post(w.hookURL("hook"), fmt.Sprintf(`{"items": [%s], "customer": %s}`, items, customer))
		}
		notes := strings.Repeat("x", exactjson.PackAbove)
		ada, adaReordered := `{"name": "Ada", "notes": "`+notes+`"}`, `{"notes": "`+notes+`", "name": "Ada"}`

		post(ada, `{"kind": "note"}`).is(http.StatusOK, "condition")
		first := post(ada, `{"kind": "order", "total": 1}`).runID()
		post(adaReordered, `{"kind": "order", "total": 2}`).runID()

		w.Equal("the output", w.output(first), `{"kind":"order","total":2}`)
		runs := w.runs("hook")
		w.Equal("the runs, and their tags", []any{len(runs), runs[0].Tags}, []any{1, run.Tags{"customer": "Ada"}})
	})
}
