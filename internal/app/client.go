package app

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/perdura/perdura/internal/trigger"
	"github.com/perdura/perdura/internal/workspace/access"
	"github.com/perdura/perdura/sdk/client"
)

// wireClients makes the clients that act as the owner, and call this process's API without a network.
func (a *App) wireClients() (err error) {
	connect := func(transport http.RoundTripper) (*client.Client, error) {
		return client.New(client.Config{URL: "http://in-process.invalid", Key: "unused", HTTPClient: &http.Client{Transport: transport}})
	}
	if a.HostClient, err = connect(inProcess{a}); err != nil {
		return err
	}
	// What a step starts continues its run's chain of triggers, so that the loop guard sees it.
	forSteps, err := connect(trigger.Transport{Next: inProcess{a}})
	a.stepValues = append(a.stepValues, func(ctx context.Context) context.Context { return client.NewContext(ctx, forSteps) })
	return err
}

// inProcess is the transport of those clients.
type inProcess struct{ app *App }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	p.app.Handler().ServeHTTP(recorder, request.WithContext(access.InProcess(request.Context())))
	return recorder.Result(), nil
}

// Start is found by sdk/client, which then starts runs without HTTP.
func (p inProcess) Start(ctx context.Context, workflow string, request client.Request[json.RawMessage], wait time.Duration) (client.Run, error) {
	return p.app.starter.Start(ctx, workflow, request, wait)
}
