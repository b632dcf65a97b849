package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/perdura/perdura/sdk/ai"
	"github.com/perdura/perdura/sdk/workflow"
)

// cacheLifetime covers a batch that is sent again because its run failed, or was cancelled or
// rejected. Once a document is indexed, its vectors are found there.
const cacheLifetime = 7 * day

var errModelChanged = errors.New("the embedding model has changed under the run; restore it and resume, or start a new run")

// call is one embedding call: a batch of one document's chunks.
type call struct {
	document *document
	batch    int
}

// embedAll fills in the documents' embeddings.
func (p pipeline) embedAll(ctx *workflow.Context, documents []*document) error {
	p.recent, _ = lru.New[*document, []string](2 * p.batch.concurrency()) // The size is positive.
	if p.batch.HalfPrice {
		return p.embedAtHalfPrice(ctx, documents)
	}
	calls := make(lanes[call], p.batch.concurrency())
	for _, d := range documents {
		d.embeddings = make([]workflow.Lazy[ai.Embeddings], len(d.plan.Calls))
		for batch := range d.plan.Calls {
			calls.add(d.position+batch, call{document: d, batch: batch})
		}
	}
	return calls.run(ctx, "embed", p.embed)
}

// embedAtHalfPrice sends every call through the provider's batch API.
func (p pipeline) embedAtHalfPrice(ctx *workflow.Context, documents []*document) error {
	var requests []ai.EmbedRequest
	for _, d := range documents {
		for batch := range d.plan.Calls {
			requests = append(requests, p.embedRequest(call{document: d, batch: batch}, func(context.Context, string) {}))
		}
	}
	options := ai.MapOptions{Batch: true, Concurrency: p.batch.concurrency(), Step: p.embedOptions(documents...)}
	embeddings, err := ai.MapEmbedLazy(ctx, "embed", p.Provider, requests, options)
	for _, d := range documents {
		d.embeddings, embeddings = embeddings[:len(d.plan.Calls)], embeddings[len(d.plan.Calls):]
	}
	return err
}

func (p pipeline) embed(ctx *workflow.Context, c call, progress *meter) (err error) {
	d := c.document
	name := fmt.Sprintf("document %d batch %d", d.position, c.batch)
	d.embeddings[c.batch], err = ai.EmbedLazy(ctx, name, p.Provider, p.embedRequest(c, progress.report), p.embedOptions(d))
	return err
}

func (p pipeline) embedRequest(c call, report func(ctx context.Context, document string)) ai.EmbedRequest {
	d := c.document
	return ai.EmbedRequest{Model: p.Model, Dimension: p.Dimension, SplitLong: true, Half: true, Source: &ai.Source{
		ID:    d.plan.Calls[c.batch].Hash,
		Bytes: d.plan.Calls[c.batch].Bytes,
		Load: func(ctx context.Context) ([]string, error) {
			report(ctx, d.id)
			missing, err := p.missingTexts(ctx, d)
			if err != nil {
				return nil, err
			}
			first := c.batch * p.batchSize()
			return slices.Clone(missing[first:min(first+p.batchSize(), len(missing))]), nil
		},
	}}
}

// missingTexts returns the texts that need embedding, which the caller must not change.
func (p pipeline) missingTexts(ctx context.Context, d *document) ([]string, error) {
	if missing, found := p.recent.Get(d); found {
		return missing, nil
	}
	texts, err := d.texts(ctx)
	if err != nil {
		return nil, err
	}
	missing := d.plan.missing(texts)
	p.recent.Add(d, missing)
	return missing, nil
}

func (p pipeline) embedOptions(documents ...*document) workflow.StepOptions {
	modelChanged := slices.ContainsFunc(documents, func(d *document) bool { return len(d.plan.Reused) > 0 && d.plan.Model != p.modelID() })
	options := workflow.StepOptions{Timeout: stepTimeout, Cache: cacheLifetime, Prepare: func(context.Context) (float64, error) {
		if modelChanged {
			return 0, workflow.Pause(errModelChanged)
		}
		return 0, nil
	}}
	if p.chosenID != "" {
		// A named provider keeps its name when its address changes, and the cache must not mix the two.
		options.Input = p.chosenID
	}
	return options
}
