package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/engine/concurrency"
	"github.com/perdura/perdura/internal/engine/credit"
	"github.com/perdura/perdura/internal/engine/file"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/wake"
)

// StartRequest asks for a run.
type StartRequest struct {
	Workflow string
	// ID makes the request safe to repeat. If empty, one is drawn.
	ID string
	// Input is JSON. Empty means null.
	Input []byte
	// InputIsCompact promises that the input is valid JSON that needs no compacting, which saves a pass over it.
	// The caller must then leave the input unchanged.
	InputIsCompact bool
	// AnyInput returns the run that has the id whatever its input, for ids that name a delivery.
	AnyInput bool
	// Files are stored with the run. FilesFrom has the incarnations from which other files that the input names are copied.
	// The run that asks is always among those.
	Files     []file.File
	FilesFrom []string

	// Cause is the API if its kind is empty.
	Cause run.Cause
	// Version is the catalog's latest if zero.
	Version int
	// Budget is the parent's if nil, or else the workflow's default.
	Budget *credit.Amount
	// StartAt delays the run if it is in the future.
	StartAt time.Time
	// Priority is the input's if empty, or else the workflow's, or else the parent's.
	Priority run.Priority
	// Tags are changes to those that the run gets from its parent and its input.
	Tags run.Tags
	// BilledTo is as in run.Header.
	BilledTo string
	// Urgent is as in run.Header.
	Urgent bool
	// Parent is the run that asks, if any. The new run reports to it only if it is attached.
	Parent   *run.Header
	attached bool
	// isSuccessor says that the new run is the next in the parent's chain.
	isSuccessor bool
	// withRun, if set, returns further writes that must be atomic with the new header's.
	withRun run.Change
}

// start is a request that has been checked, with all that follows from it.
type start struct {
	StartRequest
	// fresh is the header of the run, should the start get its own.
	fresh run.Header
	// ownBudget is the limit of that run's own budget, if it is to have one.
	ownBudget *credit.Amount

	policy run.StartPolicy
	// merges says that another run may take the start.
	merges bool
	// item is the input as the workflow gets it, alone or as an element of a batch.
	item      []byte
	inputHash []byte
	files     incomingFiles
	// collided says that a write of the run has met another writer's.
	collided bool
}

// Start stores a run, and reports whether the start is new. The same id, workflow and
// input again return the existing run; the same id with others is an ErrConflict.
// Under the workflow's StartPolicy, a run with another id may take the start. Its header then has Via.
func (e *Engine) Start(ctx context.Context, request StartRequest) (h run.Header, isNew bool, err error) {
	shared, isNew, err := e.startRun(ctx, request)
	if err != nil {
		return run.Header{}, false, err
	}
	return *shared, isNew, nil
}

// startRun is Start without copies of the header, which is large. The run's worker may share the one that it returns.
func (e *Engine) startRun(ctx context.Context, request StartRequest) (h *run.Header, isNew bool, err error) {
	if request.InputIsCompact {
		err = checkStorable("input", request.Input)
	} else {
		request.Input, err = compactJSON("input", request.Input)
	}
	if err != nil {
		return nil, false, err
	}
	s, err := e.newStart(ctx, request)
	if run.IsRefusal(err) && request.ID != "" {
		// A repeated request gets its run even if the code now refuses the input.
		if existing, lookupErr := e.findRepeated(ctx, &request); existing != nil || lookupErr != nil {
			return existing, false, lookupErr
		}
	}
	switch {
	case err != nil:
		return nil, false, err
	case s.merges:
		return e.mergeOrCreate(ctx, s)
	default:
		return e.createRun(ctx, s)
	}
}

// createRun gives a start its own run, and returns what startRun does.
func (e *Engine) createRun(ctx context.Context, s *start) (h *run.Header, isNew bool, err error) {
	fresh, data := &s.fresh, s.item
	if fresh.Merged.Batch {
		data = asList(data)
		fresh.Merged.Bytes = len(data)
	}
	sealed, err := e.sealIncoming(ctx, fresh, "", data)
	if err != nil {
		return nil, false, err
	}
	input := e.store.Pack(sealed, run.HeaderRoom)

	// Look for an existing run first, so that a repeated start does not store a large input again.
	storesBody := !input.Inline() || s.files.any()
	if s.ID != "" && storesBody {
		if existing, err := e.findRepeated(ctx, &s.StartRequest); existing != nil || err != nil {
			return existing, false, err
		}
	}
	fresh.Input, fresh.HasBlobs = input.Payload, input.Form == run.InBlob || s.files.any()
	if err := e.saveFiles(ctx, s.files, fresh.Incarnation); err != nil {
		if s.files.any() {
			// The first error says more than one from cleaning up.
			_ = e.store.DeleteBody(ctx, *fresh)
		}
		return nil, false, err
	}
	if err := e.store.Save(ctx, stored.FewTries, fresh.Incarnation, input); err != nil {
		return nil, false, err
	}
	h, err = e.create(ctx, s, sealed)
	switch {
	case err == nil && h.Incarnation == fresh.Incarnation:
		return h, true, nil
	case err != nil && !errors.Is(err, errKeyChanged):
		return nil, false, err
	case storesBody:
		err = cmp.Or(e.store.DeleteBody(ctx, *fresh), err)
	}
	if err == nil {
		err = e.checkRepeated(ctx, h, &s.StartRequest)
	}
	return h, false, err
}

