package ingest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/perdura/perdura/sdk/ai"
	"github.com/perdura/perdura/sdk/workflow"
	"github.com/perdura/perdura/workflows/ingest/vector"
)

// known holds the vectors that the index already has for a document's chunks.
type known struct {
	Model string `json:"model"`
	// Vectors and Halves are keyed by the chunk's position in the new text. A vector is in Halves if that holds it exactly.
	Vectors map[int]ai.Vector     `json:"vectors"`
	Halves  map[int]ai.HalfVector `json:"halves,omitempty"`
}

func (k known) add(position int, embedding ai.Vector) {
	if half := embedding.ExactHalf(); half != nil {
		k.Halves[position] = half
	} else {
		k.Vectors[position] = embedding
	}
}

// at returns nil for a chunk that must be embedded.
func (k known) at(position int) ai.Vector {
	if half, found := k.Halves[position]; found {
		return half.Vector()
	}
	return k.Vectors[position]
}

func (k known) positions() []int {
	positions := slices.AppendSeq(slices.Collect(maps.Keys(k.Vectors)), maps.Keys(k.Halves))
	slices.Sort(positions)
	return positions
}

// plan is all that replay needs to know of a document's text.
type plan struct {
	Chunks int `json:"chunks"`
	// Reused lists the positions of the chunks that need no call, in order, and Model is what embedded them.
	Reused []int         `json:"reused,omitzero"`
	Model  string        `json:"model,omitzero"`
	Calls  []plannedCall `json:"calls"`
}

type plannedCall struct {
	// Hash and Bytes are those of the call's texts.
	Hash  string `json:"hash"`
	Bytes int    `json:"bytes"`
}

func (p pipeline) batchSize() int {
	return min(p.batch.batchSize(), p.Provider.MaxTexts(p.Model))
}

// plan works out which of a document's chunks need embedding, and in which calls.
func (p pipeline) plan(ctx *workflow.Context, d *document) (err error) {
	options := readOptions
	options.Input = d.chunks
	d.known, err = workflow.LazyStep(ctx, "look up", func(ctx context.Context) (known, error) {
		return p.lookUp(ctx, d)
	}, options)
	if err != nil {
		return err
	}

	d.plan, err = workflow.Step(ctx, "plan", func(ctx context.Context) (plan, error) {
		texts, err := d.texts(ctx)
		if err != nil {
			return plan{}, err
		}
		found, err := d.known.Load(ctx)
		if err != nil {
			return plan{}, err
		}
		planned := plan{Chunks: len(texts), Reused: found.positions(), Model: found.Model}
		for batch := range slices.Chunk(planned.missing(texts), p.batchSize()) {
			joined := strings.Join(batch, "\x00")
			planned.Calls = append(planned.Calls, plannedCall{Hash: vector.Key(joined)[:32], Bytes: len(joined)})
		}
		return planned, nil
	}, workflow.StepOptions{Input: []any{d.chunks, d.known, p.batchSize()}, Timeout: stepTimeout})
	return err
}

// lookUpAttempts is how often the index is asked, before the document is embedded whole.
const lookUpAttempts = 4

// lookUp copies vectors into the run, since another run may replace the document before this one writes it.
func (p pipeline) lookUp(ctx context.Context, d *document) (known, error) {
	var indexed []vector.Chunk
	storage, err := p.open(p.batch.Collection)
	if err == nil {
		indexed, err = storage.Index.Get(ctx, d.id)
	}
	if err != nil && !errors.Is(err, vector.ErrRejected) && workflow.StepInfo(ctx).Number < lookUpAttempts {
		return known{}, err
	}
	if len(indexed) == 0 {
		return known{}, nil
	}

	found := known{Model: p.modelID(), Vectors: map[int]ai.Vector{}, Halves: map[int]ai.HalfVector{}}
	byText := make(map[string]ai.Vector, len(indexed))
	for _, chunk := range indexed {
		if chunk.Model == found.Model {
			byText[chunk.Text] = chunk.Vector
		}
	}
	texts, err := d.texts(ctx)
	for position, text := range texts {
		if embedding, ok := byText[text]; ok {
			found.add(position, embedding)
		}
	}
	return found, err
}

// missing returns the texts that need embedding, out of all of the document's.
func (p plan) missing(texts []string) (missing []string) {
	for position, text := range texts {
		if _, reused := slices.BinarySearch(p.Reused, position); !reused {
			missing = append(missing, text)
		}
	}
	return missing
}
