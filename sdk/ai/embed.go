package ai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/perdura/perdura/sdk/workflow"
)

// EmbedRequest asks for one vector for each text.
type EmbedRequest struct {
	Model string `json:"model"`
	// Dimension is the length that every vector must have. If zero, it is the model's own.
	Dimension int `json:"dimension,omitzero"`
	// Query says that the texts are searches rather than documents, which some models embed differently.
	Query bool     `json:"query,omitzero"`
	Texts []string `json:"texts,omitzero"`
	// Source, if set, takes the place of Texts.
	Source *Source `json:"source,omitzero"`
	// SplitLong embeds a text that is too long for the model in pieces, and gives it the mean of their vectors.
	// Without it, or in an at-most-once step, such a text fails the step. It is not part of the declared input.
	SplitLong bool `json:"-"`
	// Half stores the vectors in half the room where that keeps their directions.
	// Read them with [Embeddings.All]. It is not part of the declared input.
	Half bool `json:"-"`
}

// Source gives a step its texts only when it runs, so that replay need not download them.
type Source struct {
	// ID identifies the texts in the declared input, and must change whenever they do.
	// A workflow.Lazy or a hash will do.
	ID any `json:"id"`
	// Load is called with the step's context.
	Load func(ctx context.Context) ([]string, error) `json:"-"`
	// Bytes is the length of all the texts, from which their tokens are
	// estimated. If it is zero, Load is called before each attempt to find out.
	Bytes int `json:"-"`
}

// Embeddings holds the vectors in the order of the texts.
type Embeddings struct {
	Vectors []Vector `json:"vectors"`
	// Halves takes the place of Vectors under EmbedRequest.Half.
	Halves []HalfVector `json:"halves,omitzero"`
	Model  string       `json:"model"`
	Usage  Usage        `json:"usage"`
}

// Embed is a step that embeds texts in one call, which takes at most Provider.MaxTexts.
func Embed(
	ctx *workflow.Context, name string, provider Provider, request EmbedRequest, options ...workflow.StepOptions,
) (Embeddings, error) {
	c := newCall(provider, request.Model, options)
	return workflow.Step(ctx, name, c.embedder(request), c.options(request, request.estimate))
}

// EmbedLazy is [Embed] for vectors that only later steps need: replay does not download them.
func EmbedLazy(
	ctx *workflow.Context, name string, provider Provider, request EmbedRequest, options ...workflow.StepOptions,
) (workflow.Lazy[Embeddings], error) {
	c := newCall(provider, request.Model, options)
	return workflow.LazyStep(ctx, name, c.embedder(request), c.options(request, request.estimate))
}

func (c *call) embedder(request EmbedRequest) func(context.Context) (Embeddings, error) {
	return func(ctx context.Context) (embeddings Embeddings, err error) {
		texts, err := request.load(ctx)
		if err != nil || len(texts) == 0 {
			return Embeddings{}, err
		}
		// A step makes one request. With several, a failure of the last would repeat the paid ones.
		if most := c.provider.MaxTexts(c.model); len(texts) > most {
			return Embeddings{}, workflow.NonRetryable(fmt.Errorf(
				"%d texts are more than the %d that %q embeds in one call; use several steps", len(texts), most, c.model))
		}
		loaded := request
		loaded.Texts, loaded.Source = texts, nil
		err = c.attempt(ctx, embeddingOperation, func(ctx context.Context, backend Backend, _ callSpan) (_ Usage, err error) {
			if request.SplitLong && !c.given.Once {
				embeddings, err = embedSplitting(ctx, backend, loaded)
			} else {
				embeddings, err = embedChecked(ctx, backend, loaded)
			}
			return embeddings.Usage, err
		})
		if request.Half {
			embeddings = embeddings.halved()
		}
		return embeddings, err
	}
}

func (r EmbedRequest) load(ctx context.Context) ([]string, error) {
	switch {
	case r.Source == nil:
		return r.Texts, nil
	case r.Source.ID == nil || r.Source.Load == nil || r.Texts != nil:
		return nil, workflow.NonRetryable(errors.New("an ai.Source needs both ID and Load, and takes the place of Texts"))
	default:
		return r.Source.Load(ctx)
	}
}

func (r EmbedRequest) estimate(ctx context.Context) (Usage, error) {
	if r.Source != nil && r.Source.Bytes > 0 {
		return Usage{InputTokens: estimateTokens(r.Source.Bytes)}, nil
	}
	texts, err := r.load(ctx)
	var usage Usage
	for _, text := range texts {
		usage.InputTokens += estimateTokens(len(text))
	}
	return usage, err
}

// embedChecked makes one request, and checks its vectors.
func embedChecked(ctx context.Context, backend Backend, request EmbedRequest) (Embeddings, error) {
	embeddings, err := backend.Embed(ctx, request)
	if err != nil {
		return embeddings, err
	}
	return embeddings, embeddings.check(len(request.Texts), request.Dimension)
}

// check refuses vectors that would spoil an index.
func (e Embeddings) check(count, dimension int) error {
	if len(e.Vectors) != count {
		return unusable("it has %d vectors for %d texts", len(e.Vectors), count)
	}
	dimension = cmp.Or(dimension, len(e.Vectors[0]))
	for i, vector := range e.Vectors {
		if len(vector) != dimension {
			return unusable("a vector has %d dimensions, not %d; set the dimension to the model's own", len(vector), dimension)
		}
		if !hasDirection(vector) {
			return unusable("vector %d is zero or not finite", i)
		}
	}
	return nil
}

func hasDirection(vector Vector) bool {
	length := vector.length()
	return length > 0 && !math.IsInf(length, 0)
}
