package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// Under debounce, batch and skip, a start can be merged: a run that exists takes it, and no run is created.
// One transaction stores the start's receipt and counts it in that run's header, with its input if the run gathers.

var (
	errKeyChanged = errors.New("another run takes the starts of this key")
	errIDTaken    = errors.New("the id of the start is in use")
)

// mergeOrCreate gives a start to the run that takes the starts of its key, or else creates that run.
func (e *Engine) mergeOrCreate(ctx context.Context, s *start) (h *run.Header, isNew bool, err error) {
	unlock, err := e.keyLocks.Lock(ctx, s.fresh.Rules.Key)
	if err != nil {
		return nil, false, err
	}
	defer unlock()

	var contention stored.Contention
	for {
		key, err := e.readKey(ctx, &s.fresh)
		if err != nil {
			return nil, false, err
		}
		switch taker, findErr := e.findTaker(ctx, s, key); {
		case findErr != nil:
			err = findErr
		case taker != nil:
			h, isNew, err = e.merge(ctx, s, *taker)
		default:
			if err = e.closeGathering(ctx, s, key); err == nil {
				h, isNew, err = e.createRun(ctx, s)
			}
		}
		if !errors.Is(err, errKeyChanged) {
			return h, isNew, err
		}
		if err := contention.Wait(ctx); err != nil {
			return nil, false, err
		}
	}
}

// closeGathering ends the gathering of a run that cannot take this start, so that the older input is handled before the newer
// one. Under skip it does nothing, because the new start would be skipped once that run had begun.
func (e *Engine) closeGathering(ctx context.Context, s *start, key *keyState) error {
	open, err := e.activeRun(ctx, key.Gathering)
	if err != nil || open == nil || s.policy.OnNewer == run.OnNewerSkip {
		return err
	}
	var older supersession
	h, err := e.store.Update(ctx, *open, func(h *run.Header) ([]table.Write, error) {
		if h.Status != run.Queued || !h.Deferral.Gathers() || s.fitsInto(h) {
			return nil, run.ErrUnchanged
		}
		key, err := e.readKey(ctx, h)
		if err != nil {
			return nil, err
		}
		h.Deferral.Until = e.now()
		return e.proceed(ctx, h, key, &older)
	})
	if err == nil {
		e.announceSupersession(ctx, older)
		e.announce(ctx, &h)
	}
	return err
}

// findTaker returns the run that takes a start, or nil.
func (e *Engine) findTaker(ctx context.Context, s *start, key *keyState) (*run.Header, error) {
	if !s.merges {
		return nil, nil
	}
	for _, id := range []string{key.Gathering, key.Newest} {
		if h, err := e.activeRun(ctx, id); err != nil || (h != nil && s.fitsInto(h)) {
			return h, err
		}
	}
	return nil, nil
}

// fitsInto reports whether a run of the start's key can take it.
func (s *start) fitsInto(h *run.Header) bool {
	switch {
	case !isActive(h):
		return false
	case !h.Deferral.Gathers():
		return s.policy.OnNewer == run.OnNewerSkip
	default:
		hasRoom := !s.policy.IsFull(h) && h.Merged.Bytes+len(s.item) < run.MaxPayloadBytes
		return s.policy.Gathers() && h.Version == s.fresh.Version && h.Merged.Batch == s.fresh.Merged.Batch && hasRoom
	}
}

// merge gives a start to a run, and returns what startRun does.
func (e *Engine) merge(ctx context.Context, s *start, taker run.Header) (_ *run.Header, isNew bool, err error) {
	var input run.Packed
	gathers := taker.Deferral.Gathers()
	if gathers {
		if input, err = e.packItem(ctx, s); err != nil {
			return nil, false, err
		}
	}

	var existing run.Header
	var older supersession
	receipt := run.Receipt{RunID: taker.ID, Workflow: taker.Workflow, InputHash: s.inputHash}
	change := func(h *run.Header) (writes []table.Write, err error) {
		if found, err := e.store.Lookup(ctx, s.fresh.ID); !errors.Is(err, run.ErrNotFound) {
			existing = found
			return nil, cmp.Or(err, errIDTaken)
		}
		if !s.fitsInto(h) || h.Deferral.Gathers() != gathers {
			return nil, errKeyChanged
		}
		h.Merged.Starts++
		s.mergeTags(h)
		if s.fresh.Parent.Awaits() {
			writes = append(writes, h.AddParent(run.AwaitingParent{Parent: s.fresh.Parent, ChildID: s.fresh.ID}))
		}
		var gathered []table.Write
		if gathers {
			gathered, err = e.gather(ctx, s, h, input.Payload, &older)
		}
		// The receipt goes first: it is never overwritten, so its token proves success when the reply was lost.
		expires := max(e.now(), h.Deferral.Until).Add(e.config.Retention)
		return slices.Concat([]table.Write{receipt.Put(s.fresh.ID, expires)}, writes, gathered), err
	}

	if gathers && s.files.any() {
		taker, err = e.addFiles(ctx, s, taker)
	}
	if err == nil && !input.Inline() {
		taker, err = e.saveIfWanted(ctx, taker, input, change)
	}
	if err == nil {
		taker, err = e.store.Update(ctx, taker, change)
	}
	switch {
	case errors.Is(err, errIDTaken):
		return &existing, false, e.checkRepeated(ctx, &existing, &s.StartRequest)
	case errors.Is(err, run.ErrNotFound):
		return nil, false, errKeyChanged
	case err != nil:
		return nil, false, err
	}

	e.announceSupersession(ctx, older)
	if gathers && !taker.Deferral.Gathers() {
		e.announce(ctx, &taker)
	} else {
		// No wake-up is needed. The run has an earlier one, and the worker that gets it sends the next.
		e.watchers.publish(&taker)
	}
	e.traceMergedStart(ctx, &taker)
	// Watchers share taker, so Via is set on a copy.
	merged := taker
	merged.Via = &receipt
	return &merged, true, nil
}

