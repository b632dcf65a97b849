package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/credit"
	"github.com/perdura/perdura/internal/engine/file"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/flow/catalog"
	"github.com/perdura/perdura/internal/flow/studio"
	"github.com/perdura/perdura/internal/trigger"
	"github.com/perdura/perdura/internal/wire"
	"github.com/perdura/perdura/internal/workspace/access"
	"github.com/perdura/perdura/sdk/client"
)

// startService starts runs.
type startService struct {
	*runViewer
	*auditor
	*reporter
	Catalog  *catalog.Catalog
	Studio   *studio.Studio
	Triggers *trigger.Triggers
}

func (s *startService) register(r *router) {
	add(r, route{id: "startRun", pattern: "POST /v1/workflows/{name}/runs", action: access.Start,
		summary: "Start a run of the published version, and perhaps wait for it", carriesPayload: true, creates: true}, s.startRun)
	add(r, route{id: "startBatch", pattern: "POST /v1/workflows/{name}/batch", action: access.Start,
		summary: "Start several runs", carriesPayload: true}, s.startBatch)
	add(r, route{id: "runWorkflow", pattern: "POST /v1/workflows/{name}/run", action: access.Start,
		summary:        "Start a run by hand, and first publish a changed draft if the caller may publish",
		carriesPayload: true, creates: true}, s.runWorkflow)
}

// start starts a run for the caller, and waits for it up to a time. The version is the latest if zero.
// It reports whether it created the run.
func (s *startService) start(
	ctx context.Context, name string, version int, kind run.CauseKind, request client.Request[json.RawMessage], wait time.Duration,
) (*run.Header, bool, error) {
	budget, err := amountOf("budget", request.Budget)
	if err == nil {
		err = catalog.CheckPublic(name)
	}
	if err == nil && !access.FromContext(ctx).Allows(access.Control) {
		err = s.checkWithinDefault(ctx, name, request)
	}
	if err != nil {
		return nil, false, err
	}
	cause, err := s.Triggers.Continue(ctx, requestOf(ctx), name, run.Cause{Kind: kind, Source: access.FromContext(ctx).Member.Label()})
	if err != nil {
		return nil, false, err
	}
	// A run by hand may be started on the webhook's sample, which only those who read the workflow are shown.
	var filesFrom []string
	if kind == run.CauseManual && access.FromContext(ctx).Allows(access.Read) {
		filesFrom = []string{file.SampleOwner(name)}
	}
	h, isNew, err := s.Engine.StartAndAwait(ctx, engine.StartRequest{
		Workflow: name, Version: version, ID: request.ID, Input: request.Input, Budget: budget, Cause: cause,
		StartAt: request.StartAt, Priority: run.Priority(request.Priority), Tags: request.Tags, FilesFrom: filesFrom,
	}, wait)
	return h, isNew && h.Via == nil, err
}

// checkWithinDefault refuses to start a new run with more than its workflow's default budget.
func (s *startService) checkWithinDefault(ctx context.Context, name string, request client.Request[json.RawMessage]) error {
	if request.Budget == nil {
		return nil
	}
	definition, err := s.Catalog.Startable(ctx, name)
	if err == nil && (definition.Budget == 0 || credit.Of(*request.Budget) <= definition.Budget) || s.runExists(ctx, request.ID) {
		return nil
	}
	if err != nil {
		return err
	}
	return run.Refuse(access.ErrForbidden, "the budget may be at most %s credits, the default of the workflow %q; "+
		"a person who may control runs can raise it", definition.Budget, name)
}

type startInput struct {
	WorkflowPath
	WaitQuery
	WithinDefault bool `query:"within_default" doc:"Refuses a budget above the workflow's default, as for a caller who may not control runs."`
	Body          client.Request[json.RawMessage]
}

func (s *startService) startRun(ctx context.Context, in *startInput) (*startReply[client.Run], error) {
	wait, err := in.duration()
	if err == nil && wait > 0 {
		err = access.FromContext(ctx).Require(access.Read)
	}
	if err == nil && in.WithinDefault {
		err = s.checkWithinDefault(ctx, in.Name, in.Body)
	}
	if err != nil {
		return nil, withChoices(ctx, s.Catalog, err)
	}
	h, created, err := s.start(ctx, in.Name, 0, run.CauseAPI, in.Body, allowedWait(ctx, wait))
	return s.replyWithStart(ctx, h, created, withChoices(ctx, s.Catalog, err))
}

// HostStarter starts runs for the host's own client, without the cost of routes, HTTP and JSON.
type HostStarter struct {
	starts *startService
}

// NewHostStarter takes the configuration of the API whose starts it stands in for.
func NewHostStarter(c Config) HostStarter {
	return HostStarter{starts: newStartService(c)}
}

