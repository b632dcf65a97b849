package ai_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perdura/perdura/internal/testkit/standin"
	"github.com/perdura/perdura/sdk/ai"
	"github.com/perdura/perdura/sdk/workflow"
	"github.com/perdura/perdura/sdk/workflowtest"
)

const key = "sk-very-secret"

func serve(t *testing.T, handler http.Handler) ai.Provider {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return ai.Provider{BaseURL: server.URL + "/v1", Key: func(context.Context) (string, error) { return key, nil }}
}

// answering serves one body to every request, and keeps the last request's.
func answering(t *testing.T, status int, body string) (provider ai.Provider, request map[string]any) {
	request = map[string]any{}
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})), request
}

func start[Out any](t *testing.T, fn func(*workflow.Context) (Out, error)) (*workflowtest.Env, *workflowtest.Run[Out]) {
	definition := workflow.Define("test", func(ctx *workflow.Context, _ any) (Out, error) { return fn(ctx) })
	env := workflowtest.New(workflowtest.Options{CrashAfterEveryStep: true}, definition)
	t.Cleanup(env.Close)
	return env, workflowtest.Start(env, definition, nil)
}

func startEmbedding(t *testing.T, provider ai.Provider) (*workflowtest.Env, *workflowtest.Run[ai.Embeddings]) {
	return start(t, func(ctx *workflow.Context) (ai.Embeddings, error) {
		return ai.Embed(ctx, "embed", provider, ai.EmbedRequest{Model: "m", Dimension: 2, Texts: []string{"one", "two words"}})
	})
}

func wantState(t *testing.T, err error, status, message string) {
	t.Helper()
	state, _ := errors.AsType[*workflowtest.State](err)
	if state == nil || state.Status != status || !strings.Contains(state.Message, message) || strings.Contains(state.Message, key) {
		t.Errorf("got %v, want %s with %q and without the key", err, status, message)
	}
}

func TestEmbed(t *testing.T) {
	var provider standin.Provider
	_, run := startEmbedding(t, serve(t, &provider))
	got, err := run.Result()
	want := ai.Embeddings{
		Vectors: []ai.Vector{standin.Embed("one", 2), standin.Embed("two words", 2)},
		Model:   standin.Model,
		Usage:   ai.Usage{InputTokens: 3},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, difference:\n%s", err, diff)
	}
	if calls := provider.Calls(); len(calls) != 1 || calls[0].Authorization != "Bearer "+key {
		t.Errorf("the provider saw %+v", calls)
	}
}

func TestTransientErrorsWaitDurably(t *testing.T) {
	const normalMin, normalMax = 10 * time.Second, 13 * time.Second
	inMillis := standin.RateLimit("60")
	inMillis.Header.Set("Retry-After-Ms", "1500")
	inAnHour := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	insisting := standin.Refusal{Status: 400, Header: http.Header{"X-Should-Retry": {"true"}}}

	for name, test := range map[string]struct {
		action      standin.Action
		least, most time.Duration
	}{
		"seconds":        {standin.RateLimit("90"), 90 * time.Second, 90 * time.Second},
		"a fraction":     {standin.RateLimit("2.5"), 2500 * time.Millisecond, 2500 * time.Millisecond},
		"milliseconds":   {inMillis, 1500 * time.Millisecond, 1500 * time.Millisecond},
		"a date":         {standin.RateLimit(inAnHour), 50 * time.Minute, time.Hour},
		"a year":         {standin.RateLimit("31536000"), ai.MaxRetryAfter, ai.MaxRetryAfter},
		"a far date":     {standin.RateLimit("Fri, 31 Dec 9999 23:59:59 GMT"), ai.MaxRetryAfter, ai.MaxRetryAfter},
		"a past date":    {standin.RateLimit("Mon, 01 Jan 2001 00:00:00 GMT"), normalMin, normalMax},
		"rubbish":        {standin.RateLimit("soon"), normalMin, normalMax},
		"not a number":   {standin.RateLimit("NaN"), normalMin, normalMax},
		"negative":       {standin.RateLimit("-5"), normalMin, normalMax},
		"overload":       {standin.Refusal{Status: 529}, normalMin, normalMax},
		"told to retry":  {insisting, normalMin, normalMax},
		"a dropped call": {standin.Drop{}, time.Second, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			var provider standin.Provider
			provider.At(1, test.action)
			env, run := startEmbedding(t, serve(t, &provider))
			began := env.Now()
			if _, err := run.Result(); err != nil {
				t.Fatal(err)
			}
			if waited := env.Now().Sub(began); waited < test.least || waited > test.most {
				t.Errorf("waited %v, want %v to %v", waited, test.least, test.most)
			}
			calls := provider.Calls()
			if len(calls) != 2 || calls[0].IdempotencyKey == "" || calls[0].IdempotencyKey != calls[1].IdempotencyKey {
				t.Errorf("want two calls with one idempotency key, got %+v", calls)
			}
		})
	}
}