// packItem returns a start's input as a run that gathers keeps it.
func (e *Engine) packItem(ctx context.Context, s *start) (run.Packed, error) {
	sealed, err := e.sealIncoming(ctx, &s.fresh, "", s.item)
	if s.fresh.Merged.Batch {
		return e.store.Pack(sealed, run.ItemRoom), err
	}
	return e.store.Pack(sealed, run.HeaderRoom), err
}

// gather gives a run the input of one more start, and decides again how long the run waits.
func (e *Engine) gather(ctx context.Context, s *start, h *run.Header, input run.Payload, older *supersession) (writes []table.Write, _ error) {
	if h.Merged.Batch {
		h.Merged.Bytes += len(s.item) + len(",")
		writes = append(writes, h.Gather(input))
	} else {
		h.Input = input
	}
	// Use the new start's cause, which tells the workflow how to read the last input. Keep the longer chain, for the loop guard.
	cause := s.fresh.Cause
	if h.Cause.Depth > cause.Depth {
		cause.Depth, cause.Trail = h.Cause.Depth, h.Cause.Trail
	}
	h.Cause, h.Deferral = cause, s.policy.Gathering(h, e.now())
	if s.fresh.Priority.Rank() > h.Priority.Rank() {
		h.Priority = s.fresh.Priority
	}
	if h.Status == run.Paused {
		return writes, nil
	}

	// A full batch enters its gate in this transaction, so that batches keep their order.
	key, err := e.readKey(ctx, h)
	if err != nil {
		return nil, err
	}
	entry, err := e.proceed(ctx, h, key, older)
	return append(writes, entry...), err
}

// joinBatch adds the inputs that the run has gathered to the list that is its input.
func (s *session) joinBatch() error {
	h := s.lease.header()
	gathered, err := s.engine.store.Gathered(s.store, h)
	if err != nil || len(gathered) == 0 {
		return err
	}
	first, err := s.Load(h.Input)
	if err != nil {
		return err
	}
	list := bytes.Clone(bytes.TrimSuffix(first, []byte("]")))
	for _, payload := range gathered {
		item, err := s.Load(payload)
		if err != nil {
			return err
		}
		list = append(append(list, ','), item...)
	}
	// If the code is missing, the values that each start has masked are still hidden.
	definition, err := s.engine.config.Catalog.Version(s.store, h.Workflow, h.Version)
	if err == nil {
		err = definition.addSecrets(s.store, s.journal.hidden, nil)
	}
	if err != nil && !run.IsRefusal(err) {
		return err
	}
	input, err := s.Save(append(list, ']'), run.HeaderRoom)
	if err != nil {
		return err
	}
	return s.lease.edit(s.store, func(h *run.Header) { h.Input, h.Merged.Gathered = input, 0 })
}

// notifyMergedParents does what notifyParent does, for each parent whose child was merged into this ended run.
func (e *Engine) notifyMergedParents(ctx context.Context, ended run.Header) error {
	parents, err := e.store.AwaitingParents(ctx, &ended)
	if stored.Unreadable(err) {
		e.logger(&ended).Error("the runs that wait for this one cannot be read", "error", err)
		return nil
	}
	var group errgroup.Group
	group.SetLimit(parallelRuns)
	for _, awaiting := range parents {
		child := ended
		child.ID, child.Parent = awaiting.ChildID, awaiting.Parent
		group.Go(func() error { return e.notifyParent(ctx, child) })
	}
	return errors.Join(err, group.Wait())
}