func asList(item []byte) []byte { return slices.Concat([]byte("["), item, []byte("]")) }

// newStart checks a request.
func (e *Engine) newStart(ctx context.Context, request StartRequest) (*start, error) {
	now := e.config.Now()
	s := &start{StartRequest: request, ownBudget: request.Budget}
	h := &s.fresh
	*h = run.Header{ID: request.ID, Incarnation: run.NewID(now), Created: run.At(now), Cause: request.Cause, BilledTo: request.BilledTo}
	h.Cause.Kind, h.Cause.Source = cmp.Or(h.Cause.Kind, run.CauseAPI), run.Cut(h.Cause.Source, maxSourceBytes)
	if h.ID == "" {
		h.ID = run.NewID(now)
	} else if err := run.CheckName("the run id", h.ID); err != nil {
		return nil, err
	}
	if request.StartAt.Sub(now) > run.MaxWait {
		return nil, run.Refuse(run.ErrInvalid, "the time to start is more than 366 days away")
	}

	h.Urgent, h.Caller = request.Urgent, callerOf(ctx, request.isSuccessor)
	definition, err := e.definitionFor(ctx, request)
	if err != nil {
		return nil, err
	}
	inspection, err := definition.Inspect(request.Input, h.Cause.Kind)
	if err != nil {
		return nil, run.Refuse(run.ErrInvalid, "the input does not fit the workflow %q: %s",
			definition.Name, run.Cut(err.Error(), run.MaxMessageBytes))
	}
	h.Workflow, h.Version = definition.Name, definition.Version
	h.Priority, h.FairnessKey = cmp.Or(request.Priority, inspection.Priority, definition.Policy.Priority), run.NewFairnessKey(inspection.Key)
	if err := h.Priority.Check(); err != nil {
		return nil, err
	}
	s.takeFiles(ctx, inspection)
	s.applyPolicy(definition, inspection)
	if h.Merged.Batch && !exactjson.Valid(asList(s.item)) {
		// Otherwise this start would make the input of a whole batch unreadable.
		return nil, run.Refuse(run.ErrInvalid, "the input nests too deep to be part of a batch")
	}
	if err := s.applyTags(ctx, definition, inspection.Tags); err != nil {
		return nil, err
	}

	if parent := request.Parent; parent != nil {
		h.Parent = run.Parent{ID: parent.ID, Incarnation: parent.Incarnation, Depth: parent.Parent.Nesting() + 1, Detached: !request.attached}
		h.Priority, h.FairnessKey = cmp.Or(h.Priority, parent.Priority), cmp.Or(h.FairnessKey, parent.FairnessKey)
		if s.ownBudget == nil {
			h.Account.Budget = parent.Account.Budget
		}
	}
	if s.ownBudget == nil && h.Account.Budget == "" && definition.Budget > 0 {
		s.ownBudget = &definition.Budget
	}
	return s, nil
}

// applyPolicy gives a start what its workflow's flow control needs.
func (s *start) applyPolicy(definition *Definition, inspection Inspection) {
	h, policy := &s.fresh, definition.Policy
	s.policy, s.item = policy, s.Input
	if definition.Slots() > 0 {
		h.Slot = run.Slot{Gate: concurrency.GateName(definition.Name, inspection.Key), Limit: definition.Slots()}
	}
	if policy.Gathers() || policy.OnNewer.Exclusive() || policy.Throttle != (run.Rate{}) {
		h.Rules = run.Rules{Key: concurrency.GateName(definition.Name, inspection.Key), Throttle: policy.Throttle}
		h.Deferral = run.Deferral{Reason: run.ReasonDelayed}
	}
	if policy.OnNewer.Exclusive() {
		h.Rules.OnNewer = policy.OnNewer
	}
	if h.Merged.Batch = policy.Batch != nil; h.Merged.Batch && inspection.BatchItem != nil {
		s.item = inspection.BatchItem
	}
	if policy.Merges() {
		s.inputHash = hashJSON(s.Input)
		h.Merged.FirstInput = s.inputHash
	}

	// A delayed start keeps its own run, and so does one that the loop guard pauses.
	isDelayed := s.StartAt.After(h.Created.Time())
	s.merges = policy.Merges() && !isDelayed && h.Cause.Depth <= run.MaxChainDepth
	if isDelayed {
		h.Deferral = run.Deferral{Reason: run.ReasonDelayed, Until: run.Deadline(s.StartAt)}
	} else if s.merges && policy.Gathers() {
		h.Deferral = policy.Gathering(h, h.Created)
	}
}

