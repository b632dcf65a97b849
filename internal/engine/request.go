package engine

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/table"
)

// Request is an event that the run answers.
type Request struct {
	Name string
	// Key identifies the request among those of its name. A repeat with the same key is the same request.
	Key string
	// Payload is JSON. Empty means null.
	Payload []byte
}

// RequestStatus tells what has become of a request.
type RequestStatus string

// The statuses of a request. The last two are those of a run that has ended, and can change if it is retried.
const (
	RequestPending     RequestStatus = "pending"
	RequestReplied     RequestStatus = "replied"
	RequestRefused     RequestStatus = "refused"
	RequestNotTaken    RequestStatus = "not_taken"
	RequestInterrupted RequestStatus = "interrupted"
)

// Answer is the status of a request, with the run's reply or refusal if it has given one.
type Answer struct {
	Status RequestStatus
	run.Answer
}

// Ask buffers a request for a run, unless the run has it already. The same key with another body is an ErrConflict.
func (e *Engine) Ask(ctx context.Context, runID string, request Request) error {
	if err := checkRequest(request.Name, request.Key); err != nil {
		return err
	}
	payload, err := compactJSON("request", request.Payload)
	if err != nil {
		return err
	}
	digest := hashJSON(payload)
	h, err := e.Get(ctx, runID)
	if err != nil {
		return err
	}
	message := run.Message{Kind: run.MessageEvent, Name: run.RequestTypePrefix + request.Name, Request: run.RequestID(request.Name, request.Key)}
	if payload, err = e.sealIncoming(ctx, &h, message.Name, payload); err != nil {
		return err
	}

	admit := func(h *run.Header, message *run.Message) ([]table.Write, error) {
		known, err := e.store.Request(ctx, h, message.Request)
		switch {
		case err != nil:
			return nil, err
		case known.Exists() && bytes.Equal(known.Value.Digest, digest):
			return nil, run.ErrUnchanged
		case known.Exists():
			return nil, run.Refuse(run.ErrConflict, "the key %q belongs to a %q request with another body", request.Key, request.Name)
		}
		known.Value = run.Request{Seq: h.Messages + 1, Digest: digest}
		_, err = admitEvent(h, message)
		return []table.Write{known.Put()}, err
	}
	_, _, err = e.post(ctx, h, envelope{message: message, payload: payload, admit: admit})
	return err
}

func checkRequest(name, key string) error {
	if key == "" || len(key) > run.MaxKeyBytes {
		return run.Refuse(run.ErrInvalid, "the idempotency key of a request must be 1 to %d bytes long", run.MaxKeyBytes)
	}
	return run.CheckName("the request name", name)
}

// Answer returns what has become of a request, once it is not pending or after the given time.
// A request that the run never got is an ErrNotFound.
func (e *Engine) Answer(ctx context.Context, runID, name, key string, wait time.Duration) (answer Answer, err error) {
	if err := checkRequest(name, key); err != nil {
		return answer, err
	}
	// Changes are announced under the run's own id, and runID may be that of a start which the run took.
	h, err := e.Get(ctx, runID)
	if err != nil {
		return answer, err
	}
	changes := e.watchers.subscribe(h.ID, headerChanged)
	defer changes.cancel()
	err = e.poll(ctx, changes, wait, func() (_ bool, err error) {
		answer, err = e.readAnswer(ctx, runID, name, key)
		return answer.Status != RequestPending, err
	})
	return answer, err
}

func (e *Engine) readAnswer(ctx context.Context, runID, name, key string) (Answer, error) {
	// The header is read first. If it shows an ended run, the request's item has any answer that the run gave.
	h, err := e.Get(ctx, runID)
	if err != nil {
		return Answer{}, err
	}
	request, err := e.store.Request(ctx, &h, run.RequestID(name, key))
	if err != nil {
		return Answer{}, err
	}
	switch given := request.Value.Answer; {
	case !request.Exists():
		return Answer{}, run.Refuse(run.ErrNotFound, "the run %q has no %q request with the key %q", runID, name, key)
	case given != nil && given.NotTaken:
		return Answer{Status: RequestNotTaken}, nil
	case given != nil && given.Reply != nil:
		return Answer{Status: RequestReplied, Answer: *given}, nil
	case given != nil:
		return Answer{Status: RequestRefused, Answer: *given}, nil
	case request.Value.Seq < h.Starter:
		// The run has ended since the request came, whatever its status is now.
	case !h.Status.Ended() || request.Value.Seq > h.Messages || (h.StarterAfterCancel != 0 && request.Value.Seq > h.StarterAfterCancel):
		return Answer{Status: RequestPending}, nil
	}

	past, err := e.History(ctx, h)
	if err != nil {
		return Answer{}, err
	}
	if slices.ContainsFunc(past.Inbox.Untaken(), func(event *run.Message) bool { return event.Seq == request.Value.Seq }) {
		return Answer{Status: RequestNotTaken}, nil
	}
	return Answer{Status: RequestInterrupted}, nil
}

// Answer stores the run's state in the same write, so that a caller who has the reply sees the state that goes with it.
func (s *session) Answer(requestID string, answer run.Answer) error {
	if err := s.Flush(); err != nil {
		return err
	}
	if answer.Reply != nil {
		answer.Reply = run.Published(s.journal.hidden, answer.Reply)
	} else {
		answer.Refusal = run.Cut(s.journal.hidden.Shown(cmp.Or(answer.Refusal, "the run refused the request")), run.MaxMessageBytes)
	}
	err := s.lease.change(s.store, func(h *run.Header) ([]table.Write, error) {
		writes, err := s.engine.store.PutAnswer(s.store, h, requestID, answer)
		if err != nil {
			return nil, err
		}
		return s.publish(h, writes)
	})
	s.engine.watchers.notify(s.journal.runID, headerChanged)
	return err
}
