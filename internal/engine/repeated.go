package engine

import (
	"bytes"
	"context"
	"errors"

	"github.com/perdura/perdura/internal/engine/run"
)

// findRepeated returns the run that an earlier try of a request has started, or nil if the request's id is free.
// If the id belongs to another run, it returns a refusal.
func (e *Engine) findRepeated(ctx context.Context, request *StartRequest) (*run.Header, error) {
	existing, err := e.store.Lookup(ctx, request.ID)
	if errors.Is(err, run.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if err := e.checkRepeated(ctx, &existing, request); err != nil {
		return nil, err
	}
	return &existing, nil
}

// checkRepeated refuses a request whose id belongs to a run that it did not start.
func (e *Engine) checkRepeated(ctx context.Context, existing *run.Header, request *StartRequest) error {
	switch {
	case existing.Deleting:
		return run.Refuse(run.ErrConflict, "the run %q has expired and is being deleted; its id will be free shortly", request.ID)
	case existing.Workflow != request.Workflow:
		return run.Refuse(run.ErrConflict, "the id %q belongs to a run of another workflow", request.ID)
	case request.AnyInput:
		return nil
	}
	same, err := e.wasStartedWith(ctx, existing, request.Input)
	if err == nil && !same {
		return run.Refuse(run.ErrConflict, "the id %q belongs to a run with another input", request.ID)
	}
	return err
}

// wasStartedWith reports whether the start whose id has led to a run had the given input.
func (e *Engine) wasStartedWith(ctx context.Context, h *run.Header, input []byte) (bool, error) {
	switch {
	case h.Via != nil:
		return bytes.Equal(h.Via.InputHash, hashJSON(input)), nil
	case h.Merged.FirstInput != nil:
		return bytes.Equal(h.Merged.FirstInput, hashJSON(input)), nil
	default:
		own, err := e.Reveal(ctx, nil, *h, h.FirstInput())
		return err == nil && sameJSON(own, input), err
	}
}
