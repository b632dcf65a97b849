package ingest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/perdura/perdura/sdk/ai"
	"github.com/perdura/perdura/sdk/collection"
	"github.com/perdura/perdura/sdk/objects"
	"github.com/perdura/perdura/workflows/ingest/extract"
	"github.com/perdura/perdura/workflows/ingest/vector"
)

const (
	// defaultModel embeds unless INGEST_MODEL names another.
	defaultModel = "text-embedding-3-small"
	// maxDimension is S3 Vectors' limit.
	maxDimension = 4096
)

// Config is what a host gives ingest and search.
type Config struct {
	// Provider may be unconfigured. The one that has an embedding model in the owner's settings is then used.
	Provider ai.Provider
	Model    string
	// Dimension is the model's own if zero.
	Dimension int
	// ScanModel is the chat model that reads scans. If it is empty, only OpenAI itself has a default.
	ScanModel string

	// Open is called in each step that needs storage, and never to validate input.
	// Wrap it in sync.OnceValues if it does any work.
	Open func() (Storage, error)

	// chosenID is set if Provider and Model come from the owner's settings.
	chosenID string
}

// Storage is where documents come from, and where results go.
type Storage struct {
	// Index is the default collection's.
	Index vector.Index
	// Summaries takes one object a run under "summaries/", and what runs
	// that share a document need under "locks/", "emptied/", "undone/" and "collections/".
	Summaries objects.Store
	// Locks, if set, takes "locks/" in place of Summaries. Where one process does all the work, it can be in memory.
	Locks objects.Store
	// Source is nil where there is no source bucket.
	Source Source

	// collection is that of Index, and prefix starts the keys of its locks and notes. Config.open sets them.
	collection, prefix string
}

// open returns the storage of a collection. An empty name stands for the default one.
func (c Config) open(name string) (Storage, error) {
	storage, err := c.Open()
	if storage.Locks == nil {
		storage.Locks = storage.Summaries
	}
	storage.collection = cmp.Or(name, collection.Default)
	if err == nil && storage.collection != collection.Default {
		storage.Index, storage.prefix = storage.Index.Named(name), vector.Prefix(name)
	}
	return storage, err
}

// Source is a bucket of documents. An error that wraps extract.ErrUnreadable is not retried.
type Source interface {
	// Name is the bucket's name.
	Name() string
	// List returns the first keys with a prefix, up to the limit, in byte order.
	List(ctx context.Context, prefix string, limit int) ([]string, error)
	// Read passes an object to read, and returns what that returns.
	Read(ctx context.Context, key string, read func(extract.File) error) error
}

// ConfigFromEnv reads OPENAI_BASE_URL, OPENAI_API_KEY, INGEST_MODEL, INGEST_DIMENSION and AI_MODEL.
// The caller sets Open.
func ConfigFromEnv() (Config, error) {
	model := strings.TrimSpace(os.Getenv("INGEST_MODEL"))
	config := Config{Provider: ai.FromEnv(), Model: cmp.Or(model, defaultModel), ScanModel: strings.TrimSpace(os.Getenv("AI_MODEL"))}
	if text := strings.TrimSpace(os.Getenv("INGEST_DIMENSION")); text != "" {
		dimension, err := strconv.Atoi(text)
		if err != nil || dimension < 1 || dimension > maxDimension {
			return Config{}, fmt.Errorf("INGEST_DIMENSION is %q, but must be a whole number from 1 to %d", text, maxDimension)
		}
		config.Dimension = dimension
	}
	return config, nil
}
