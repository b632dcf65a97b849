// Package trigger starts runs from webhooks, forms, schedules, events, signals and other runs. It never runs a step.
//
// Each run's id is derived from its workflow and from what caused it, so a cause that comes twice starts one run.
// The catalog says what is Live. Beside it, this package keeps:
//
//	listen#<kind>#<name>   the Live listeners of an event or a signal     arm.go, message.go
//	schedule#<workflow>    the next occurrence, and those that were missed arm.go, clock.go, tick.go
//	hook#<handle>          a webhook's token, sample and rate counter     endpoint.go, intake.go, form.go, rate.go
//	turned#<workflow>      the latest deliveries that started no run      deliveries.go
//	loop#<visit>           the runs that loops have started               chain.go, loopguard.go
package trigger

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/flow/catalog"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/wake"
)

// Config wires the triggers. Every field is required.
type Config struct {
	Table   table.Table
	Waker   wake.Waker
	Catalog *catalog.Catalog
	Engine  *engine.Engine
	// Secret returns a stored secret, or a run.Refusal if there is none of that name.
	Secret func(ctx context.Context, name string) (string, error)
	// TakeWaitSlot returns the function that frees a slot for a request that waits, or nil if all are taken.
	TakeWaitSlot func(ctx context.Context, now time.Time) (release func())
	Now          func() time.Time
	Logger       *slog.Logger
}

// Triggers is safe for concurrent use.
type Triggers struct {
	Config
	// locals has a *local for each workflow that has had a delivery.
	locals sync.Map
	// recovered is the run.Instant at which Recover was called, or zero.
	recovered atomic.Int64
}

// local is what this process remembers of one workflow's deliveries.
type local struct {
	allowance  allowance
	deliveries deliveryLog
}

// New returns the triggers of a deployment. It makes no request.
func New(config Config) *Triggers {
	return &Triggers{Config: config}
}

func (t *Triggers) local(workflow string) *local {
	found, ok := t.locals.Load(workflow)
	if !ok {
		found, _ = t.locals.LoadOrStore(workflow, &local{})
	}
	return found.(*local)
}

// deriveID returns an id that depends only on its parts.
func deriveID(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return run.EncodeID([16]byte(sum[:]))
}

// target is the workflow that a trigger starts.
type target struct {
	Workflow string `json:"workflow" cbor:"1,keyasint"`
	// Version is that of the flow whose trigger matched. It is zero for a Go workflow, whose program decides.
	Version int `json:"version,omitempty" cbor:"2,keyasint,omitzero"`
}

func targetOf(w catalog.Workflow) target {
	if w.Kind == catalog.Go {
		return target{Workflow: w.Name}
	}
	return target{Workflow: w.Name, Version: w.Version}
}

// isGo reports whether the workflow is written in Go. Its input is then the payload alone, while a flow gets all of `trigger.`.
func (to target) isGo() bool { return to.Version == 0 }

// start starts a run, unless the id has one already.
func (t *Triggers) start(ctx context.Context, to target, request engine.StartRequest) (h run.Header, created bool, err error) {
	request.Workflow, request.Version, request.AnyInput = to.Workflow, to.Version, true
	h, created, err = t.Engine.Start(ctx, request)
	if errors.Is(err, run.ErrUnknownWorkflow) {
		// In the middle of a deploy, a Live Go workflow may not be in this program yet. The caller must try again.
		if w, readErr := t.Catalog.Get(ctx, to.Workflow); w.Armed() || readErr != nil && !run.IsRefusal(readErr) {
			err = fmt.Errorf("the workflow %q is not in this program", to.Workflow)
		}
	}
	return h, created, err
}
