// Package app wires the ports, the engine and the API together, in the same way for every host.
package app

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/perdura/perdura/internal/api"
	"github.com/perdura/perdura/internal/api/bulk"
	"github.com/perdura/perdura/internal/base/membudget"
	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/engine/telemetry"
	"github.com/perdura/perdura/internal/flow/builtin"
	"github.com/perdura/perdura/internal/flow/catalog"
	"github.com/perdura/perdura/internal/store/blob"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/wake"
	"github.com/perdura/perdura/internal/workspace/keyring"
	"github.com/perdura/perdura/internal/workspace/secret"
	"github.com/perdura/perdura/sdk/client"
	"github.com/perdura/perdura/sdk/workflow"
)

// Config describes a deployment. Only the ports are required.
type Config struct {
	Table table.Table
	Blobs blob.Store
	// LargestItem is as in run.Store.
	LargestItem int
	Waker       wake.Waker

	Workflows []workflow.Definition
	// AllowHosts lists the private HOST:PORT addresses that steps may reach through package outbound.
	AllowHosts []string

	// OwnerKey, if set, returns the owner's key from wherever the host keeps it. It is
	// called when a request needs it, and its answer is kept for access.HostKeyLifetime.
	OwnerKey func(context.Context) (string, error)
	// WholeResponses lifts the limit that keeps each response within what Lambda can return.
	WholeResponses bool
	// WaitingRequests, unless zero, is the most long polls that the whole deployment holds open.
	WaitingRequests int
	// TracerProvider, if set, gets the spans of runs and steps.
	TracerProvider trace.TracerProvider
	// Metrics, if set, answers a scrape by Prometheus, or returns an error and writes nothing.
	Metrics func(http.ResponseWriter, *http.Request) error

	WorkspaceConfig
	FlowsConfig
	ModelsConfig

	// These are as in engine.Config.
	Workers        int
	Memory         *membudget.Budget
	WarmRuns       int
	Exclusive      bool
	Lease          time.Duration
	Retention      time.Duration
	MaxStepTimeout time.Duration
	Now            func() time.Time
	Logger         *slog.Logger
	Measure        func(engine.Metric, int64)
	MeasureEnd     func(*run.Header)
}

// App is one process's share of a deployment. If it has Workers or WarmRuns, its Engine must be closed.
type App struct {
	api.Services
	Keyring *keyring.Keyring
	// HostClient acts as the owner.
	HostClient *client.Client

	config  Config
	handler func() *api.Handler
	starter api.HostStarter
	// stepServices are what the built-in steps of flows call, and stepValues add to the context of every step.
	stepServices builtin.Services
	stepValues   []func(context.Context) context.Context
	// outbound reaches public addresses and the allowed hosts.
	outbound *http.Client
}

// New checks the configuration and wires an app. It makes no request, and starts nothing.
func New(config Config) (*App, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	var err error
	if config.PublicURL, err = cleanPublicURL(config.PublicURL); err != nil {
		return nil, err
	}

	a := &App{config: config}
	a.Keyring = keyring.New(config.MasterKey)
	a.Secrets = secret.NewStore(config.Table, a.Keyring, config.Now)
	_, err = catalog.New(catalog.Config{Table: config.Table, Code: definitionsOf(config.Workflows...), Now: config.Now}, a.wire)
	if err != nil {
		return nil, err
	}
	apiConfig := api.Config{
		Services: a.Services, Outbound: a.outbound, PublicURL: config.PublicURL, WholeResponses: config.WholeResponses,
		WaitSlots: api.WaitSlots{Table: config.Table, Count: config.WaitingRequests}, Now: config.Now, Logger: config.Logger,
		Metrics: config.Metrics,
	}
	a.handler, a.starter = sync.OnceValue(func() *api.Handler { return api.New(apiConfig) }), api.NewHostStarter(apiConfig)
	return a, nil
}

// wire builds every other part around the catalog, each after the parts that it needs.
func (a *App) wire(workflows *catalog.Catalog) (catalog.Extensions, error) {
	config := a.config
	a.Catalog = workflows
	engineConfig := engine.Config{
		Table:          config.Table,
		Blobs:          config.Blobs,
		Waker:          config.Waker,
		Catalog:        workflows,
		Cipher:         a.Secrets,
		LargestItem:    config.LargestItem,
		Workers:        config.Workers,
		Memory:         config.Memory,
		WarmRuns:       config.WarmRuns,
		Exclusive:      config.Exclusive,
		Lease:          config.Lease,
		Retention:      config.Retention,
		MaxStepTimeout: config.MaxStepTimeout,
		Now:            config.Now,
		Logger:         config.Logger,
		StepContext:    a.stepContext,
		OnFailed:       a.onFailed,
		OnPaused:       a.onPaused,
		Measure:        config.Measure,
		MeasureEnd:     config.MeasureEnd,
	}
	if config.TracerProvider != nil {
		tracer := telemetry.NewTracer(config.TracerProvider)
		engineConfig.Tracer, engineConfig.Intercept = tracer, tracer.Intercept
	}
	a.Engine = engine.New(engineConfig)
	for _, wire := range []func() error{a.wireWorkspace, a.wireModels, a.wireCollections, a.wireTriggers, a.wireFlows, a.wireClients} {
		if err := wire(); err != nil {
			return catalog.Extensions{}, err
		}
	}
	builtIn := definitionsOf(bulk.Define(a.Engine), a.Triggers.DefineRelay(), a.Studio.TrialWorkflow())
	return catalog.Extensions{Compiler: a.Studio, Hook: a.Triggers, BuiltIn: append(builtIn, a.collectionWorkflows()...)}, nil
}

func (a *App) stepContext(ctx context.Context) context.Context {
	for _, add := range a.stepValues {
		ctx = add(ctx)
	}
	return ctx
}

// Sweep makes up for lost wake-ups and notices, and deletes what has expired. Hosts call it every engine.SweepInterval.
func (a *App) Sweep(ctx context.Context) (engine.SweepReport, error) {
	// The engine's sweep comes last, as it uses whatever time is left.
	others := errors.Join(a.Triggers.Sweep(ctx), a.Approvals.Sweep(ctx), a.Tasks.Sweep(ctx), a.Studio.Connections.Sweep(ctx))
	report, err := a.Engine.Sweep(ctx)
	return report, errors.Join(others, err)
}

// Recover sends a wake-up for every schedule and unfinished run, for a waker that does not outlive its process.
func (a *App) Recover(ctx context.Context) error {
	return errors.Join(a.Triggers.Recover(ctx), a.Engine.Recover(ctx))
}

// FlushSpans exports the spans that the provider holds. A failure is only logged, as no run depends on them.
func (a *App) FlushSpans(ctx context.Context) {
	if err := telemetry.FlushSpans(ctx, a.config.TracerProvider); err != nil {
		a.config.Logger.Warn("spans could not be exported", "error", err)
	}
}

// Handler returns the HTTP API, whose paths start at the root. It is built
// by the first call, so that a process that only works on runs starts fast.
func (a *App) Handler() *api.Handler {
	return a.handler()
}
