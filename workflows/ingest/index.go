package ingest

import (
	"cmp"
	"context"
	"fmt"

	"github.com/perdura/perdura/sdk/ai"
	"github.com/perdura/perdura/sdk/collection"
	"github.com/perdura/perdura/sdk/workflow"
	"github.com/perdura/perdura/workflows/ingest/vector"
)

// indexOptions declare no input: the index is outside the run, so a
// snapshot or a write is never reused after a redo or a rollback.
var indexOptions = workflow.StepOptions{Timeout: stepTimeout, RollbackTimeout: stepTimeout}

func (p pipeline) indexAll(ctx *workflow.Context, documents []*document) error {
	// A retry goes on from the earliest step that was rolled back. With this one, a retry after a
	// whole rollback takes fresh snapshots, which hold whatever other runs wrote in between.
	_, err := workflow.StepWithRollback(ctx, "begin indexing",
		func(ctx context.Context) (struct{}, error) {
			return struct{}{}, collection.Create(ctx, cmp.Or(p.batch.Collection, collection.Default))
		},
		func(context.Context, *struct{}) error { return nil },
		indexOptions)
	if err != nil {
		return err
	}

	writes := make(lanes[*document], p.batch.concurrency())
	for _, d := range documents {
		writes.add(d.position, d)
	}
	return writes.run(ctx, "index", p.index)
}

// maxRounds ends a contest between runs whose writes keep failing halfway.
const maxRounds = 10

// index replaces one document, and starts over if another run changes it after the snapshot.
// The snapshot is a step of its own because a write that is attempted twice
// would otherwise take its own first attempt for the state to go back to.
func (p pipeline) index(ctx *workflow.Context, d *document, progress *meter) error {
	for range maxRounds {
		taken, err := workflow.LazyStep(ctx, fmt.Sprint("snapshot document ", d.position),
			func(ctx context.Context) (snapshot, error) {
				taken, err := p.snapshot(ctx, d.id)
				return taken, final(err)
			},
			indexOptions)
		if err != nil {
			return err
		}

		written, err := workflow.StepWithRollback(ctx, fmt.Sprint("write document ", d.position),
			func(ctx context.Context) (bool, error) {
				progress.report(ctx, d.id)
				written, err := p.write(ctx, d, taken)
				return written, final(err)
			},
			func(ctx context.Context, _ *bool) error { return final(p.restore(ctx, d.id, taken)) },
			indexOptions)
		if err != nil || written {
			return err
		}
	}
	return fmt.Errorf("other runs changed the document %q %d times while this one tried to write it", d.id, maxRounds)
}

func (p pipeline) snapshot(ctx context.Context, id string) (snapshot, error) {
	storage, err := p.open(p.batch.Collection)
	if err != nil {
		return snapshot{}, err
	}
	before, err := storage.get(ctx, id)
	return newSnapshot(workflow.StepInfo(ctx).IdempotencyKey, before), err
}

// write returns false rather than replace what the snapshot lacks, which a rollback could not bring back.
func (p pipeline) write(ctx context.Context, d *document, lazy workflow.Lazy[snapshot]) (written bool, err error) {
	storage, err := p.open(p.batch.Collection)
	if err != nil {
		return false, err
	}
	taken, err := lazy.Load(ctx)
	if err != nil {
		return false, err
	}
	next, err := p.assemble(ctx, d, taken.Writer)
	if err != nil {
		return false, err
	}
	err = storage.withLock(ctx, d.id, func() error {
		now, err := storage.get(ctx, d.id)
		if err != nil || taken.superseded(now) {
			return err
		}
		written = true
		return storage.put(ctx, d.id, next)
	})
	return written, err
}

// assemble joins a document's texts with their vectors, reused and new.
func (p pipeline) assemble(ctx context.Context, d *document, writer string) (version, error) {
	if d.plan.Chunks == 0 {
		return version{EmptiedBy: writer}, nil
	}
	pieces, err := d.chunks.Load(ctx)
	if err != nil {
		return version{}, err
	}
	reused, err := d.known.Load(ctx)
	if err != nil {
		return version{}, err
	}
	var fresh []ai.Vector
	for _, lazy := range d.embeddings {
		batch, err := lazy.Load(ctx)
		if err != nil {
			return version{}, err
		}
		fresh = append(fresh, batch.All()...)
	}

	model, metadata := p.modelID(), p.batch.metadataOf(d.given)
	chunks := make([]vector.Chunk, len(pieces))
	for position, piece := range pieces {
		chunk := vector.Chunk{
			Text: piece.Text, Vector: reused.at(position), Model: reused.Model, Writer: writer,
			Page: piece.Page, Heading: piece.Heading, Source: d.given.Source, Metadata: metadata,
		}
		if chunk.Vector == nil {
			chunk.Vector, chunk.Model = fresh[0], model
			fresh = fresh[1:]
		}
		chunks[position] = chunk
	}
	return version{Chunks: chunks}, nil
}
