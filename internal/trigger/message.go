package trigger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"unicode/utf8"

	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/base/redact"
	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/trigger/webhook"
	"github.com/perdura/perdura/sdk/client"
	public "github.com/perdura/perdura/sdk/trigger"
)

// MaxMessageBytes bounds the payload of an event or a signal, of which each listener gets a copy.
const MaxMessageBytes = 4 << 20

// Message is an event or a signal.
type Message struct {
	Topic
	// ID makes the message safe to raise again. If empty, one is drawn.
	ID string `json:"id"`
	// Payload is JSON. Empty means null.
	Payload json.RawMessage `json:"payload"`
	// Source is that of an event from EventBridge, such as aws.s3.
	Source string `json:"source,omitempty"`
	Chain  Chain  `json:"chain,omitzero"`
}

// Raise starts each Live listener whose filter the message passes, exactly once. When it
// returns nil, that will happen whatever becomes of this process. It does not wait for them.
func (t *Triggers) Raise(ctx context.Context, m Message) (client.Raised, error) {
	if err := m.check(); err != nil {
		return client.Raised{}, err
	}
	m.ID = cmp.Or(m.ID, run.NewID(t.Now()))
	targets, err := t.match(ctx, m)
	raised := client.Raised{ID: m.ID, Runs: make([]client.RaisedRun, len(targets))}
	if err != nil || len(targets) == 0 {
		return raised, err
	}
	for i, to := range targets {
		raised.Runs[i] = client.RaisedRun{Workflow: to.Workflow, ID: m.runID(to.Workflow)}
	}

	if m.Chain, err = t.guard(ctx, m.Chain, m.String(), m.ID, len(targets)); err != nil {
		return raised, err
	}
	if len(targets) > 1 {
		return raised, t.relay(ctx, m, targets)
	}
	if raised.Runs[0].ID, raised.Refused, err = t.deliver(ctx, m, targets[0]); raised.Runs[0].ID == "" {
		raised.Runs = raised.Runs[:0]
	}
	return raised, err
}

func (m *Message) check() error {
	m.Payload = orNull(bytes.TrimSpace(m.Payload))
	switch {
	case len(m.Payload) > MaxMessageBytes:
		return run.Refuse(run.ErrTooLarge,
			"the payload is over the limit of %d MiB; store the data elsewhere and pass a reference", MaxMessageBytes>>20)
	case len(m.ID) > run.MaxKeyBytes || !utf8.ValidString(m.ID):
		return run.Refuse(run.ErrInvalid, "the idempotency key must be text of at most %d bytes", run.MaxKeyBytes)
	case !utf8.Valid(m.Payload):
		return run.Refuse(run.ErrInvalid, "the payload is not valid UTF-8")
	}
	var err error
	if m.Payload, err = webhook.CompactJSON("payload", m.Payload); err != nil {
		return run.Refuse(run.ErrInvalid, "%v", err)
	}
	return m.Topic.check()
}

func (m *Message) runID(workflow string) string { return deriveID(workflow, m.String(), m.ID) }

func (m *Message) reportsTrouble() bool {
	return m.Source == ownSource && (m.Name == public.RunFailed || m.Name == public.RunPaused)
}

// variables returns what a flow sees under `trigger.`.
func (m *Message) variables() []byte {
	seen := struct {
		Type    string          `json:"type,omitempty"`
		Name    string          `json:"name,omitempty"`
		Source  string          `json:"source,omitempty"`
		Payload json.RawMessage `json:"payload"`
	}{Type: m.Name, Source: m.Source, Payload: m.Payload}
	if m.Kind == run.CauseSignal {
		seen.Type, seen.Name = "", m.Name
	}
	data, _ := exactjson.Encode(seen) // The payload has been checked.
	return data
}

// match returns the topic's listeners whose filter accepts the message.
func (t *Triggers) match(ctx context.Context, m Message) (targets []target, err error) {
	var seen subject
	for doc, err := range stored.ReadAll[listener](ctx, t.Table, table.Range{Partition: listenerPartition(m.Topic)}) {
		if err != nil {
			return nil, err
		}
		// Do not tell a listener of its own failure or pause, or of any that followed from it.
		if m.reportsTrouble() && m.Chain.visitTo(troublePlace(doc.Value.Target.Workflow)) != "" {
			continue
		}
		when := decodeValue[any](doc.Value.When)
		if seen.data == nil && when != nil {
			seen.data = m.variables()
		}
		if seen.passes(when) {
			targets = append(targets, doc.Value.Target)
		}
	}
	return targets, nil
}

// deliver starts one listener, and returns the run that took the message. If the listener refuses the message, the
// refusal is listed among its deliveries and returned, and is no error.
func (t *Triggers) deliver(ctx context.Context, m Message, to target) (runID string, _ *client.ListenerRefusal, err error) {
	input := []byte(m.Payload)
	if !to.isGo() {
		input = m.variables()
	}
	h, _, err := t.start(ctx, to, engine.StartRequest{ID: m.runID(to.Workflow), Input: input, Cause: m.Chain.cause(m.Kind, m.Name)})
	if run.IsRefusal(err) {
		reason := redact.FromContext(ctx).Shown(err.Error())
		t.Logger.Warn("a listener refused a message", "workflow", to.Workflow, string(m.Kind), m.Name, "error", reason)
		t.listDelivery(ctx, to.Workflow, Delivery{Outcome: Refused, ID: m.ID, Event: m.Name, Reason: reason})
		return "", &client.ListenerRefusal{Workflow: to.Workflow, Reason: reason}, nil
	}
	return h.ID, nil, err
}
