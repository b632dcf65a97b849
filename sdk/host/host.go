// Package host runs Perdura in one process, on SQLite and a folder.
//
// [Main] makes a program into the `perdura` command, with its own workflows.
// [Open] puts the engine inside a service that already has a main function.
package host

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/perdura/perdura/internal/app"
	"github.com/perdura/perdura/internal/base/membudget"
	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/telemetry"
	"github.com/perdura/perdura/internal/engine/telemetry/otlp"
	"github.com/perdura/perdura/internal/engine/telemetry/prom"
	"github.com/perdura/perdura/internal/store/blob/folder"
	"github.com/perdura/perdura/internal/store/table/sqlite"
	"github.com/perdura/perdura/internal/store/wake/timer"
	"github.com/perdura/perdura/sdk/capability"
	"github.com/perdura/perdura/sdk/client"
	"github.com/perdura/perdura/sdk/workflow"
)

// DefaultWorkers is how many runs advance at once, if memory allows, unless Config says otherwise. A waiting run takes no worker.
const DefaultWorkers = 1024

// warmRuns is the most long runs that stay in memory at a wait. Their size is bounded too.
const warmRuns = 10_000

// serviceName is that of the spans, unless OTEL_SERVICE_NAME gives another.
const serviceName = "perdura"

// Config describes a host. Only Data is required.
type Config struct {
	// Data is the folder that holds all state. It is created if need be, and only one host can use it at a time.
	Data      string
	Workflows []workflow.Definition
	// Capabilities are the types of step that flows may use beside the built-in ones.
	Capabilities []capability.Capability

	// Key becomes the owner's API key if the folder has none, or if ResetKey is set, which
	// revokes the earlier keys. If it is empty, one is generated. It is kept in the file owner.key.
	Key      string
	ResetKey bool

	// PublicURL is where others reach [Host.Handler], with any prefix. Webhook URLs, links in email
	// and jobs' callback URLs start with it. Without it, email holds no links, and such a job pauses its run.
	PublicURL string
	// AllowHosts lists the private HOST:PORT addresses that steps may reach through package outbound.
	AllowHosts []string
	// Mail says how email is sent. Without a server, it is kept unsent in the outbox.
	Mail Mail
	// Retention is how long an ended run is kept, 30 days if zero.
	Retention time.Duration
	Workers   int
	Logger    *slog.Logger
	// TracerProvider, if set, gets the spans of runs and steps, in place of the provider that the
	// OTEL_* variables describe. Close flushes it. See package tracing.
	TracerProvider trace.TracerProvider
}

