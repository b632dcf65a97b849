// Package ingest is a document pipeline that survives failure, and a search of what it indexed.
//
// A run has four phases: read every document, embed every batch of chunks, wait for a review if
// asked, and write the index. Each step has one expensive effect. Text and vectors stay in lazy
// results, so a replay downloads none of them and memory holds only the documents being worked on.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/perdura/perdura/sdk/ai"
	"github.com/perdura/perdura/sdk/approval"
	"github.com/perdura/perdura/sdk/workflow"
	"github.com/perdura/perdura/workflows/ingest/extract"
)

const (
	// stepTimeout is well under the default, so that a Lambda worker hands over less often.
	stepTimeout = 5 * time.Minute

	maxSteps = 30_000
	// Besides its embedding calls, a document takes extract, look up, plan, snapshot and write.
	stepsPerDocument = 5
	// A run takes validate, list, request review, begin indexing and summary. A review takes two more, and one for each reviewer.
	stepsPerRun = 5 + 2 + maxReviewers
)

// New defines the "ingest" workflow. It does no work and makes no request.
func New(config Config) *workflow.Workflow[Batch, Summary] {
	return workflow.Define("ingest", func(ctx *workflow.Context, batch Batch) (Summary, error) {
		return pipeline{Config: config, batch: batch}.run(ctx)
	}, workflow.Options{
		Description: "Extract, chunk and embed documents, and write them to the vector index.",
		MaxSteps:    maxSteps,
	})
}

// pipeline is one run of ingest.
type pipeline struct {
	Config
	batch Batch
	// recent has the texts of the documents being embedded, so that a long one is not loaded for each of its calls.
	recent *lru.Cache[*document, []string]
}

// document is what the workflow code knows of a document.
type document struct {
	origin
	// position is the document's place in the batch.
	position int
	chunks   workflow.Lazy[[]extract.Chunk]
	known    workflow.Lazy[known]
	plan     plan
	// embeddings has one element for each of the plan's calls.
	embeddings []workflow.Lazy[ai.Embeddings]
	// scans counts the pages that a model has read.
	scans int
}

// texts loads the text of each chunk, inside a step.
func (d *document) texts(ctx context.Context) ([]string, error) {
	chunks, err := d.chunks.Load(ctx)
	texts := make([]string, len(chunks))
	for i, chunk := range chunks {
		texts[i] = chunk.Text
	}
	return texts, err
}

func (p pipeline) run(ctx *workflow.Context) (Summary, error) {
	checked, err := workflow.Step(ctx, "validate", p.validate, workflow.StepOptions{Timeout: stepTimeout})
	if err != nil {
		return Summary{}, err
	}
	p.Config = p.with(checked.Models)
	if checked.EmptyPrefix {
		p.batch.S3Prefix = nil
	}
	origins, err := p.origins(ctx)
	if err != nil {
		return Summary{}, err
	}
	documents, skipped, err := p.readAll(ctx, origins)
	if err != nil {
		return Summary{}, err
	}

	summary := summarize(ctx.RunID(), documents, skipped)
	summary.Collection = p.batch.Collection
	if steps := stepsPerRun + stepsPerDocument*len(origins) + summary.EmbeddingCalls + stepsPerScan*summary.ScannedPages; steps > maxSteps {
		return Summary{}, workflow.NonRetryable(fmt.Errorf(
			`the batch needs %d steps, and a run may have %d; raise "batch_size" or split the batch`, steps, maxSteps))
	}
	if err := p.embedAll(ctx, documents); err != nil {
		return Summary{}, err
	}

	if p.batch.Review {
		if summary.Review, err = p.awaitReview(ctx, summary); err != nil {
			return Summary{}, err
		}
		if !summary.Review.Approved {
			return summary, nil
		}
	}
	if err := p.indexAll(ctx, documents); err != nil {
		return Summary{}, err
	}
	summary.Indexed = true
	return p.writeSummary(ctx, summary), nil
}

// validated is the result of the "validate" step.
type validated struct {
	// EmptyPrefix is recorded because a run of format 1 lacks it, and has listed the whole bucket for such a prefix.
	EmptyPrefix bool         `json:"empty_prefix,omitzero"`
	Models      chosenModels `json:"models,omitzero"`
}

// validate is a step because settings can change between replays.
func (p pipeline) validate(ctx context.Context) (validated, error) {
	if err := p.batch.Validate(); err != nil {
		return validated{}, workflow.NonRetryable(err)
	}
	chosen, err := p.choose(ctx)
	if err != nil {
		return validated{}, err
	}
	p.Config = p.with(chosen)
	if err := errors.Join(p.Provider.Check(), p.checkScanModel()); err != nil {
		return validated{}, workflow.NonRetryable(err)
	}
	return validated{EmptyPrefix: p.batch.S3Prefix != nil && !p.batch.hasPrefix(), Models: chosen}, nil
}

func (p pipeline) awaitReview(ctx *workflow.Context, summary Summary) (*approval.Decision, error) {
	// The step's result shows the reviewer what would be indexed.
	_, err := workflow.Step(ctx, "request review", func(context.Context) (Summary, error) { return summary, nil })
	if err != nil {
		return nil, err
	}
	timeout, _ := p.batch.reviewTimeout() // Validated.
	message := fmt.Sprintf("Index this batch? Documents: %d ready, %d skipped. Chunks: %d.",
		summary.Documents, len(summary.Skipped), summary.Chunks)
	decision, err := approval.Ask(ctx, "review", approval.Request{
		Approvers:     p.batch.Reviewers,
		Message:       message,
		Timeout:       timeout,
		FailOnTimeout: true,
	})
	return &decision, err
}

// do is a step without a result.
func do(ctx *workflow.Context, name string, fn func(context.Context) error) error {
	_, err := workflow.Step(ctx, name, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, fn(ctx)
	}, workflow.StepOptions{Timeout: stepTimeout})
	return err
}