func TestRetryAfterIsNotMultiplied(t *testing.T) {
	var provider standin.Provider
	for call := 1; call <= 7; call++ {
		provider.At(call, standin.RateLimit("30"))
	}
	env, run := startEmbedding(t, serve(t, &provider))
	began := env.Now()
	if _, err := run.Result(); err != nil || env.Now().Sub(began) != 7*30*time.Second {
		t.Errorf("got %v after %v", err, env.Now().Sub(began))
	}
}

func TestAnAtMostOnceCallMakesOneRequest(t *testing.T) {
	for name, test := range map[string]struct {
		action         standin.Action
		status, reason string
	}{
		"a rate limit":   {standin.RateLimit("1"), "failed", ""},
		"a redirect":     {standin.Refusal{Status: 307, Header: http.Header{"Location": {"/v2/chat/completions"}}}, "failed", ""},
		"a server error": {standin.Refusal{Status: 502, Header: http.Header{"Retry-After": {"1"}}}, "paused", "outcome_unknown"},
		"a dropped call": {standin.Drop{}, "paused", "outcome_unknown"},
	} {
		var standIn standin.Provider
		standIn.At(1, test.action)
		provider, request := serve(t, &standIn), question
		request.Fallback = &ai.Fallback{Model: "other"}
		_, run := start(t, func(ctx *workflow.Context) (ai.Reply, error) {
			return ai.Chat(ctx, "ask", provider, request, workflow.StepOptions{Once: true})
		})
		_, err := run.Result()
		if state := run.State(); state.Status != test.status || state.Reason != test.reason || len(standIn.Calls()) != 1 {
			t.Errorf("%s: got %v after %d calls", name, err, len(standIn.Calls()))
		}
	}
}

func TestAnEmptyBalancePausesUntilResumed(t *testing.T) {
	for _, refusal := range []standin.Refusal{
		{Status: 429, Type: "insufficient_quota", Header: http.Header{"Retry-After": {"1"}}},
		{Status: 429, Code: "project_spend_limit_exceeded"},
		{Status: 402},
	} {
		var provider standin.Provider
		refusal.Message = "no credit for " + key
		provider.At(1, refusal)
		_, run := startEmbedding(t, serve(t, &provider))
		_, err := run.Result()
		wantState(t, err, "paused", "no credit")
		if calls := len(provider.Calls()); calls != 1 {
			t.Errorf("%d calls before the pause", calls)
		}
		resumeErr := run.Resume()
		if _, err := run.Result(); err != nil || resumeErr != nil {
			t.Errorf("resume: %v, then %v", resumeErr, err)
		}
	}
}

