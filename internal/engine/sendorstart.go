package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// SendOrStart buffers an event for the run that has the request's id. If there is no such run, it stores one
// together with the event. A run that has completed or was cancelled starts again, as a new segment,
// and one that is being cancelled does so afterwards.
// It reports whether it started the run. The input and the tags are used only for that.
func (e *Engine) SendOrStart(ctx context.Context, request StartRequest, event Event) (h run.Header, started bool, err error) {
	if err := run.CheckName("the run id", request.ID); err != nil {
		return h, false, err
	}
	if event.Payload, err = event.check(); err != nil {
		return h, false, err
	}
	if request.Input, err = compactJSON("input", request.Input); err != nil {
		return h, false, err
	}
	starter, err := e.starterFor(ctx, request, event)
	if err != nil {
		return h, false, err
	}

	h, err = e.Get(ctx, request.ID)
	if errors.Is(err, run.ErrNotFound) {
		if h, started, err = e.startWithEvent(ctx, request, event); started {
			return h, true, nil
		}
	}
	if err != nil {
		return h, false, err
	}
	if h.Workflow != request.Workflow {
		return run.Header{}, false, run.Refuse(run.ErrConflict, "the id %q belongs to a run of another workflow", h.ID)
	}
	return e.sendOrStartAgain(ctx, h, event, starter)
}

// starterFor checks a start, and returns the envelope of an event that can make it. The event's payload is left out.
func (e *Engine) starterFor(ctx context.Context, request StartRequest, event Event) (envelope, error) {
	s, err := e.newStart(ctx, request)
	if err != nil {
		return envelope{}, err
	}
	if s.policy.Merges() {
		return envelope{}, run.Refuse(run.ErrInvalid,
			"the workflow %q debounces, batches or skips starts, so a start cannot count on its own id; start it, then send the event", request.Workflow)
	}
	if len(s.files.given) > 0 {
		return envelope{}, run.Refuse(run.ErrInvalid, "an input that goes with an event cannot hold files; start the run, then send the event")
	}
	input, err := e.sealIncoming(ctx, &s.fresh, "", request.Input)
	message := run.Message{Kind: run.MessageEvent, Name: event.Type, StartTags: s.fresh.Tags}
	return envelope{message: message, startInput: input, key: event.Key}, err
}

// startWithEvent stores a run and its first event in one transaction. It returns the existing run if the id is taken.
func (e *Engine) startWithEvent(ctx context.Context, request StartRequest, event Event) (run.Header, bool, error) {
	// saved is the header under which a large payload has been stored.
	var saved run.Header
	request.AnyInput = true
	request.withRun = func(h *run.Header) ([]table.Write, error) {
		payload, err := e.sealIncoming(ctx, h, event.Type, event.Payload)
		if err != nil {
			return nil, err
		}
		packed := e.store.Pack(payload, run.ItemRoom)
		if h.HasBlobs = h.HasBlobs || packed.Form == run.InBlob; !packed.Inline() {
			saved = *h
		}
		if err := e.store.Save(ctx, stored.FewTries, h.Incarnation, packed); err != nil {
			return nil, err
		}
		message := run.Message{Kind: run.MessageEvent, At: e.now(), Name: event.Type, Payload: packed.Payload}
		return h.Post(message, receiptName(message, event.Key)), nil
	}
	h, created, err := e.Start(ctx, request)
	if err == nil && !created && saved.ID != "" {
		err = e.store.DeleteBody(ctx, saved)
	}
	return h, created, err
}

func (e *Engine) sendOrStartAgain(ctx context.Context, h run.Header, event Event, item envelope) (_ run.Header, started bool, err error) {
	if item.payload, err = e.sealIncoming(ctx, &h, event.Type, event.Payload); err != nil {
		return h, false, err
	}
	item.admit = func(h *run.Header, message *run.Message) (writes []table.Write, err error) {
		switch started = h.Status.Ended(); {
		case h.Status == run.Failed || h.Rollback == run.RollbackFailed:
			return nil, wrongState(h, "starting it again would discard a failure; retry it first")
		case started:
			if writes, err = e.startAgainAt(ctx, h, h.Messages+1); err != nil {
				return nil, err
			}
		case h.Cancel != run.CancelNone && h.StarterAfterCancel == 0:
			h.StarterAfterCancel, started = h.Messages+1, true
		}
		_, err = admitEvent(h, message)
		return writes, err
	}
	for {
		var posted bool
		if h, posted, err = e.post(ctx, h, item); !errors.Is(err, errNotFinalized) {
			return h, posted && started, err
		}
		if h, err = e.finalize(ctx, h); err != nil {
			return h, false, err
		}
	}
}

// startAgainAt queues an ended run for a new segment, which begins with the event of a given number.
func (e *Engine) startAgainAt(ctx context.Context, h *run.Header, starter int64) ([]table.Write, error) {
	h.StartsAgain, h.Starter = true, starter
	return e.restart(ctx, h)
}

// startAfterCancel ends the finalizing of a run that got an event from SendOrStart while it was being cancelled.
func (e *Engine) startAfterCancel(ctx context.Context, cancelled run.Header) (run.Header, error) {
	h, err := e.store.Update(ctx, cancelled, func(h *run.Header) ([]table.Write, error) {
		if !h.Finalizing || h.Restarts != cancelled.Restarts {
			return nil, run.ErrUnchanged
		}
		h.Finalizing = false
		return e.startAgainAt(ctx, h, h.StarterAfterCancel)
	})
	if err == nil {
		e.announce(ctx, &h)
	}
	return h, err
}

// startAgain begins a new segment for the oldest event from SendOrStart that the run ended without taking.
func (s *session) startAgain() (ending, error) {
	before, buffered := splitEvents(s.journal.history.Inbox.Untaken(), s.lease.header().Starter)
	at := slices.IndexFunc(buffered, canStart)
	if at < 0 {
		return s.faulted(fmt.Errorf("%w: the event that starts the run again is missing", stored.ErrCorrupt))
	}
	input, err := s.Load(buffered[at].StartInput)
	if err != nil {
		return s.faulted(err)
	}
	if err := s.leaveBehind(before); err != nil {
		return s.faulted(err)
	}
	result, err := s.continueAsNew(input, buffered[at].Seq)
	if err != nil {
		return s.faulted(err)
	}
	result.next.tags = buffered[at].StartTags
	return result, nil
}

// leaveBehind marks the requests among some events as not taken. The journal shows that too, but it will be deleted.
func (s *session) leaveBehind(events []*run.Message) error {
	for _, event := range events {
		if event.Request == "" {
			continue
		}
		err := s.lease.change(s.store, func(h *run.Header) ([]table.Write, error) {
			return s.engine.store.PutAnswer(s.store, h, event.Request, run.Answer{NotTaken: true})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func canStart(event *run.Message) bool { return !event.StartInput.IsZero() }

// splitEvents divides events, which are oldest first, into those before a number and the rest.
func splitEvents(events []*run.Message, seq int64) (before, rest []*run.Message) {
	at := sort.Search(len(events), func(i int) bool { return events[i].Seq >= seq })
	return events[:at], events[at:]
}
