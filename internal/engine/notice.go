package engine

import (
	"context"

	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// postNotice is post for a child's outcome. Children that end at the same time share one write of their parent's header.
func (e *Engine) postNotice(ctx context.Context, parent run.Header, notice envelope) error {
	packed := e.store.Pack(notice.payload, run.ItemRoom)
	if !packed.Inline() {
		_, _, err := e.post(ctx, parent, notice)
		return err
	}
	message := notice.message
	if notice.payload != nil {
		message.Payload = packed.Payload
	}

	var becameDue bool
	h, combinedErr := e.store.UpdateCombined(ctx, parent, func(h *run.Header) ([]table.Write, error) {
		if h.Deleting {
			return nil, expired(h.ID)
		}
		message.At = e.now()
		if becameDue = h.Status == run.Waiting && (h.Due == 0 || h.Due > message.At); becameDue {
			h.Due = message.At
		}
		// A notice that has been posted before fails the condition of its receipt.
		return h.Post(message, receiptName(message, notice.key)), nil
	})
	if combinedErr != nil {
		var posted bool
		var err error
		if h, posted, err = e.post(ctx, parent, notice); err != nil || posted || stored.Conflicted(combinedErr) {
			return err
		}
		// The combined write may have landed although its reply was lost.
		if h, err = e.store.Reload(ctx, h); err != nil {
			return err
		}
		becameDue = true
	}
	e.watchers.notify(h.ID, messageArrived|headerChanged)
	if becameDue {
		e.announce(ctx, &h)
	}
	return nil
}
