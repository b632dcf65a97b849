package engine

import (
	"context"
	"time"

	"github.com/perdura/perdura/internal/base/redact"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// A run's response is what it answers to the request that started it. It is an item of its own, and is deleted with the run.

func responseKey(h *run.Header) table.Key {
	return table.Key{Partition: h.Partition(), Sort: "response"}
}

// Respond stores JSON as a run's response, unless it has one. It hides what the step that ctx belongs to hides.
func (e *Engine) Respond(ctx context.Context, h *run.Header, data []byte) error {
	payload, err := e.store.SealInline(ctx, redact.FromContext(ctx), data)
	if err != nil {
		return err
	}
	first := stored.Doc[run.Payload]{Key: responseKey(h), Value: payload}
	if err := stored.Commit(ctx, e.config.Table, first.Put()); !stored.Conflicted(err) {
		return err
	}
	return nil
}

// AwaitResponse returns a run's response and its latest header. The response is nil if the wait
// is over, or as soon as none can come in time, because the run has ended, paused or gone to sleep.
func (e *Engine) AwaitResponse(ctx context.Context, h run.Header, wait time.Duration) (response []byte, latest run.Header, err error) {
	changes := e.watchers.subscribe(h.ID, headerChanged|journalGrew)
	defer changes.cancel()
	deadline := run.At(e.config.Now().Add(wait))
	err = e.poll(ctx, changes, wait, func() (_ bool, err error) {
		// The header is read first, so that a response from before the run's end is found.
		if latest, err = e.store.Reload(ctx, h); err != nil {
			return false, err
		}
		doc, err := stored.Read[run.Payload](ctx, e.config.Table, responseKey(&h))
		if err != nil {
			return false, err
		}
		if doc.Exists() {
			response, err = e.Reveal(ctx, nil, h, doc.Value)
			return true, err
		}
		sleeps := latest.Reason.Code == run.ReasonSleep || latest.Reason.Code == run.ReasonRetry
		return isAtRest(&latest) || sleeps && latest.Due > deadline, nil
	})
	return response, latest, err
}
