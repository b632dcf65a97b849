package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	"github.com/perdura/perdura/sdk/client"
)

const (
	backlogRuns = 20_000
	stepTime    = 2 * time.Second
	// Steps may start for stopGrace after a cancel or a hold, and are then counted for stopWatch.
	stopGrace, stopWatch = 2 * time.Second, 6 * time.Second

	fetchingRuns = 1000
	memoryLimit  = 512_000_000
	// timeLimit ends a measurement that hangs.
	timeLimit = 10 * time.Minute
)

// line is one measurement, with its target.
type line struct {
	title, target string
	// isNew says that the first release lacks the feature.
	isNew bool
	// goMemoryLimit is the server's GOMEMLIMIT, if any.
	goMemoryLimit string
	// measure gets a new server, and the URL of a site from newSite.
	measure func(ctx context.Context, p *process, site string) (result, error)
}

type result struct {
	figure string
	met    bool
}

var lines = []line{
	{title: "another workflow's run, behind 20,000 queued 2 s steps", target: "one step's time", measure: waitBehindBacklog},
	{title: "steps started 2 to 8 s after a bulk cancel of that backlog", target: "none", measure: stepsAfter(bulkCancel)},
	{title: "steps started 2 to 8 s after a hold of that backlog", target: "none", isNew: true, measure: stepsAfter(hold)},
	{
		title: "1,000 runs that each fetch and count 1 MB", target: "complete within 512 MB", measure: fetchAndCount,
		// This is what a server sets for itself in a container of that size.
		goMemoryLimit: strconv.Itoa(memoryLimit / 100 * 85),
	},
	{title: "flows of three http steps, started in batches", target: "2,200 a second", measure: threeRequests},
	{title: "webhooks of 100 KB, to a flow that returns one field", target: "1,000 a second", measure: webhooksFor(pickingFlow)},
	{title: "the same, with a filter and a tag from the body", target: "1,000 a second", isNew: true, measure: webhooksFor(filteringFlow)},
	{title: "webhooks of 100 KB, to a flow that returns all of its trigger", target: "1,000 a second", measure: webhooksFor(echoingFlow)},
}

func (l line) measureOn(ctx context.Context, binary string) (result, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	site := newSite()
	defer site.Close()
	p, err := startProcess(binary, site.Listener.Addr().String(), l.goMemoryLimit)
	if err != nil {
		return result{}, err
	}
	defer p.stop()
	return l.measure(ctx, p, site.URL)
}

// These are the paths of a site: 1 MB of JSON, and a few bytes of it.
const largePath, smallPath = "/large", "/small"

// newSite starts the loopback server that flows call.
func newSite() *httptest.Server {
	documents := map[string][]byte{largePath: records(1_000_000), smallPath: []byte(`{"id":7,"ok":true}`)}
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(documents[r.URL.Path])))
		_, _ = w.Write(documents[r.URL.Path]) // A server that is killed reads no more.
	}))
}

// records returns a JSON list of small objects, of about that many bytes.
func records(bytes int) []byte {
	list := []byte("[")
	for i := 0; len(list) < bytes; i++ {
		list = fmt.Appendf(list, `{"id":%d,"email":"person%d@example.com","total":%d.50,"paid":true},`, i, i*7919, i%977)
	}
	return append(list[:len(list)-1], ']')
}

func (p *process) startRuns(ctx context.Context, workflow string, count int) error {
	_, err := p.StartBatch(ctx, workflow, make([]client.Request[any], count))
	return err
}

func (p *process) execute(ctx context.Context, workflow string) (client.Run, error) {
	run, err := p.Execute(ctx, workflow, client.Request[any]{})
	if err == nil && run.Status != client.Completed {
		err = fmt.Errorf("a run of %s is %s", workflow, run.Status)
	}
	return run, err
}

func waitBehindBacklog(ctx context.Context, p *process, _ string) (result, error) {
	if err := p.startRuns(ctx, "busy", backlogRuns); err != nil {
		return result{}, err
	}
	began := time.Now()
	_, err := p.execute(ctx, "other")
	took := time.Since(began)
	return result{figure: fmt.Sprintf("%.2f s", took.Seconds()), met: took <= stepTime}, err
}

func bulkCancel(ctx context.Context, p *process) error {
	_, err := p.Bulk(ctx, client.Bulk{Action: client.Cancel, Filter: client.Filter{Workflow: "busy"}})
	return err
}

func hold(ctx context.Context, p *process) error {
	_, err := p.SetHeld(ctx, "busy", true)
	return err
}

// stepsAfter counts the steps of a backlog that start although it has been stopped.
func stepsAfter(stop func(context.Context, *process) error) func(context.Context, *process, string) (result, error) {
	return func(ctx context.Context, p *process, _ string) (result, error) {
		if err := p.startRuns(ctx, "busy", backlogRuns); err != nil {
			return result{}, err
		}
		from := time.Now().Add(stopGrace)
		until := from.Add(stopWatch)
		if err := stop(ctx, p); err != nil {
			return result{}, err
		}
		time.Sleep(time.Until(until))

		var starts []time.Time
		run, err := p.execute(ctx, "step-starts")
		if err == nil {
			err = json.Unmarshal(run.Output, &starts)
		}
		early, late := 0, 0
		for _, at := range starts {
			if at.Before(from) {
				early++
			} else if at.Before(until) {
				late++
			}
		}
		if err == nil && (early == 0 || early == backlogRuns) {
			err = errors.New("there was no backlog to stop")
		}
		return result{figure: strconv.Itoa(late), met: late == 0}, err
	}
}

const countingFlow = `
name: count
trigger: {type: api}
steps:
  - {id: fetch, type: http, url: %q}
  - {id: count, type: transform, op: count, value: {$var: fetch.body}}`

// fetchAndCount stops the server once it has passed the limit, as a container would.
func fetchAndCount(ctx context.Context, p *process, site string) (result, error) {
	if err := p.publish(ctx, "count", fmt.Sprintf(countingFlow, site+largePath)); err != nil {
		return result{}, err
	}
	began, ended := time.Now(), make(chan error, 1)
	go func() { ended <- p.completeRuns(ctx, "count", fetchingRuns) }()
	for complete := false; ; {
		select {
		case err := <-ended:
			if err != nil {
				return result{}, err
			}
			complete = true
		case <-time.After(100 * time.Millisecond):
		}
		peak, err := p.peakBytes()
		switch seconds := time.Since(began).Seconds(); {
		case err != nil:
			return result{}, err
		case peak > memoryLimit:
			return result{figure: fmt.Sprintf("over the limit after %.1f s", seconds)}, nil
		case complete:
			cpu, err := p.cpuTime()
			return result{figure: fmt.Sprintf("complete in %.0f s, with %d MB and %.0f s of CPU", seconds, peak/1e6, cpu.Seconds()), met: true}, err
		}
	}
}

func (p *process) completeRuns(ctx context.Context, workflow string, count int) error {
	runs, err := p.StartBatch(ctx, workflow, make([]client.Request[any], count))
	if err != nil {
		return err
	}
	for _, started := range runs {
		run, err := p.Wait(ctx, started.ID)
		if err != nil {
			return err
		}
		if run.Status != client.Completed {
			return fmt.Errorf("a run is %s: %+v %+v", run.Status, run.Reason, run.Error)
		}
	}
	return nil
}