const maxSourceBytes = 160

func (e *Engine) definitionFor(ctx context.Context, request StartRequest) (*Definition, error) {
	if request.Version != 0 {
		return e.config.Catalog.Version(ctx, request.Workflow, request.Version)
	}
	return e.config.Catalog.Latest(ctx, request.Workflow)
}

// create stores a header, already claimed if this process has a worker free, and sets the run going.
func (e *Engine) create(ctx context.Context, s *start, sealedInput []byte) (*run.Header, error) {
	var holder string
	fresh := &s.fresh
	worker := e.takeFreeWorker(ctx, fresh)
	if worker != nil {
		holder = e.newHolder()
		// If the caller cancelled the write, a claimed run could be left without its worker.
		ctx = context.WithoutCancel(ctx)
	}
	var older supersession
	h, err := e.store.Create(ctx, fresh, func(h *run.Header) ([]table.Write, error) {
		writes, err := e.prepare(ctx, s, h, &older)
		// Only a conflict leads to another call.
		s.collided = true
		if err == nil && s.withRun != nil {
			var more []table.Write
			more, err = s.withRun(h)
			writes = append(writes, more...)
		}
		if holder != "" && e.claimable(h) {
			e.takeLease(h, holder)
		}
		return writes, err
	})

	created := err == nil && h.Incarnation == fresh.Incarnation
	if created {
		e.announceSupersession(ctx, older)
	}
	if holder != "" && created && h.Holder == holder {
		input := keepIfSmall(h.Input, sealedInput)
		go e.workInBackground(worker, func(ctx context.Context) error {
			defer e.holders.Delete(holder)
			return e.runSession(ctx, h, input)
		})
		return h, nil
	}
	if holder != "" {
		e.holders.Delete(holder)
		e.pool.finish(worker)
	}
	if created {
		e.observeRest(h)
		e.announce(ctx, h)
	}
	return h, err
}

// prepare gives a new run its budget and its first status.
func (e *Engine) prepare(ctx context.Context, s *start, h *run.Header, older *supersession) (writes []table.Write, err error) {
	if s.ownBudget != nil {
		writes, err = e.ledger.SetBudget(ctx, &h.Account, h.Partition(), *s.ownBudget)
	} else {
		writes, err = e.ledger.JoinBudget(ctx, &h.Account)
	}
	if err != nil {
		return nil, err
	}
	if h.Cause.Depth > run.MaxChainDepth {
		h.Status, h.Reason = run.Paused, run.NewReason(run.ReasonLoopGuard, fmt.Sprintf(
			"runs have triggered one another more than %d times in a row, or in a circle that multiplies them, "+
				"which looks like a loop; cancel it, or resume for one more",
			run.MaxChainDepth))
		e.notePause(h)
		return writes, nil
	}

	if e.mayArrive(h) {
		entry, err := e.enterOrArrive(ctx, h, s.collided)
		return append(writes, entry...), err
	}

	key, err := e.readKey(ctx, h)
	if err != nil {
		return nil, err
	}
	// Look again for a run to merge into. The caller has done so, but the write is conditional only on this read of the key.
	if taker, err := e.findTaker(ctx, s, key); err != nil || taker != nil {
		return nil, cmp.Or(err, errKeyChanged)
	}
	if h.Deferral.Gathers() {
		key.Gathering = h.ID
	}
	entry, err := e.proceed(ctx, h, key, older)
	if h.Due.Sub(e.now()) > wake.LongDelay {
		h.LongWakeUp = h.Due
	}
	return append(writes, entry...), err
}

// enqueue makes a new or restarted run queued, and returns the writes that enter it at its gate, if it has one.
func (e *Engine) enqueue(ctx context.Context, h *run.Header) (writes []table.Write, err error) {
	if h.Slot.Gate != "" && !h.Slot.Entered && !h.Deferral.BeforeGate() {
		writes, err = e.enterGate(ctx, h)
	}
	h.Enqueue(e.now())
	return writes, err
}
