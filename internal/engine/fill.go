package engine

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/engine/concurrency"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/wake"
)

const (
	// A wake-up that asks to fill a gate has fillSubject and the gate's name in place of a run id. No run id contains a slash.
	fillSubject = "gates/"
	// maxFillTime bounds how long one caller fills a busy gate. It then sends such a wake-up, and another worker goes on.
	maxFillTime = 5 * time.Second
	// fillerPatience is how long a process waits for a sign that another is still filling a gate.
	fillerPatience = 400 * time.Millisecond
	// While the line moves, only one in arrivalsEvery transactions also enters arrivals. The line then empties,
	// and later arrivals get their slots directly, which saves writes.
	arrivalsEvery = 8
)

// gateFillers is what this process knows of the gates that it is filling.
type gateFillers struct {
	// name tells this process from the others.
	name string

	mu sync.Mutex
	// again has an entry for each such gate. It is true if the gate may have changed meanwhile.
	again map[string]bool
}

// ask notes that a gate needs filling, and reports whether the caller is to do it.
func (f *gateFillers) ask(gate string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, filling := f.again[gate]
	f.again[gate] = filling
	return !filling
}

// finish ends the filling of a gate and reports true, unless somebody has asked meanwhile.
func (f *gateFillers) finish(gate string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.again[gate] {
		f.again[gate] = false
		return false
	}
	delete(f.again, gate)
	return true
}

func (f *gateFillers) abandon(gate string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.again, gate)
}

// askToFill enters a gate's arrivals, and admits runs until its slots are taken or its line is empty.
// It leaves that to a caller or a process that is doing it already.
func (e *Engine) askToFill(ctx context.Context, name string) error {
	if !e.fillers.ask(name) {
		return nil
	}
	seatFrom(ctx).standBy()
	var contention stored.Contention
	for began, filler := time.Now(), e.fillers.name; filler != ""; {
		if time.Since(began) >= maxFillTime {
			// The last round names no filler, so that the next worker need not wait for this one.
			filler = ""
		}
		changed, err := e.fillOnce(ctx, name, filler)
		switch {
		case stored.Conflicted(err):
			err = contention.Wait(ctx)
		case changed:
			contention = stored.Contention{}
		case err == nil && e.fillers.finish(name):
			return nil
		}
		if err != nil {
			e.fillers.abandon(name)
			return err
		}
	}
	e.fillers.abandon(name)
	return e.config.Waker.Wake(ctx, wake.Hint{RunID: fillSubject + name, At: e.config.Now(), Group: wake.Group{Stage: wake.StageControl}})
}

// fillOnce admits runs from a gate's line in one transaction, and usually enters its arrivals in a
// second. It reports whether there was anything to do.
func (e *Engine) fillOnce(ctx context.Context, name, filler string) (changed bool, _ error) {
	gate, err := e.readGateToFill(ctx, name)
	if err != nil || gate == nil {
		return false, err
	}
	admitted, writes, err := e.admit(ctx, gate)
	if err == nil && gate.Changed() {
		err = e.commitFill(ctx, gate, filler, admitted, writes)
	}
	if err != nil {
		return false, err
	}
	if len(admitted) > 0 && gate.InLine > 0 && gate.Fills%arrivalsEvery != 0 {
		return true, nil
	}
	entered, err := e.enterArrivals(ctx, name, filler)
	return gate.Changed() || entered, err
}

// readGateToFill reads a gate. It returns nil if another process is filling the gate, as both would plan the same writes. That
// process reads the gate again after each write, so if it writes during this call, it will also see the caller's work.
func (e *Engine) readGateToFill(ctx context.Context, name string) (*concurrency.Gate, error) {
	named := &run.Header{Slot: run.Slot{Gate: name}}
	before, err := e.readGate(ctx, named)
	if err != nil || before.Filler == "" || before.Filler == e.fillers.name {
		return before, err
	}
	if err := backoff.Sleep(ctx, fillerPatience); err != nil {
		return nil, err
	}
	gate, err := e.readGate(ctx, named)
	if err != nil || gate.Fills > before.Fills {
		return nil, err
	}
	return gate, nil
}

// commitFill stores a gate with the runs that it has admitted or entered, and wakes those that have a slot.
func (e *Engine) commitFill(ctx context.Context, gate *concurrency.Gate, filler string, moved []run.Header, writes []table.Write) error {
	gate.Fills++
	// Name the filler only if the gate is busy, because the name makes other processes wait.
	if gate.Filler = ""; len(moved) > 1 && !e.config.Exclusive {
		gate.Filler = filler
	}
	if err := stored.Commit(ctx, e.config.Table, append(gate.Writes(), writes...)...); err != nil {
		return err
	}
	var announcing sync.WaitGroup
	for _, h := range moved {
		announcing.Go(func() { e.announce(ctx, &h) })
	}
	announcing.Wait()
	return nil
}

// fillGates fills every gate that has arrivals, or a line and a free slot, as after a limit was raised.
func (e *Engine) fillGates(ctx context.Context) error {
	gates := concurrency.WithFreeSlots(ctx, e.config.Table, func(workflow string) (int, error) { return e.concurrencyLimit(ctx, workflow) })
	return sweepEach(ctx, []iter.Seq2[string, error]{gates}, func(name string) error { return e.askToFill(ctx, name) })
}
