package bedrock_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/google/go-cmp/cmp"

	"github.com/perdura/perdura/internal/testkit/standin"
	"github.com/perdura/perdura/sdk/ai"
	"github.com/perdura/perdura/sdk/ai/bedrock"
	"github.com/perdura/perdura/sdk/workflow"
	"github.com/perdura/perdura/sdk/workflowtest"
)

// endpoint is the stand-in, which also keeps the path and body of the last request.
type endpoint struct {
	standin.Provider
	// mu orders the request after a dropped one, which comes on another connection.
	mu   sync.Mutex
	last string
	// took is how long the last run waited.
	took time.Duration
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	e.mu.Lock()
	e.last = r.URL.Path + " " + string(body)
	e.mu.Unlock()
	r.Body = io.NopCloser(bytes.NewReader(body))
	e.Provider.ServeHTTP(w, r)
}

func run[Out any](t *testing.T, e *endpoint, fn func(*workflow.Context, ai.Provider) (Out, error)) (Out, error) {
	server := httptest.NewServer(e)
	defer server.Close()
	provider := bedrock.New(aws.Config{
		Region: "eu-west-1", BaseEndpoint: &server.URL, RetryMaxAttempts: 5,
		Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", ""),
	})
	definition := workflow.Define("test", func(ctx *workflow.Context, _ any) (Out, error) { return fn(ctx, provider) })
	env := workflowtest.New(workflowtest.Options{}, definition)
	defer env.Close()
	began := env.Now()
	out, err := workflowtest.Start(env, definition, nil).Result()
	e.took = env.Now().Sub(began)
	if len(e.Calls()) > len(env.Calls()) {
		t.Errorf("%d requests in %d attempts", len(e.Calls()), len(env.Calls()))
	}
	return out, err
}

var conversation = ai.ChatRequest{Model: "eu.amazon.nova-lite-v1:0", Messages: []ai.Message{
	{Role: ai.System, Content: "be brief"}, {Role: ai.User, Content: "one"}, {Role: ai.User, Content: "two"},
}}

func chat(ctx *workflow.Context, provider ai.Provider) (ai.Reply, error) {
	return ai.Chat(ctx, "chat", provider, conversation)
}

func TestChatAlwaysBoundsItsReply(t *testing.T) {
	var e endpoint
	got, err := run(t, &e, chat)
	want := ai.Reply{
		Text:         "[stand-in] two",
		FinishReason: "stop",
		Model:        conversation.Model,
		Usage:        ai.Usage{InputTokens: 4, OutputTokens: 3},
	}
	if err != nil || !cmp.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if !strings.HasPrefix(e.last, "/model/eu.amazon.nova-lite-v1:0/converse ") || !strings.Contains(e.last, `"maxTokens":4096`) {
		t.Errorf("sent %s", e.last)
	}
}

func TestAReplyCutAtTheDefaultBoundFails(t *testing.T) {
	var e endpoint
	e.At(1, standin.Say{Text: "half an", FinishReason: "max_tokens"})
	if _, err := run(t, &e, chat); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("got %v", err)
	}
}

func TestEffortIsSentInTheFormOfTheModelsFamily(t *testing.T) {
	for model, want := range map[string]string{
		"eu.anthropic.claude-opus-4-6-v1": `"outputConfig":{"effort":"low"}`,
		"us.amazon.nova-2-lite-v1:0":      `"maxReasoningEffort":"low"`,
		"openai.gpt-oss-20b-1:0":          `"additionalModelRequestFields":{"reasoning_effort":"low"}`,
	} {
		var e endpoint
		request := conversation
		request.Model, request.ReasoningEffort = model, ai.EffortLow
		_, err := run(t, &e, func(ctx *workflow.Context, provider ai.Provider) (ai.Reply, error) {
			return ai.Chat(ctx, "chat", provider, request)
		})
		if err != nil || !strings.Contains(e.last, want) {
			t.Errorf("%s: got %v after sending %s", model, err, e.last)
		}
	}
}

func TestATypedReply(t *testing.T) {
	type verdict struct {
		Spam bool `json:"spam"`
	}
	var e endpoint
	e.At(1, standin.Say{Text: "```json\n{\"spam\": true}\n```"})
	got, err := run(t, &e, func(ctx *workflow.Context, provider ai.Provider) (ai.Typed[verdict], error) {
		return ai.ChatAs[verdict](ctx, "judge", provider, conversation)
	})
	if err != nil || !got.Value.Spam || !strings.Contains(e.Calls()[0].Texts[1], `"spam":{"type":"boolean"}`) {
		t.Errorf("got %+v, %v after sending %s", got, err, e.last)
	}
}

