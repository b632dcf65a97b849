package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/perdura/perdura/internal/engine/history"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// Event is a message for a run's WaitForEvent.
type Event struct {
	Type string
	// Payload is JSON. Empty means null.
	Payload []byte
	// Key makes sending safe to repeat: a run takes one event per type and key.
	Key string
	// Own marks an event of Perdura's own, which alone may have a type that starts with OwnEventPrefix.
	Own bool
}

// OwnEventPrefix starts the event types that nobody can send, such as an approval's decision.
const OwnEventPrefix = history.OwnEventPrefix

func isOwnEvent(eventType string) bool { return strings.HasPrefix(eventType, OwnEventPrefix) }

// check refuses an event that cannot be sent, and returns its payload in compact form.
func (event Event) check() ([]byte, error) {
	if err := run.CheckName("the event type", event.Type); err != nil {
		return nil, err
	}
	if isOwnEvent(event.Type) && !event.Own {
		return nil, run.Refuse(run.ErrInvalid, "event types that start with %q are Perdura's own", OwnEventPrefix)
	}
	if err := checkKey(event.Key); err != nil {
		return nil, err
	}
	return compactJSON("event", event.Payload)
}

func checkKey(key string) error {
	if len(key) > run.MaxKeyBytes {
		return run.Refuse(run.ErrInvalid, "the idempotency key is longer than %d bytes", run.MaxKeyBytes)
	}
	return nil
}

// receiptName returns what a message's receipt is stored under, or "" if it has no idempotency key.
func receiptName(message run.Message, key string) string {
	if key == "" {
		return ""
	}
	return string(message.Kind) + "\x00" + message.Name + "\x00" + key
}

// Send buffers an event for a run, and reports false if its key had been sent before.
// A run that has ended refuses it with an ErrConflict. One that can be retried still takes Perdura's own events.
func (e *Engine) Send(ctx context.Context, runID string, event Event) (accepted bool, err error) {
	payload, err := event.check()
	if err != nil {
		return false, err
	}
	h, err := e.Get(ctx, runID)
	if err != nil {
		return false, err
	}
	if payload, err = e.sealIncoming(ctx, &h, event.Type, payload); err != nil {
		return false, err
	}
	_, accepted, err = e.post(ctx, h, envelope{
		message: run.Message{Kind: run.MessageEvent, Name: event.Type},
		payload: payload,
		key:     event.Key,
		admit:   admitEvent,
	})
	return accepted, err
}

func admitEvent(h *run.Header, event *run.Message) ([]table.Write, error) {
	// A provider sends a job's callback once, and a retry of the run needs it.
	keptForRetry := h.Status != run.Completed && isOwnEvent(event.Name)
	if h.Status.Ended() && !keptForRetry {
		return nil, run.Refuse(run.ErrConflict, "the run %q has ended as %s, and takes no events or requests", h.ID, h.Status)
	}
	if h.Messages-h.Consumed >= run.MaxBufferedEvents {
		return nil, run.Refuse(run.ErrInboxFull,
			"the run %q has %d events that it has not taken, which is the limit", h.ID, run.MaxBufferedEvents)
	}
	return nil, nil
}

// envelope is a message that is about to be added to a run's inbox.
type envelope struct {
	message run.Message
	// payload and startInput are the sealed JSON of the message's Payload and StartInput, or nil.
	payload, startInput []byte
	key                 string
	// admit may refuse the message, or edit it and the header. It is called as a run.Change is.
	admit func(h *run.Header, message *run.Message) ([]table.Write, error)
}

// attachment is a payload that is stored outside its message, with the field that refers to it.
type attachment struct {
	packed run.Packed
	target *run.Payload
}

// post adds a message to the inbox, counts it in the header and makes a waiting run due, in one
// transaction. It reports false if there was nothing to do.
func (e *Engine) post(ctx context.Context, h run.Header, item envelope) (run.Header, bool, error) {
	if err := checkKey(item.key); err != nil {
		return h, false, err
	}
	item.key = receiptName(item.message, item.key)

	var large []attachment
	for _, part := range []struct {
		data   []byte
		target *run.Payload
	}{{item.payload, &item.message.Payload}, {item.startInput, &item.message.StartInput}} {
		if part.data == nil {
			continue
		}
		packed := e.store.Pack(part.data, run.ItemRoom).In(h.Segment.Number)
		if *part.target = packed.Payload; !packed.Inline() {
			large = append(large, attachment{packed, part.target})
		}
	}

	var posted, needsWake bool
	change := func(h *run.Header) ([]table.Write, error) {
		for _, part := range large {
			if part.target.Segment != h.Segment.Number {
				// The run has continued meanwhile, and will delete the payloads of the segment that it left.
				moved := part.packed.In(h.Segment.Number)
				if err := e.store.Save(ctx, stored.FewTries, h.Incarnation, moved); err != nil {
					return nil, err
				}
				*part.target = moved.Payload
			}
		}
		due := h.Due
		writes, err := e.deliver(ctx, h, item)
		posted, needsWake = err == nil, h.Due != due || h.Slot.CanAdmit
		return writes, err
	}
	for _, part := range large {
		var err error
		if h, err = e.saveIfWanted(ctx, h, part.packed, change); err != nil {
			return h, false, err
		}
	}

	h, err := e.store.Update(ctx, h, change)
	if err != nil || !posted {
		return h, false, err
	}
	e.traceMessage(ctx, &h, item.message)
	e.watchers.notify(h.ID, messageArrived|headerChanged)
	// A cancel gets its own wake-up, as the one that the run has may be behind a backlog.
	if needsWake || item.message.Kind == run.MessageCancel {
		e.announce(ctx, &h)
	}
	return h, true, nil
}

// saveIfWanted stores a large payload, unless the change that would refer to it is refused or needless.
func (e *Engine) saveIfWanted(ctx context.Context, h run.Header, packed run.Packed, change run.Change) (run.Header, error) {
	trial := h
	if _, err := change(&trial); err != nil {
		if errors.Is(err, run.ErrUnchanged) {
			return h, nil
		}
		return h, err
	}
	if packed.Form == run.InBlob {
		var err error
		if h, err = e.store.Update(ctx, h, run.MarkBlobs); err != nil {
			return h, err
		}
	}
	return h, e.store.Save(ctx, stored.FewTries, h.Incarnation, packed)
}

func (e *Engine) deliver(ctx context.Context, h *run.Header, item envelope) (writes []table.Write, err error) {
	if h.Deleting {
		return nil, expired(h.ID)
	}
	repeated, err := e.store.Posted(ctx, h, item.key)
	if err != nil {
		return nil, err
	}
	if repeated {
		return nil, run.ErrUnchanged
	}

	message := item.message
	message.At = e.now()
	if item.admit != nil {
		if writes, err = item.admit(h, &message); err != nil {
			return nil, err
		}
	}
	if h.Status == run.Waiting && (h.Due == 0 || h.Due > message.At) {
		h.Due = message.At
	}
	return append(h.Post(message, item.key), writes...), nil
}

func expired(id string) error {
	return run.Refuse(run.ErrNotFound, "the run %q has expired", id)
}
