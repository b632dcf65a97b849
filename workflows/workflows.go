// Package workflows lists the workflows that this stack deploys.
//
// [Local] is the list for the local server. The list for AWS is in the package onaws, so that the
// local binary links no AWS client.
package workflows

import (
	"path/filepath"
	"sync"

	"github.com/perdura/perdura/sdk/collection"
	"github.com/perdura/perdura/sdk/objects"
	"github.com/perdura/perdura/sdk/workflow"
	"github.com/perdura/perdura/workflows/ingest"
	"github.com/perdura/perdura/workflows/ingest/vector"
)

// All returns the workflows of every host. Add your own here.
func All(config ingest.Config) []workflow.Definition {
	return []workflow.Definition{ingest.New(config), collection.WithBackend(ingest.NewSearch(config), ingest.Backend(config))}
}

// Local returns the workflows as the environment configures them, with the vector index in a
// folder under dataDir. It touches no file until a step needs one.
func Local(dataDir string) ([]workflow.Definition, error) {
	config, err := ingest.ConfigFromEnv()
	if err != nil {
		return nil, err
	}
	config.Open = sync.OnceValues(func() (ingest.Storage, error) {
		store, err := objects.OpenFolder(filepath.Join(dataDir, "ingest"))
		return ingest.Storage{Index: vector.Objects{Store: store, Memory: &vector.Memory{}}, Summaries: store, Locks: objects.NewMemory()}, err
	})
	return All(config), nil
}
