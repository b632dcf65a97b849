package api

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/sdk/client"
)

const (
	// listedMessageBytes is where messages are cut in a response that holds many runs.
	listedMessageBytes = 300
	// shownInputBytes is the largest input that comes with a run.
	shownInputBytes = 16 << 10
)

// viewRun shows a header, with the payloads that are small enough to be in it as they are.
func viewRun(h run.Header) client.Run {
	view := client.Run{
		ID: h.ID, Workflow: h.Workflow, Version: h.Version, Status: client.Status(h.Status), Reason: viewReason(h.Reason),
		Input: plain(h.Input), InputBytes: h.Input.Len(),
		Output: plain(h.Output), OutputBytes: h.Output.Len(),
		Error: viewFailure(h.Error), Rollback: string(h.Rollback), RollbackError: viewFailure(h.RollbackError),
		Parent: h.Parent.ID, CreatedAt: h.Created.Time(), ChangedAt: h.Changed.Time(),
		Cause: client.Cause{Kind: string(h.Cause.Kind), Source: h.Cause.Source}, Usage: viewUsage(h.Account.Settled),
	}
	view.Priority, view.MergedStarts, view.SupersededBy = string(h.Priority), h.Merged.Starts, h.SupersededBy
	view.HasState, view.UntakenEvents = h.State != run.StateRef{}, h.Untaken
	view.Continuations, view.ContinuedAt = h.Segment.Number, h.Segment.Began.Time()
	view.HasStreams, view.Tags = h.HasStreams, maps.Clone(h.Tags)
	view.FailedItems = h.FailedItems
	view.Controls = convertNames[client.Action](engine.Controls(h))
	if h.Status == run.Waiting || (h.IsDeferred() && h.Reason.Code == h.Deferral.Reason) {
		view.WakesAt = h.Due.Time()
	}
	switch {
	case view.AtRest():
	case h.Cancel != run.CancelNone:
		view.Stopping = client.Cancel
	case h.PauseRequested:
		view.Stopping = client.Pause
	}
	return view
}

// viewListedRun is viewRun with short messages and no stacks.
func viewListedRun(h run.Header) client.Run {
	view := viewRun(h)
	if view.Reason != nil {
		view.Reason.Message = run.Cut(view.Reason.Message, listedMessageBytes)
	}
	for _, failure := range []*client.Failure{view.Error, view.RollbackError} {
		if failure != nil {
			failure.Message, failure.Stack = run.Cut(failure.Message, listedMessageBytes), ""
		}
	}
	return view
}

// runViewer turns runs and their payloads into responses.
type runViewer struct {
	Engine *engine.Engine
	// WholeResponses is as in Config.
	WholeResponses bool
	recent         recentPayload
}

// viewWholeRun is viewRun with what takes further reads: the budget, unknown outcomes and the payloads that fit in a response.
func (s *runViewer) viewWholeRun(ctx context.Context, h run.Header) (view client.Run, err error) {
	view = viewRun(s.Engine.ShowHold(ctx, h))
	view.Budget, err = viewBudget(ctx, s.Engine, h)
	if err == nil && h.Status == run.Paused && h.Reason.Code == run.ReasonOutcomeUnknown {
		view.UnknownOutcomes, err = s.Engine.UnknownOutcomes(ctx, h)
	}
	if err == nil && view.InputBytes <= shownInputBytes {
		view.Input, err = s.Engine.Load(ctx, h, h.Input)
	}
	if err == nil && s.fits(view.OutputBytes) {
		view.Output, err = s.Engine.Load(ctx, h, h.Output)
	}
	return view, err
}

func plain(payload run.Payload) json.RawMessage {
	return payload.PlainJSON()
}

func viewReason(reason run.Reason) *client.Reason {
	if reason.Code == "" {
		return nil
	}
	return new(client.Reason{Code: string(reason.Code), Message: reason.Message})
}

func viewFailure(failure *run.Failure) *client.Failure {
	if failure == nil {
		return nil
	}
	return &client.Failure{Step: failure.Step, Message: failure.Message, Stack: failure.Stack, NonRetryable: failure.NonRetryable}
}

func (s *runViewer) replyWithStart(ctx context.Context, h *run.Header, created bool, err error) (*startReply[client.Run], error) {
	if err != nil {
		return nil, err
	}
	if created && !h.Status.Ended() && h.Status != run.Paused {
		return &startReply[client.Run]{Status: startStatus(true), Body: viewRun(*h)}, nil
	}
	view, err := s.viewWholeRun(ctx, *h)
	return &startReply[client.Run]{Status: startStatus(created), Body: view}, err
}