func TestErrorsAreSortedByType(t *testing.T) {
	for errorType, test := range map[string]struct {
		status  int
		retried bool
	}{
		"ThrottlingException":         {429, true},
		"ModelNotReadyException":      {429, true},
		"ServiceUnavailableException": {503, true},
		"InternalServerException":     {500, true},
		"ModelTimeoutException":       {408, true},
		"SomethingNew":                {502, true},
		"ValidationException":         {400, false},
		"AccessDeniedException":       {403, false},
		"ResourceNotFoundException":   {404, false},
	} {
		var e endpoint
		e.At(1, standin.BedrockError(test.status, errorType))
		_, err := run(t, &e, chat)
		retried := err == nil && e.took >= 10*time.Second
		refused := err != nil && strings.Contains(err.Error(), errorType)
		if retried != test.retried || refused == test.retried {
			t.Errorf("%s: got %v after %v", errorType, err, e.took)
		}
	}

	var e endpoint
	e.At(1, standin.Drop{})
	if _, err := run(t, &e, chat); err != nil || e.took < time.Second || e.took > 2*time.Second {
		t.Errorf("a dropped call: got %v after %v", err, e.took)
	}
}

func TestEmbeddings(t *testing.T) {
	for _, test := range []struct {
		request    ai.EmbedRequest
		sent, fail string
	}{
		{request: ai.EmbedRequest{Model: "amazon.titan-embed-text-v2:0", Dimension: 256, Texts: []string{"two words"}},
			sent: `{"dimensions":256,"inputText":"two words"}`},
		{request: ai.EmbedRequest{Model: "cohere.embed-english-v3", Dimension: 1024, Texts: []string{"two", "words"}},
			sent: `{"embedding_types":["float"],"input_type":"search_document","texts":["two","words"]}`},
		{request: ai.EmbedRequest{Model: "eu.cohere.embed-v4:0", Dimension: 512, Query: true, Texts: []string{"two words"}},
			sent: `{"embedding_types":["float"],"input_type":"search_query","output_dimension":512,"texts":["two words"]}`},
		{request: ai.EmbedRequest{Model: "amazon.titan-embed-text-v2:0", Texts: []string{"a", "b"}}, fail: "use several steps"},
		{request: ai.EmbedRequest{Model: "text-embedding-3-small", Texts: []string{"a"}}, fail: "not an embedding model of Bedrock's"},
	} {
		var e endpoint
		got, err := run(t, &e, func(ctx *workflow.Context, provider ai.Provider) (ai.Embeddings, error) {
			return ai.Embed(ctx, "embed", provider, test.request)
		})
		if test.fail != "" {
			if err == nil || !strings.Contains(err.Error(), test.fail) || e.last != "" {
				t.Errorf("%s: got %v, want %q and no request", test.request.Model, err, test.fail)
			}
			continue
		}
		want := ai.Embeddings{Model: test.request.Model, Usage: ai.Usage{InputTokens: 2}}
		for _, text := range test.request.Texts {
			want.Vectors = append(want.Vectors, standin.Embed(text, test.request.Dimension))
		}
		if err != nil || !cmp.Equal(got, want) || e.last != "/model/"+test.request.Model+"/invoke "+test.sent {
			t.Errorf("got %v and %+v after sending %s", err, got.Usage, e.last)
		}
	}
}

func TestCachePointFollowsTheSharedPrompt(t *testing.T) {
	for model, wanted := range map[string]bool{conversation.Model: true, "meta.llama3-8b-instruct-v1:0": false} {
		var e endpoint
		request := conversation
		request.Model, request.CachePrompt = model, true
		_, err := run(t, &e, func(ctx *workflow.Context, provider ai.Provider) (ai.Reply, error) {
			return ai.Chat(ctx, "chat", provider, request)
		})
		if marked := strings.Contains(e.last, `{"text":"one"},{"cachePoint":{"type":"default"}},{"text":"two"}`); err != nil || marked != wanted {
			t.Errorf("%v, after %s", err, e.last)
		}
	}
}
