package trigger

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/sdk/workflow"
)

// relayName is the built-in workflow that starts the listeners of a message that has several.
// Once its run is stored, in one write, all of them will be started.
const relayName = "perdura.relay"

const (
	listenersPerStep = 100
	parallelStarts   = 16
)

type relayInput struct {
	Message Message  `json:"message"`
	Targets []target `json:"listeners"`
}

type relayOutput struct {
	Started int `json:"started"`
}

// relay stores the relay's run. The loop guard pauses this one run, and not every listener.
func (t *Triggers) relay(ctx context.Context, m Message, targets []target) error {
	cause := m.Chain.cause(m.Kind, m.Name)
	m.Chain.Depth = min(m.Chain.Depth, run.MaxChainDepth)
	input, err := exactjson.Encode(relayInput{Message: m, Targets: targets})
	if err == nil {
		_, _, err = t.start(ctx, target{Workflow: relayName}, engine.StartRequest{ID: m.runID(relayName), Input: input, Cause: cause})
	}
	return err
}

// DefineRelay returns the relay workflow. Its steps find the triggers in their context.
func (t *Triggers) DefineRelay() workflow.Definition {
	return workflow.Define(relayName, func(ctx *workflow.Context, in relayInput) (out relayOutput, err error) {
		for targets := range slices.Chunk(in.Targets, listenersPerStep) {
			started, err := workflow.Step(ctx, "start listeners", func(ctx context.Context) (int, error) {
				return t.deliverAll(ctx, in.Message, targets)
			}, workflow.StepOptions{Timeout: 2 * time.Minute})
			if err != nil {
				return out, err
			}
			out.Started += started
		}
		return out, nil
	})
}

func (t *Triggers) deliverAll(ctx context.Context, m Message, targets []target) (int, error) {
	var count atomic.Int64
	var group errgroup.Group
	group.SetLimit(parallelStarts)
	for _, to := range targets {
		group.Go(func() error {
			runID, _, err := t.deliver(ctx, m, to)
			if runID != "" {
				count.Add(1)
			}
			return err
		})
	}
	err := group.Wait()
	return int(count.Load()), stepError(err)
}
