package trigger

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/run"
)

// ChainHeader carries a Chain on the requests that steps make, in case they come back as triggers.
const ChainHeader = "Perdura-Chain"

const (
	// A visit is written as placeChars of the hash of its place, followed by a hash of its own id.
	placeChars, visitChars = 6, 16
	maxTrailChars          = (run.MaxChainDepth + 1) * visitChars
)

// Chain describes the line of runs that led to a trigger. It is zero for a trigger from outside.
type Chain struct {
	// Depth is the depth of the runs that the trigger starts.
	Depth int `json:"depth,omitempty"`
	// Trail lists the chain's first visit to each place: a topic, a webhook or a started workflow.
	Trail string `json:"trail,omitempty"`

	// overHTTP says that the chain came in a request, whose sender can be refused.
	overHTTP bool
}

// chainAfter returns the chain of whatever a run triggers. A run without a trail is the root of a new tree of runs.
func chainAfter(h *run.Header) Chain {
	chain := Chain{Depth: min(h.Cause.Depth, run.MaxChainDepth) + 1, Trail: h.Cause.Trail}
	if chain.Trail == "" {
		return chain.withVisit("root", h.Incarnation)
	}
	return chain
}

// tree returns the trail's first visit, which all chains from the same root share.
func (c Chain) tree() string { return c.Trail[:visitChars] }

// visitTo returns the chain's first visit to a place, or "" if it has not been there.
func (c Chain) visitTo(place string) string {
	prefix := deriveID(place)[:placeChars]
	for trail := c.Trail; len(trail) >= visitChars; trail = trail[visitChars:] {
		if strings.HasPrefix(trail, prefix) {
			return trail[:visitChars]
		}
	}
	return ""
}

func (c Chain) withVisit(place, id string) Chain {
	if c.Trail == "" || len(c.Trail) < maxTrailChars && c.visitTo(place) == "" {
		c.Trail += deriveID(place)[:placeChars] + deriveID(place, id)[:visitChars-placeChars]
	}
	return c
}

func (c Chain) cause(kind run.CauseKind, source string) run.Cause {
	return run.Cause{Kind: kind, Source: source, Depth: c.Depth, Trail: c.Trail}
}

var chainPattern = regexp.MustCompile(fmt.Sprintf(`^(\d\d?):((?:[0-9a-z]{%d}){0,%d})$`, visitChars, maxTrailChars/visitChars))

// ParseChain reads the value of ChainHeader. For any other text, it returns the zero Chain.
func ParseChain(text string) Chain {
	parts := chainPattern.FindStringSubmatch(text)
	if parts == nil {
		return Chain{}
	}
	depth, _ := strconv.Atoi(parts[1])
	return Chain{Depth: depth, Trail: parts[2], overHTTP: true}
}

// Transport adds ChainHeader to the requests that are made with a step's context.
type Transport struct {
	Next http.RoundTripper
}

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if attempt := execution.AttemptFrom(request.Context()); attempt != nil {
		chain := chainAfter(attempt.Run())
		request = request.Clone(request.Context())
		request.Header.Set(ChainHeader, fmt.Sprint(chain.Depth, ":", chain.Trail))
	}
	return t.Next.RoundTrip(request)
}

// Continue returns the cause of a run that a request asks for, as part of the chain that the request carries, if any.
func (t *Triggers) Continue(ctx context.Context, request *http.Request, workflow string, cause run.Cause) (run.Cause, error) {
	chain := ParseChain(request.Header.Get(ChainHeader))
	if chain == (Chain{}) {
		return cause, nil
	}
	chain, err := t.guard(ctx, chain, startPlace(workflow), run.NewID(t.Now()), 1)
	return chain.cause(cause.Kind, cause.Source), err
}

func startPlace(workflow string) string { return "workflow#" + workflow }

// troublePlace returns the place that is added to a chain's trail when a run of the workflow fails or pauses.
func troublePlace(workflow string) string { return "failed#" + workflow }
