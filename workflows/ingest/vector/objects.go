package vector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/fxamacker/cbor/v2"
	"golang.org/x/sync/errgroup"

	"github.com/perdura/perdura/sdk/ai"
	"github.com/perdura/perdura/sdk/collection"
	"github.com/perdura/perdura/sdk/objects"
)

const (
	objectPrefix = "vectors/"
	// objectFormat is written. Format 1 lacks halves, places and metadata, and is read in the same way.
	objectFormat  = 2
	searchReaders = 8
)

// Objects is an Index with one atomically written object per document. Without a Memory, a search
// reads every object, a few at a time, so it is exact and takes time in proportion to the index.
type Objects struct {
	Store objects.Store
	// Memory may be set if no other process writes to the store.
	Memory *Memory

	prefix string
}

// object is stored as CBOR, which keeps vectors as plain bytes.
type object struct {
	Format   int     `json:"format"`
	Document string  `json:"document"`
	Chunks   []Chunk `json:"chunks"`
	// Halves has the chunks' vectors if float16 holds all of them exactly.
	Halves []ai.HalfVector `json:"halves,omitzero"`
}

// Named implements Index.
func (o Objects) Named(name string) Index {
	o.prefix = Prefix(name)
	return o
}

func (o Objects) folder() string { return o.prefix + objectPrefix }

// Get implements Index.
func (o Objects) Get(ctx context.Context, document string) ([]Chunk, error) {
	stored, err := o.read(ctx, o.folder()+Key(document))
	return stored.Chunks, err
}

// Replace implements Index.
func (o Objects) Replace(ctx context.Context, document string, chunks []Chunk) error {
	key := o.folder() + Key(document)
	// Even a write that fails may have changed the object.
	defer o.Memory.changed(o.folder(), key)
	if len(chunks) == 0 {
		return o.Store.Delete(ctx, key)
	}
	data, err := cbor.Marshal(object{Format: objectFormat, Document: document, Chunks: chunks}.halved())
	if err != nil {
		return err
	}
	return o.Store.Put(ctx, key, data)
}

func (whole object) halved() object {
	halved := whole
	halved.Chunks = slices.Clone(whole.Chunks)
	for i, chunk := range whole.Chunks {
		half := chunk.Vector.ExactHalf()
		if half == nil {
			return whole
		}
		halved.Halves, halved.Chunks[i].Vector = append(halved.Halves, half), nil
	}
	return halved
}

// Documents implements Index.
func (o Objects) Documents(ctx context.Context) (ids []string, err error) {
	var mu sync.Mutex
	err = o.readAll(ctx, func(stored object) error {
		mu.Lock()
		defer mu.Unlock()
		ids = append(ids, stored.Document)
		return nil
	})
	return ids, err
}

// Search implements Index.
func (o Objects) Search(ctx context.Context, query Query) ([]Match, error) {
	best := &ranking{Query: query}
	var err error
	if o.Memory != nil {
		err = o.searchMemory(ctx, best)
	} else {
		err = o.readAll(ctx, best.add)
	}
	return best.matches, err
}

// readAll calls use for each document, from several goroutines.
func (o Objects) readAll(ctx context.Context, use func(object) error) error {
	keys, err := o.Store.List(ctx, o.folder())
	if err != nil {
		return err
	}
	return o.readEach(ctx, keys, func(_ string, stored object) error {
		if len(stored.Chunks) == 0 {
			return nil
		}
		return use(stored)
	})
}

func (o Objects) readEach(ctx context.Context, keys []string, use func(key string, stored object) error) error {
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(searchReaders)
	for _, key := range keys {
		readers.Go(func() error {
			stored, err := o.read(ctx, key)
			if err != nil {
				return err
			}
			return use(key, stored)
		})
	}
	return readers.Wait()
}

// read returns an empty object for an absent key.
func (o Objects) read(ctx context.Context, key string) (object, error) {
	data, err := o.Store.Get(ctx, key)
	if errors.Is(err, objects.ErrNotFound) {
		return object{}, nil
	}
	if err != nil {
		return object{}, err
	}
	var stored object
	err = cbor.Unmarshal(data, &stored)
	if err != nil || stored.Format < 1 || stored.Format > objectFormat || len(stored.Halves) > len(stored.Chunks) {
		return object{}, fmt.Errorf("%w: %s is damaged, or in a later format than %d", ErrRejected, key, objectFormat)
	}
	for i, half := range stored.Halves {
		stored.Chunks[i].Vector = half.Vector()
	}
	return stored, nil
}

// ranking keeps the best matches of a query. Its add is safe for concurrent use.
type ranking struct {
	Query

	mu      sync.Mutex
	matches []Match
}

func (r *ranking) add(stored object) error {
	for _, chunk := range stored.Chunks {
		if chunk.Model != r.Model || len(chunk.Vector) != len(r.Vector) {
			return OtherModel(stored.Document)
		}
	}
	if !collection.Meets(stored.fields(), r.Conditions) {
		return nil
	}
	matches := make([]Match, len(stored.Chunks))
	for i, chunk := range stored.Chunks {
		matches[i] = chunk.Match(stored.Document, i, cosine(r.Vector, chunk.Vector))
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.matches = append(r.matches, matches...)
	slices.SortFunc(r.matches, byScore)
	r.matches = r.matches[:min(r.Limit, len(r.matches))]
	return nil
}

func (whole object) fields() map[string]collection.Field {
	if len(whole.Chunks) == 0 {
		return nil
	}
	fields, _ := whole.Chunks[0].Metadata.Fields() // It was checked before it was stored.
	return fields
}

func byScore(a, b Match) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Document, b.Document), cmp.Compare(a.Chunk, b.Chunk))
}

func cosine(a, b ai.Vector) float64 {
	var dot, normA, normB float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		dot += x * y
		normA += x * x
		normB += y * y
	}
	if dot == 0 {
		return 0 // Also the answer for a zero vector, which has no direction.
	}
	return dot / math.Sqrt(normA*normB)
}
