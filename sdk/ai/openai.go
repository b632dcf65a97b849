package ai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	segmentjson "github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
)

const (
	openAIHost     = "api.openai.com"
	openAIMaxTexts = 2048
)

// openAI is the Backend for OpenAI's protocol, which Azure speaks too.
type openAI struct {
	connection
	isAzure bool
}

func (o openAI) Check() error {
	switch {
	case o.isAzure:
		return o.checkKeyed("Azure OpenAI", "https://NAME.openai.azure.com")
	case !o.hasURL():
		return errors.New("the provider's address (OPENAI_BASE_URL) must be a URL such as http://localhost:11434/v1")
	case o.host() == openAIHost && o.key == nil:
		return ErrNotConfigured
	default:
		return nil
	}
}

func (openAI) MaxTexts(string) int { return openAIMaxTexts }

// azureBaseURL returns the address of a resource's v1 API. The portal shows the resource's
// own address in some places, and in others that of one deployment, with an API version.
func azureBaseURL(endpoint string) string {
	address, err := url.Parse(endpoint)
	if err != nil || address.Host == "" {
		return endpoint
	}
	prefix, _, _ := strings.Cut(strings.TrimSuffix(address.Path, "/")+"/", "/openai/")
	address.Path, address.RawQuery = strings.TrimSuffix(prefix, "/")+"/openai/v1", ""
	return address.String()
}

// isUnder reports whether the endpoint's host is one of the domains, or a subdomain of one.
func (o openAI) isUnder(domains ...string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+o.host(), "."+domain) })
}

// readUsage reads an answer's token counts, which may be missing.
func readUsage(usage gjson.Result) Usage {
	count := func(name string) int { return int(max(usage.Get(name).Int(), 0)) }
	input := cmp.Or(count("prompt_tokens"), count("input_tokens"))
	output := cmp.Or(count("completion_tokens"), count("output_tokens"))
	// Gemini and xAI bill thinking as output, but include it only in the total.
	unlisted := max(count("total_tokens")-input-output, 0)
	return Usage{
		InputTokens:  input,
		OutputTokens: output + unlisted,
		// The second name is DeepSeek's.
		CachedTokens:     cmp.Or(count("prompt_tokens_details.cached_tokens"), count("prompt_cache_hit_tokens")),
		CacheWriteTokens: count("prompt_tokens_details.cache_write_tokens"),
		ReasoningTokens:  cmp.Or(count("completion_tokens_details.reasoning_tokens"), unlisted),
	}
}

func (o openAI) Embed(ctx context.Context, request EmbedRequest) (Embeddings, error) {
	embeddings, err := o.embed(ctx, request)
	if request.Dimension != 0 && o.canRephrase(err, "dimensions") {
		// A model of fixed length refuses the parameter even when it names that length.
		request.Dimension = 0
		return o.embed(ctx, request)
	}
	return embeddings, err
}

func embedParams(request EmbedRequest) openai.EmbeddingNewParams {
	params := openai.EmbeddingNewParams{
		Model:          request.Model,
		Input:          openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: request.Texts},
		EncodingFormat: openai.EmbeddingNewParamsEncodingFormatBase64,
	}
	if request.Dimension != 0 {
		params.Dimensions = openai.Int(int64(request.Dimension))
	}
	return params
}

func (o openAI) embed(ctx context.Context, request EmbedRequest) (Embeddings, error) {
	x, err := o.open(ctx, func(options ...option.RequestOption) error {
		service := openai.NewEmbeddingService()
		_, err := service.New(ctx, embedParams(request), options...)
		return err
	})
	if err != nil {
		return Embeddings{}, err
	}
	defer x.Body.Close()
	body := answerBuffers.Get().(*bytes.Buffer)
	defer answerBuffers.Put(body)
	body.Reset()
	if _, err := body.ReadFrom(x.Body); err != nil {
		return Embeddings{}, x.unanswered(err)
	}
	embeddings, err := readEmbeddings(body.Bytes())
	if err != nil || len(embeddings.Vectors) == 0 {
		if failure := errorInSuccess(x.Response, body.Bytes(), "data", x.key); failure != nil {
			return Embeddings{}, failure
		}
	}
	return embeddings, err
}

// answerBuffers saves growing a buffer to megabytes for each embedding call.
var answerBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// embeddingAnswer is read in place of the library's type, which takes several passes and no base64.
type embeddingAnswer struct {
	Data []struct {
		Index     json.RawMessage
		Embedding Vector
	}
	Model json.RawMessage
	Usage json.RawMessage
}

// maxBrackets bounds the lists and objects of an answer, which usually has two for each text.
const maxBrackets = 32 * openAIMaxTexts

// decodeEmbeddingAnswer uses a decoder that is far quicker at long strings, but has no limit of depth.
func decodeEmbeddingAnswer(body []byte) (answer embeddingAnswer, err error) {
	if bytes.Count(body, []byte("["))+bytes.Count(body, []byte("{")) > maxBrackets {
		return answer, errNotOpenAI
	}
	err = segmentjson.Unmarshal(body, &answer)
	return answer, err
}

// readEmbeddings returns nothing that refers to body.
func readEmbeddings(body []byte) (Embeddings, error) {
	answer, err := decodeEmbeddingAnswer(body)
	if err != nil || answer.Data == nil {
		// An answer that is of no use may still say what it cost.
		return Embeddings{Usage: embeddingUsage(gjson.GetBytes(body, "usage"))}, errNotOpenAI
	}
	embeddings := Embeddings{Vectors: make([]Vector, len(answer.Data)), Usage: embeddingUsage(gjson.ParseBytes(answer.Usage))}
	embeddings.Model = gjson.ParseBytes(answer.Model).Str
	for _, item := range answer.Data {
		index := int(gjson.ParseBytes(item.Index).Int())
		if index < 0 || index >= len(answer.Data) || embeddings.Vectors[index] != nil {
			return embeddings, unusable("its vectors are not numbered 0 to %d", len(answer.Data)-1)
		}
		if item.Embedding == nil {
			return embeddings, errNotOpenAI
		}
		embeddings.Vectors[index] = item.Embedding
	}
	return embeddings, nil
}

// embeddingUsage counts every token as input: embeddings have no output, and some servers report only the total.
func embeddingUsage(usage gjson.Result) Usage { return Usage{InputTokens: readUsage(usage).total()} }

// canRephrase reports whether a request may be sent again in another form, because it was refused, and so not
// billed, over one of the parameters. Servers share no error code for that, but all name the parameter.
func (o openAI) canRephrase(err error, parameters ...string) bool {
	failure, ok := errors.AsType[*CallError](err)
	return ok && !o.once && failure.Kind == Refused &&
		slices.ContainsFunc(parameters, func(name string) bool { return strings.Contains(failure.Message, name) })
}

var errNotOpenAI = unusable("it is not in OpenAI's format; check the provider's address")

// open makes one request through send.
func (o openAI) open(ctx context.Context, send func(...option.RequestOption) error) (exchange, error) {
	return o.exchange(ctx, func(x *exchange) error {
		credential := option.WithAPIKey(x.key)
		if o.isAzure {
			credential = option.WithHeader("Api-Key", x.key)
		}
		return send(
			option.WithBaseURL(o.baseURL),
			credential,
			option.WithHTTPClient(o.httpClient()),
			option.WithMaxRetries(0),
			option.WithMiddleware(o.intercept),
			option.WithResponseBodyInto(&x.Response),
		)
	})
}
