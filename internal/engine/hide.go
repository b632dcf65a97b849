package engine

import (
	"context"

	"github.com/perdura/perdura/internal/base/redact"
	"github.com/perdura/perdura/internal/engine/run"
)

// Reveal returns the true JSON of one of a run's payloads, which must not be shown.
// It adds the values that Load masks to hidden, which may be nil.
func (e *Engine) Reveal(ctx context.Context, hidden *redact.Set, h run.Header, payload run.Payload) ([]byte, error) {
	return e.store.Reveal(ctx, hidden, h.Incarnation, payload)
}

// addSecrets gives a set what the definition hides in every run.
func (d *Definition) addSecrets(ctx context.Context, hidden *redact.Set, input []byte) error {
	if d.Secrets == nil {
		return nil
	}
	secrets, err := d.Secrets(ctx, input)
	hidden.Add(secrets...)
	hidden.FindCredentials()
	return err
}

// sealIncoming returns a run's input, or the payload of a message of the given name, as it is to be stored.
// It hides the secrets of the run's workflow. If ctx belongs to a step, it also hides what the step's run hides.
func (e *Engine) sealIncoming(ctx context.Context, h *run.Header, name string, data []byte) ([]byte, error) {
	definition, err := e.config.Catalog.Version(ctx, h.Workflow, h.Version)
	if run.IsRefusal(err) {
		// A run whose code is missing still takes messages.
		definition = &Definition{}
	} else if err != nil {
		return nil, err
	}

	hidden, sender := &redact.Set{}, redact.FromContext(ctx)
	if _, found := sender.JSON(data); len(found) > 0 {
		hidden.Add(found...)
		for _, secret := range sender.SecretNames() {
			hidden.Add(redact.Value{Name: secret, Secret: true})
		}
	}
	var input []byte
	if name == "" {
		input = data
	}
	if err := definition.addSecrets(ctx, hidden, input); err != nil {
		return nil, err
	}
	if name != "" && definition.IsSensitiveEvent != nil && definition.IsSensitiveEvent(name) {
		return e.store.SealWhole(ctx, hidden, "event", data)
	}
	return e.store.Seal(ctx, hidden, data)
}