func TestFinalErrorsTakeOneAttempt(t *testing.T) {
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{401, `{"error":{"message":"Incorrect key: ` + key + `","code":"invalid_api_key"}}`, "401: Incorrect key: [key]"},
		{400, `{"object":"error","message":"too long","code":400}`, "400: too long"},
		{404, `{"error":"model not found"}`, "model not found"},
		{403, "<html>" + strings.Repeat("x", 490) + key, "403: <html>"},
		{403, "", "403: Forbidden"},
		{200, "<html>", "not in OpenAI's format"},
		{200, `{"other":` + strings.Repeat("[", 20<<20), "not in OpenAI's format"},
		{200, `{"model":` + strings.Repeat("[", 60_000), "not in OpenAI's format"},
		{200, `{"data":[{"embedding":"AACAPwAAgD8A"},{"index":1,"embedding":[1,2]}]}`, "not in OpenAI's format"},
		{200, `{"data":[{"embedding":"AADAfwAAgD8="},{"index":1,"embedding":[1,2]}]}`, "zero or not finite"},
		{200, `{"data":[{"embedding":"AACAfwAAgD8="},{"index":1,"embedding":[1,2]}]}`, "zero or not finite"},
		{200, `{"data":[{"embedding":[null,2]},{"index":1,"embedding":[1,2]}]}`, "not in OpenAI's format"},
		{200, `{"data":[]}`, "0 vectors for 2 texts"},
		{200, `{"data":[{"embedding":[1,2]},{"embedding":[1,2]}]}`, "not numbered"},
		{200, `{"data":[{"embedding":[1,2,3]},{"index":1,"embedding":[1,2,3]}]}`, "3 dimensions, not 2"},
		{200, `{"data":[{"embedding":[0,0]},{"index":1,"embedding":[1,2]}]}`, "zero or not finite"},
	} {
		provider, _ := answering(t, test.status, test.body)
		env, run := startEmbedding(t, provider)
		_, err := run.Result()
		wantState(t, err, "failed", test.want)
		if len(env.Calls()) != 1 || strings.Contains(err.Error(), key[:4]) {
			t.Errorf("%s: attempts %v, error %v", test.want, env.Calls(), err)
		}
	}
}

func TestVectorsAreReadInAnyOrderAndEncoding(t *testing.T) {
	for _, field := range []string{"just a field", strings.Repeat("[{", 10_000)} {
		provider, _ := answering(t, 201, `{
			"error": "`+field+`",
			"data": [{"index": 1, "embedding": [3, 4]}, {"index": 0, "embedding": "AACAPwAAgD\/="}]
		}`)
		_, run := startEmbedding(t, provider)
		got, err := run.Result()
		if diff := cmp.Diff([]ai.Vector{{1, 1}, {3, 4}}, got.Vectors); err != nil || diff != "" {
			t.Errorf("error %v, difference:\n%s", err, diff)
		}
	}
}