// Start starts a run as the owner. Its error is a *client.Error.
func (host HostStarter) Start(ctx context.Context, workflow string, request client.Request[json.RawMessage], wait time.Duration) (client.Run, error) {
	s, ctx := host.starts, withCaller(ctx, hostRole, &http.Request{})
	h, created, err := s.start(ctx, workflow, 0, run.CauseAPI, request, wait)
	started, err := s.replyWithStart(ctx, h, created, withChoices(ctx, s.Catalog, err))
	if err != nil {
		return client.Run{}, s.problemFor(ctx, err)
	}
	// The worker and other watchers share the payloads that the header holds.
	view := started.Body
	view.Input, view.Output = bytes.Clone(view.Input), bytes.Clone(view.Output)
	return view, nil
}

type manualRunInput struct {
	WorkflowPath
	DraftGuard
	Published bool `query:"published" doc:"Run the published version, and leave the draft as it is."`
	Body      client.Request[json.RawMessage]
}

func (s *startService) runWorkflow(ctx context.Context, in *manualRunInput) (*startReply[client.Run], error) {
	w, err := s.Catalog.Get(ctx, in.Name)
	if err != nil {
		return nil, err
	}
	// The version is pinned only if it is the one that the caller has just seen and published.
	version := 0
	mayPublish := !in.Published && access.FromContext(ctx).Allows(access.Publish)
	if mayPublish && (w.Unpublished() || in.IfMatch != "") && !s.runExists(ctx, in.Body.ID) {
		if in.DraftGuard, err = reviewedDraft(ctx, s.Studio, in.Name, in.DraftGuard); err != nil {
			return nil, err
		}
		err = s.audit(ctx, auditPublish, in.Name, func(ctx context.Context) (err error) {
			if err := s.checkBeforePublishing(ctx, w, in.Body); err != nil {
				return err
			}
			w, err = publish(ctx, s.Catalog, in.Name, in.DraftGuard)
			return err
		})
		if err != nil {
			return nil, err
		}
		version = w.Version
	}
	h, created, err := s.start(ctx, in.Name, version, run.CauseManual, in.Body, 0)
	return s.replyWithStart(ctx, h, created, withChoices(ctx, s.Catalog, err))
}

// checkBeforePublishing refuses a request that could not start a run of the draft, so that it publishes nothing.
func (s *startService) checkBeforePublishing(ctx context.Context, w catalog.Workflow, request client.Request[json.RawMessage]) error {
	_, err := amountOf("budget", request.Budget)
	if err == nil && request.ID != "" {
		err = run.CheckName("the run id", request.ID)
	}
	if err = cmp.Or(err, run.Tags(request.Tags).Check()); err != nil {
		return err
	}
	return s.Studio.CheckInput(ctx, w.Name, request.Input)
}

// runExists detects a repeated request. That must not publish a draft which was saved after the first request.
func (s *startService) runExists(ctx context.Context, id string) bool {
	if id == "" {
		return false
	}
	_, err := s.Engine.Get(ctx, id)
	return err == nil
}

type batchInput struct {
	WorkflowPath
	Body wire.BatchRequest[client.Request[json.RawMessage]]
}

const parallelStarts = 32

func (s *startService) startBatch(ctx context.Context, in *batchInput) (*reply[wire.BatchReply[client.Run, client.Error]], error) {
	definition, err := s.Catalog.Startable(ctx, in.Name)
	if err != nil {
		return nil, withChoices(ctx, s.Catalog, err)
	}
	if n := len(in.Body.Runs); n == 0 || n > wire.MaxBatch {
		return nil, run.Refuse(run.ErrInvalid, `"runs" must hold 1 to %d runs, and holds %d`, wire.MaxBatch, n)
	}

	starters := min(parallelStarts, len(in.Body.Runs))
	if definition.Slots() > 0 || definition.Policy.Gathers() || definition.Policy.Throttle != (run.Rate{}) {
		// Flow control follows the order of the starts.
		starters = 1
	}
	results := make([]wire.BatchResult[client.Run, client.Error], len(in.Body.Runs))
	// A goroutine for each run would have to grow its stack each time.
	var taken atomic.Int64
	var group sync.WaitGroup
	for range starters {
		group.Go(func() {
			for i := int(taken.Add(1) - 1); i < len(results); i = int(taken.Add(1) - 1) {
				h, created, err := s.start(ctx, in.Name, definition.Version, run.CauseAPI, in.Body.Runs[i], 0)
				if err != nil {
					results[i].Error = s.problemFor(ctx, err)
				} else {
					results[i] = wire.BatchResult[client.Run, client.Error]{Run: new(viewListedRun(*h)), Created: created}
				}
			}
		})
	}
	group.Wait()
	return replyWith(wire.BatchReply[client.Run, client.Error]{Results: results}, nil)
}
