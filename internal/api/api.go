// Package api is the HTTP API. It names no address of its own, so it works under any prefix.
//
// Each concern is a service: a type that holds only what its handlers need, and registers their routes.
package api

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/ratelimit"
	"github.com/perdura/perdura/internal/flow/catalog"
	"github.com/perdura/perdura/internal/flow/memory"
	"github.com/perdura/perdura/internal/flow/studio"
	"github.com/perdura/perdura/internal/trigger"
	"github.com/perdura/perdura/internal/workspace/access"
	"github.com/perdura/perdura/internal/workspace/approval"
	"github.com/perdura/perdura/internal/workspace/audit"
	"github.com/perdura/perdura/internal/workspace/callback"
	"github.com/perdura/perdura/internal/workspace/follow"
	"github.com/perdura/perdura/internal/workspace/library"
	"github.com/perdura/perdura/internal/workspace/mail"
	"github.com/perdura/perdura/internal/workspace/price"
	"github.com/perdura/perdura/internal/workspace/provider"
	"github.com/perdura/perdura/internal/workspace/secret"
	"github.com/perdura/perdura/internal/workspace/settings"
	"github.com/perdura/perdura/internal/workspace/task"
	"github.com/perdura/perdura/internal/workspace/variable"
)

// Services are the parts of a deployment that the API serves. Every field is required.
type Services struct {
	Engine   *engine.Engine
	Catalog  *catalog.Catalog
	Studio   *studio.Studio
	Triggers *trigger.Triggers

	Members  *access.Members
	Keys     *access.Keys
	Sessions *access.Sessions
	Audit    *audit.Log
	Secrets  *secret.Store
	Settings *settings.Store

	Variables  *variable.Store
	FlowMemory *memory.Store

	Library *library.Store
	// HasIndex says that a workflow has brought a collection.Backend.
	HasIndex bool

	Mailer    *mail.Mailer
	Outbox    *mail.Outbox
	Tasks     *task.Store
	Approvals *approval.Desk

	Providers *provider.Store
	Prices    *price.Store
	Limits    *ratelimit.Limiter
	Callbacks *callback.Desk

	FollowTokens *follow.Tokens

	// StandardPermissions are those that a new member has unless others are named.
	StandardPermissions []string
}

// Config wires the API.
type Config struct {
	Services
	// Outbound is the guarded client that steps use.
	Outbound *http.Client
	// PublicURL, if set, starts each webhook's URL and sign-in link. Otherwise they are built from the request's own URL.
	PublicURL string
	// Metrics, if set, answers a scrape by Prometheus, or returns an error and writes nothing.
	Metrics func(http.ResponseWriter, *http.Request) error
	// WholeResponses lifts the limit that keeps each response within what Lambda can return.
	WholeResponses bool
	WaitSlots      WaitSlots
	Now            func() time.Time
	Logger         *slog.Logger
}

// Handler serves the API.
type Handler struct {
	*router
}

// New returns the API's handler.
func New(c Config) *Handler {
	starts := newStartService(c)
	reports, audits, runs := starts.reporter, starts.auditor, starts.runViewer
	guards := &guard{reporter: reports, Engine: c.Engine, Members: c.Members, Keys: c.Keys, Sessions: c.Sessions, FollowTokens: c.FollowTokens}
	r := newRouter(guards, audits, c.WaitSlots, c.Now)

	webhooks := &webhookService{Catalog: c.Catalog, Studio: c.Studio, Triggers: c.Triggers, Now: c.Now, PublicURL: c.PublicURL}
	workflows := &workflowViewer{Catalog: c.Catalog, Engine: c.Engine, Members: c.Members, webhooks: webhooks}

	for _, service := range []interface{ register(*router) }{
		starts,
		&livingService{startService: starts},
		&runService{runViewer: runs, Now: c.Now},
		&overviewService{Engine: c.Engine, Now: c.Now},
		&feedService{runViewer: runs},
		&followService{Tokens: c.FollowTokens},
		&exportService{runViewer: runs},
		&controlService{Engine: c.Engine},
		&callbackService{reporter: reports, Callbacks: c.Callbacks},
		&streamService{guard: guards, Engine: c.Engine, WholeResponses: c.WholeResponses},

		&workflowService{workflowViewer: workflows, Studio: c.Studio},
		&draftService{workflowViewer: workflows, auditor: audits, Studio: c.Studio, Settings: c.Settings},
		&lifecycleService{workflowViewer: workflows, Studio: c.Studio},
		&versionService{Catalog: c.Catalog, Studio: c.Studio, Members: c.Members},
		&editorService{runViewer: runs, Studio: c.Studio},
		&triggerService{Catalog: c.Catalog, Triggers: c.Triggers, Now: c.Now},
		webhooks,

		&sessionService{auditor: audits, Sessions: c.Sessions, Keys: c.Keys, Settings: c.Settings},
		&memberService{
			Members: c.Members, Keys: c.Keys, Sessions: c.Sessions, Studio: c.Studio,
			StandardPermissions: c.StandardPermissions, PublicURL: c.PublicURL,
		},
		&keyService{Members: c.Members, Keys: c.Keys},
		&secretService{Secrets: c.Secrets, Providers: c.Providers, Studio: c.Studio},
		&variableService{Variables: c.Variables, Studio: c.Studio},
		&connectionService{auditor: audits, reporter: reports, Studio: c.Studio, PublicURL: c.PublicURL},
		&importService{Operations: c.Studio.Operations},
		&memoryService{Memory: c.FlowMemory, Catalog: c.Catalog},
		&collectionService{startService: starts, Library: c.Library, Available: c.HasIndex},
		&settingsService{Settings: c.Settings},
		audits,

		&taskService{Tasks: c.Tasks, Now: c.Now},
		&approvalService{runViewer: runs, Approvals: c.Approvals},
		&approvalLinkService{auditor: audits, reporter: reports, Approvals: c.Approvals, WholeResponses: c.WholeResponses},
		&outboxService{Mailer: c.Mailer, Outbox: c.Outbox},

		&creditService{Engine: c.Engine, Now: c.Now},
		&providerService{Providers: c.Providers, Studio: c.Studio, Outbound: c.Outbound},
		&modelService{Prices: c.Prices, Limits: c.Limits},
		&metricsService{guard: guards, serve: c.Metrics},
		&mcpService{guard: guards, api: r},
	} {
		service.register(r)
	}
	return &Handler{router: r}
}

func newStartService(c Config) *startService {
	return &startService{
		runViewer: &runViewer{Engine: c.Engine, WholeResponses: c.WholeResponses},
		auditor:   &auditor{Audit: c.Audit, Logger: c.Logger},
		reporter:  &reporter{Logger: c.Logger},
		Catalog:   c.Catalog, Studio: c.Studio, Triggers: c.Triggers,
	}
}
