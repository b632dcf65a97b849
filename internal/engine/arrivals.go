package engine

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/perdura/perdura/internal/engine/concurrency"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// mayArrive reports whether a new run may be stored as an arrival: it has a gate, nothing defers it, and
// other processes may be writing that gate too.
func (e *Engine) mayArrive(h *run.Header) bool {
	return !e.config.Exclusive && h.Slot.Gate != "" && h.Deferral == run.Deferral{}
}

// enterOrArrive queues a new run. Usually it enters the run at its gate. It stores an arrival instead, which a worker enters
// later, if the start has collided with another writer, if the gate is busy, or if earlier arrivals are waiting.
func (e *Engine) enterOrArrive(ctx context.Context, h *run.Header, collided bool) ([]table.Write, error) {
	if !collided {
		// The arrivals are read before the gate, so an earlier run that moves from one to the other is not missed.
		earlier, err := concurrency.Arrivals(ctx, e.config.Table, h.Slot.Gate, 1)
		if err != nil {
			return nil, err
		}
		if len(earlier) == 0 {
			if writes, err := e.enterIfQuiet(ctx, h); err != nil || h.Slot.Entered {
				return writes, err
			}
		}
	}
	h.Slot.Arriving, h.Slot.CanAdmit = true, true
	h.Enqueue(e.now())
	return []table.Write{concurrency.Arrive(h)}, nil
}

func (e *Engine) enterIfQuiet(ctx context.Context, h *run.Header) ([]table.Write, error) {
	gate, err := e.readGate(ctx, h)
	if err != nil || gate.IsBusy(e.now()) {
		return nil, err
	}
	writes, err := enter(ctx, gate, h)
	// The Combiner reports a collision at the gate at once, where the adapter would keep trying. The start then stores an arrival.
	writes[0].Rebase = func(table.Item) (table.Write, bool) { return table.Write{}, false }
	h.Enqueue(e.now())
	return writes, err
}

// enterArrivals enters the first arrivals of a gate in one transaction, and reports whether there were any.
func (e *Engine) enterArrivals(ctx context.Context, name, filler string) (bool, error) {
	arrivals, err := concurrency.Arrivals(ctx, e.config.Table, name, concurrency.MaxAdmitted)
	if err != nil || len(arrivals) == 0 {
		return false, err
	}
	runs, err := e.readArriving(ctx, arrivals)
	if err != nil {
		return false, err
	}
	var writes []table.Write
	for _, arrival := range arrivals {
		writes = append(writes, arrival.Delete())
	}
	if len(runs) == 0 {
		return true, stored.Commit(ctx, e.config.Table, writes...)
	}

	gate, err := e.readGate(ctx, &runs[0])
	if err != nil {
		return false, err
	}
	entered := slices.Clone(runs)
	if err := gate.EnterAll(ctx, entered); err != nil {
		return false, err
	}
	for i := range entered {
		h := &entered[i]
		h.Slot.Entered, h.Slot.Arriving, h.Slot.Limit = true, false, gate.Limit
		write, err := e.requeue(h, runs[i])
		if err != nil {
			return false, err
		}
		writes = append(writes, write)
	}
	return true, e.commitFill(ctx, gate, filler, entered, writes)
}

// readArriving returns the runs of some arrivals, in order. It leaves out those that have ended or entered since.
func (e *Engine) readArriving(ctx context.Context, arrivals []*concurrency.Arrival) ([]run.Header, error) {
	headers := make([]run.Header, len(arrivals))
	var reads errgroup.Group
	for i, arrival := range arrivals {
		reads.Go(func() error {
			h, err := e.store.Get(ctx, arrival.Value)
			if errors.Is(err, run.ErrNotFound) || errors.Is(err, stored.ErrCorrupt) {
				return nil
			}
			if err == nil && h.Slot.Arriving && concurrency.IsArrivalOf(arrival, &h) && !h.Status.Ended() {
				headers[i] = h
			}
			return err
		})
	}
	err := reads.Wait()
	return slices.DeleteFunc(headers, func(h run.Header) bool { return h.ID == "" }), err
}
