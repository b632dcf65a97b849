package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/perdura/perdura/internal/base/redact"
	"github.com/perdura/perdura/internal/engine/credit"
	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/file"
	"github.com/perdura/perdura/internal/engine/history"
	"github.com/perdura/perdura/internal/engine/run"
)

// Definition is one version of a workflow.
type Definition struct {
	Name        string
	Version     int
	Description string
	InputType   reflect.Type
	OutputType  reflect.Type
	Func        execution.Func

	// Inspect checks an input, and returns the settings of the run that follow from it.
	Inspect func(input []byte, cause run.CauseKind) (Inspection, error)
	// Concurrency bounds the unfinished runs per key. Zero means no limit.
	Concurrency int
	Policy      run.StartPolicy

	// Budget is that of a run that is started without one. Zero means none.
	Budget credit.Amount
	// Trigger is the workflow's declared trigger as JSON, or nil. The engine does not read it.
	Trigger []byte

	// Secrets, if set, returns the secrets to hide in a run with this input. The input is nil if it has not been loaded. Such a
	// run also hides every value that has the usual name of a credential.
	Secrets func(ctx context.Context, input []byte) ([]redact.Value, error)
	// Fixed says that no deploy changes the steps of this version, as with a flow.
	Fixed bool
	// IsSensitiveEvent, if set, tells the types of event whose whole payload is hidden.
	IsSensitiveEvent func(eventType string) bool

	// Responds says that a run may call Respond, so that its caller has something to wait for.
	Responds bool

	// Renames maps the present name of an operation to its former one.
	Renames map[string]string
	// Dedicated gives each run a worker of its own, where workers are separate processes.
	Dedicated bool
	// MaxSteps is run.DefaultMaxSteps if zero.
	MaxSteps int
}

// Inspection holds the settings of a run that follow from its input.
type Inspection struct {
	// Key groups the starts to which Concurrency and Policy apply together.
	Key      string
	Priority run.Priority
	Tags     run.Tags
	// BatchItem, if not nil, is the JSON that stands for the input in a batch.
	BatchItem []byte
	// Input, if not nil, replaces the input. It has references in place of Files, whose content the input held.
	Input []byte
	Files []file.File
	// RequiredFiles has the ids of files without which no run is started.
	RequiredFiles []string
}

// Slots returns the most runs of one key that may be under way, or zero for no limit.
func (d *Definition) Slots() int {
	if d.Policy.OnNewer.Exclusive() {
		return 1
	}
	return d.Concurrency
}

// pass describes a pass over a run of the definition.
func (d *Definition) pass(host execution.Host, past *history.History, h *run.Header, input []byte) execution.Config {
	return execution.Config{
		Host: host, History: past, Run: h, Input: input,
		Func: d.Func, Renames: d.Renames, MaxSteps: cmp.Or(d.MaxSteps, run.DefaultMaxSteps),
	}
}

// Catalog finds definitions. It refuses with run.ErrUnknownWorkflow what it does not have.
type Catalog interface {
	// Latest returns the version that new runs use.
	Latest(ctx context.Context, name string) (*Definition, error)
	// Version returns the version that a run began with.
	Version(ctx context.Context, name string, version int) (*Definition, error)
}

// Registry is a Catalog of the definitions compiled into the program.
type Registry struct {
	// versions are in ascending order.
	versions map[string][]*Definition
}

// NewRegistry checks the definitions and returns their catalog.
func NewRegistry(definitions ...*Definition) (*Registry, error) {
	r := &Registry{versions: map[string][]*Definition{}}
	for _, definition := range definitions {
		if err := definition.check(); err != nil {
			return nil, err
		}
		versions := r.versions[definition.Name]
		at, taken := slices.BinarySearchFunc(versions, definition.Version, compareVersion)
		if taken {
			return nil, fmt.Errorf("version %d of the workflow %q is registered twice", definition.Version, definition.Name)
		}
		r.versions[definition.Name] = slices.Insert(versions, at, definition)
	}
	return r, nil
}

func compareVersion(definition *Definition, version int) int {
	return cmp.Compare(definition.Version, version)
}

func (d *Definition) check() error {
	field, err := d.Policy.Check(d.Concurrency)
	switch {
	case d.Version < 1:
		return fmt.Errorf("the workflow %q has version %d, and versions count from 1", d.Name, d.Version)
	case d.MaxSteps < 0 || d.MaxSteps > run.MaxSteps:
		return fmt.Errorf("the workflow %q has MaxSteps %d, and the most is %d", d.Name, d.MaxSteps, run.MaxSteps)
	case err != nil:
		return fmt.Errorf("the flow control of the workflow %q: %s %w", d.Name, field, err)
	default:
		return run.CheckName("the workflow name", d.Name)
	}
}

// Names returns the names of the workflows, sorted.
func (r *Registry) Names() []string {
	return slices.Sorted(maps.Keys(r.versions))
}

// Latest implements Catalog.
func (r *Registry) Latest(_ context.Context, name string) (*Definition, error) {
	versions := r.versions[name]
	if len(versions) == 0 {
		return nil, run.Refuse(run.ErrUnknownWorkflow, "there is no workflow named %q; the registered ones are: %s",
			run.Cut(name, 200), run.Cut(strings.Join(r.Names(), ", "), 500))
	}
	return versions[len(versions)-1], nil
}

// Version implements Catalog.
func (r *Registry) Version(_ context.Context, name string, version int) (*Definition, error) {
	at, found := slices.BinarySearchFunc(r.versions[name], version, compareVersion)
	if !found {
		return nil, run.Refuse(run.ErrUnknownWorkflow, "version %d of the workflow %q is not registered", version, name)
	}
	return r.versions[name][at], nil
}