func TestAModelOfFixedLengthIsAskedWithoutDimensions(t *testing.T) {
	provider := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"dimensions"`) {
			http.Error(w, `{"message":"dimensions is currently not supported"}`, http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, `{"data":[{"embedding":[1,2]},{"index":1,"embedding":[3,4]}]}`)
	}))
	_, run := startEmbedding(t, provider)
	if got, err := run.Result(); err != nil || len(got.Vectors) != 2 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestSettingsAreCheckedWithoutARequest(t *testing.T) {
	for _, baseURL := range []string{"", "https://api.openai.com/v1/"} {
		if err := (ai.Provider{BaseURL: baseURL}).Check(); !errors.Is(err, ai.ErrNotConfigured) {
			t.Errorf("%q without a key: got %v", baseURL, err)
		}
	}
	_, run := startEmbedding(t, ai.Provider{BaseURL: "localhost:11434"})
	_, err := run.Result()
	wantState(t, err, "failed", "OPENAI_BASE_URL")
}

func TestCredentialsInTheAddressAreSentButNotRecorded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if user, _, _ := r.BasicAuth(); user != key {
			t.Errorf("the provider saw the user %q", user)
		}
		panic(http.ErrAbortHandler)
	}))
	defer server.Close()
	provider := ai.Provider{BaseURL: strings.Replace(server.URL, "//", "//"+key+":password@", 1)}
	if provider.Address() != server.URL {
		t.Errorf("the address is %q", provider.Address())
	}
	_, run := startEmbedding(t, provider)
	_, err := run.Result()
	wantState(t, err, "failed", "no answer")
}

func TestAnEndpointWithoutAKeyIsSentNone(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "meant for another provider")
	var provider standin.Provider
	_, run := startEmbedding(t, ai.Provider{BaseURL: serve(t, &provider).BaseURL})
	if _, err := run.Result(); err != nil || provider.Calls()[0].Authorization != "" {
		t.Errorf("got %v, and the provider saw %+v", err, provider.Calls())
	}
}

func TestChatSendsTheRequestAndReportsARefusal(t *testing.T) {
	provider, request := answering(t, 200, `{
		"model": "m-1",
		"usage": {"prompt_tokens": 7, "completion_tokens": 2},
		"choices": [{"finish_reason": "stop", "message": {"content": null, "refusal": "No."}}]
	}`)
	_, run := start(t, func(ctx *workflow.Context) (ai.Reply, error) {
		messages := []ai.Message{{Role: ai.System, Content: "s"}, {Role: ai.Assistant, Content: "a"}, {Role: ai.User, Content: "u"}}
		return ai.Chat(ctx, "chat", provider, ai.ChatRequest{Model: "m", Messages: messages, MaxTokens: 9, Temperature: new(0.0)})
	})
	got, err := run.Result()
	want := ai.Reply{Text: "No.", FinishReason: "refusal", Model: "m-1", Usage: ai.Usage{InputTokens: 7, OutputTokens: 2}}
	if err != nil || !cmp.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	const wantSent = `{"max_tokens":9,"messages":[{"content":"s","role":"system"},{"content":"a","role":"assistant"},` +
		`{"content":"u","role":"user"}],"model":"m","temperature":0}`
	if sent, _ := json.Marshal(request); string(sent) != wantSent {
		t.Errorf("sent %s", sent)
	}
}

func TestARedoRepeatsOnlyCallsWhoseRequestChanged(t *testing.T) {
	var standIn standin.Provider
	provider, topic := serve(t, &standIn), "cats"
	_, run := start(t, func(ctx *workflow.Context) (any, error) {
		picked, err := workflow.Step(ctx, "pick", func(context.Context) (string, error) { return topic, nil })
		for _, prompt := range []string{picked, "fixed"} {
			request := ai.ChatRequest{Model: "m", Messages: []ai.Message{{Role: ai.User, Content: prompt}}}
			_, chatErr := ai.Chat(ctx, "chat", provider, request)
			err = errors.Join(err, chatErr)
		}
		return nil, err
	})
	_, firstErr := run.Result()

	topic = "dogs"
	provider.Key = func(context.Context) (string, error) { return "a rotated key", nil }
	redoErr := run.Redo("pick")
	_, err := run.Result()
	if err := errors.Join(firstErr, redoErr, err); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]int{"cats": 1, "dogs": 1, "fixed": 1}, standIn.Billed()); diff != "" {
		t.Error(diff)
	}
}

func TestACallDroppedOnAReusedConnectionIsNotResentUnseen(t *testing.T) {
	var standIn standin.Provider
	standIn.At(2, standin.Drop{})
	provider := serve(t, &standIn)
	_, run := start(t, func(ctx *workflow.Context) (ai.Reply, error) {
		if _, err := ai.Chat(ctx, "open", provider, question); err != nil {
			return ai.Reply{}, err
		}
		return ai.Chat(ctx, "reuse", provider, question, workflow.StepOptions{Once: true})
	})
	_, err := run.Result()
	wantState(t, err, "paused", "may have had its effect")
	if calls := standIn.Calls(); len(calls) != 2 {
		t.Errorf("the provider saw %d calls", len(calls))
	}
}
