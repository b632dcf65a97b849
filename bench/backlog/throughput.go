package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdura/perdura/sdk/client"
)

const (
	httpRuns, httpRunsTarget = 10_000, 2200

	deliveries, deliveriesTarget = 2000, 1000
	senders                      = 64
)

const threeRequestsFlow = `
name: measured
trigger: {type: api}
steps:
  - {id: first, type: http, url: %[1]q}
  - {id: second, type: http, url: %[1]q, body: {id: {$var: first.body.id}}}
  - {id: third, type: http, url: %[1]q, body: {id: {$var: second.body.id}}}`

// These take a webhook. The last stores it twice more, as the trigger has the body under two names.
const (
	pickingFlow = `
name: measured
trigger: {type: webhook}
steps:
  - {id: seen, type: set, value: {$var: trigger.body.commits.799.sha}}
output: {$var: seen.value}`

	filteringFlow = `
name: measured
trigger: {type: webhook, when: {left: {$var: trigger.body.action}, op: eq, right: pushed}}
tags: {action: {$var: trigger.body.action}}
steps:
  - {id: seen, type: set, value: {$var: trigger.body.commits.799.sha}}
output: {$var: seen.value}`

	echoingFlow = `
name: measured
trigger: {type: webhook}
steps:
  - {id: seen, type: set, value: {$var: trigger}}
output: {$var: seen.value}`
)

func (p *process) publish(ctx context.Context, name, flow string) error {
	if _, err := p.SaveDraft(ctx, name, []byte(flow), client.SaveOptions{}); err != nil {
		return err
	}
	_, err := p.Publish(ctx, name, "")
	return err
}

func threeRequests(ctx context.Context, p *process, site string) (result, error) {
	if err := p.publish(ctx, "measured", fmt.Sprintf(threeRequestsFlow, site+smallPath)); err != nil {
		return result{}, err
	}
	return p.rateOfRuns(ctx, httpRuns, httpRunsTarget, func() error { return p.startRuns(ctx, "measured", httpRuns) })
}

func webhooksFor(flow string) func(context.Context, *process, string) (result, error) {
	return func(ctx context.Context, p *process, _ string) (result, error) {
		if err := p.publish(ctx, "measured", flow); err != nil {
			return result{}, err
		}
		if _, err := p.SetLive(ctx, "measured", true); err != nil {
			return result{}, err
		}
		hook, err := p.Webhook(ctx, "measured")
		if err != nil {
			return result{}, err
		}
		body := commits()
		return p.rateOfRuns(ctx, deliveries, deliveriesTarget, func() error { return deliverAll(ctx, hook.URL, body) })
	}
}

// commits returns about 100 KB of JSON, whose ids and hashes keep it from compressing to nothing.
func commits() []byte {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // The body must be the same each time.
	const commit = `{"id":%d,"sha":"%016x%016x","message":"Mend the export of row %d","author":{"login":"user%d"}}`
	list := make([]string, 800)
	for i := range list {
		list[i] = fmt.Sprintf(commit, random.Uint32(), random.Uint64(), random.Uint64(), i, random.IntN(100))
	}
	return []byte(`{"action":"pushed","commits":[` + strings.Join(list, ",") + `]}`)
}

func deliverAll(ctx context.Context, url string, body []byte) error {
	sender := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
	defer sender.CloseIdleConnections()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(senders)
	for i := range deliveries {
		group.Go(func() error { return deliver(ctx, sender, url, strconv.Itoa(i), body) })
	}
	return group.Wait()
}

func deliver(ctx context.Context, sender *http.Client, url, id string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", id)
	response, err := sender.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusAccepted {
		err = fmt.Errorf("a delivery was answered %d: %s", response.StatusCode, answer)
	}
	return err
}

// rateOfRuns times the runs that start makes, from the first request until all have completed.
func (p *process) rateOfRuns(ctx context.Context, runs int, target float64, start func() error) (result, error) {
	began := time.Now()
	if err := start(); err != nil {
		return result{}, err
	}
	if err := p.awaitIdle(ctx); err != nil {
		return result{}, err
	}
	rate := float64(runs) / time.Since(began).Seconds()
	cpu, err := p.cpuTime()
	if err != nil {
		return result{}, err
	}
	counts, err := p.Count(ctx, client.Filter{Status: client.Completed})
	if err == nil && counts.Total != runs {
		err = fmt.Errorf("%d of %d runs have completed", counts.Total, runs)
	}
	figure := fmt.Sprintf("%.0f a second, with %.2f ms of the server's CPU each", rate, cpu.Seconds()*1000/float64(runs))
	return result{figure: figure, met: rate >= target}, err
}

// awaitIdle returns once no run is queued or running. It waits for the newest such run, since polling would take the server's time.
func (p *process) awaitIdle(ctx context.Context) error {
	for _, status := range []client.Status{client.Queued, client.Running} {
		for run, err := range p.List(ctx, client.Filter{Status: status}) {
			if err == nil {
				_, err = p.Wait(ctx, run.ID)
			}
			if err != nil {
				return err
			}
			return p.awaitIdle(ctx)
		}
	}
	return nil
}