// Host is an engine that is working on the runs of a data folder.
type Host struct {
	app    *app.App
	table  *sqlite.Table
	folder *dataFolder

	metrics *prom.Metrics
	// ownProvider is set if the host made its tracer provider, and so must close it.
	ownProvider *otlp.Provider

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open locks the data folder and goes on with its unfinished runs. The caller must close the host.
func Open(config Config) (*Host, error) {
	locked, err := lockFolder(config.Data)
	if err != nil {
		return nil, err
	}
	var ownProvider *otlp.Provider
	if config.TracerProvider == nil {
		if ownProvider = otlp.FromEnv(serviceName, cmp.Or(config.Logger, slog.Default())); ownProvider != nil {
			config.TracerProvider = ownProvider
		}
	}
	h, err := open(locked, config)
	if err != nil {
		ownProvider.Close()
		return nil, errors.Join(err, locked.unlock())
	}
	h.ownProvider = ownProvider
	return h, nil
}

// Payloads of up to largestItem bytes go into the database, where many share one sync. A file takes several of its own.
const largestItem = 128 << 10

func open(locked *dataFolder, config Config) (_ *Host, err error) {
	if config.Workers < 0 || config.Retention < 0 {
		return nil, errors.New("neither the workers nor the retention can be negative")
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	workspace, err := locked.workspaceConfig(config.PublicURL, config.Mail, config.Logger)
	if err != nil {
		return nil, err
	}
	blobs, err := folder.Open(filepath.Join(locked.path, "blobs"))
	if err != nil {
		return nil, err
	}
	table, err := sqlite.Open(locked.databasePath())
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			table.Close()
		}
	}()

	h := &Host{table: table, folder: locked, metrics: prom.New()}
	timers := timer.New()
	h.app, err = app.New(app.Config{
		Table: table, Blobs: blobs, Waker: timers,
		LargestItem:    largestItem,
		Workflows:      config.Workflows,
		FlowsConfig:    app.FlowsConfig{Capabilities: config.Capabilities},
		AllowHosts:     config.AllowHosts,
		WholeResponses: true,
		Workers:        cmp.Or(config.Workers, DefaultWorkers),
		Memory:         membudget.ForProcess(),
		WarmRuns:       warmRuns,
		Exclusive:      true,
		Retention:      config.Retention,
		Logger:         config.Logger,
		TracerProvider: config.TracerProvider,
		Measure:        h.metrics.Measure,
		MeasureEnd:     h.metrics.Ended,
		Metrics:        h.serveMetrics,

		WorkspaceConfig: workspace,
		ModelsConfig:    modelsConfig(),
	})
	if err != nil {
		return nil, err
	}
	if err := h.app.Catalog.Sync(context.Background()); err != nil {
		return nil, err
	}
	if err := locked.ensureOwnerKey(context.Background(), h.app.Keys, config); err != nil {
		return nil, err
	}

	var ctx context.Context
	ctx, h.stop = context.WithCancel(context.Background())
	h.background.Go(func() { timers.Run(ctx, h.app.Triggers.Route(h.app.Engine.Dispatch)) })
	h.background.Go(func() { h.recoverAndSweep(ctx, config.Logger) })
	return h, nil
}

func (h *Host) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	workflows, err := h.app.Catalog.List(r.Context())
	if err != nil {
		return err
	}
	for _, listed := range workflows {
		if listed.Version > 0 {
			h.metrics.Declare(listed.Name)
		}
	}
	return h.metrics.Serve(w, r, h.app.Engine)
}

// recoverAndSweep wakes the runs that an earlier process left, and then sweeps until ctx ends.
func (h *Host) recoverAndSweep(ctx context.Context, logger *slog.Logger) {
	ticker := time.NewTicker(engine.SweepInterval)
	defer ticker.Stop()
	if err := h.app.Recover(ctx); err != nil && ctx.Err() == nil {
		logger.Warn("not every unfinished run could be woken, so the sweeper will wake the rest", "error", err)
	}
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		sweep, cancel := context.WithTimeout(ctx, engine.SweepInterval)
		if _, err := h.app.Sweep(sweep); err == nil {
			h.metrics.Measure(telemetry.Sweeps, 1)
		} else if ctx.Err() == nil {
			logger.Warn("a sweep failed, and the next will go on with it", "error", err)
		}
		if err := h.table.Shrink(ctx); err != nil && ctx.Err() == nil {
			logger.Warn("the database file could not be made smaller", "error", err)
		}
		cancel()
	}
}

// Handler returns the HTTP API, which checks API keys itself. Mount it under a prefix with http.StripPrefix.
func (h *Host) Handler() http.Handler {
	return h.app.Handler()
}

// Client returns a client that acts as the owner, and needs no network. A step gets one from [client.FromContext].
func (h *Host) Client() *client.Client {
	return h.app.HostClient
}

// Close lets running steps finish and records them, starts no others, and gives up the data folder.
// If ctx ends first those steps are cancelled, which uses up no retry. The next host goes on with their runs.
func (h *Host) Close(ctx context.Context) error {
	h.app.Engine.Close(ctx)
	h.stop()
	h.background.Wait()
	h.app.FlushSpans(context.WithoutCancel(ctx))
	h.ownProvider.Close()
	return errors.Join(h.table.Close(), h.folder.unlock())
}
