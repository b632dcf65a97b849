package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/history"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
)

// Export is a page of all that replaying a run needs, apart from its payloads.
// It includes sensitive results. It travels in the encoding of package stored.
type Export struct {
	Header  run.Header   `cbor:"1,keyasint"`
	Records []run.Record `cbor:"2,keyasint"`
	// Next is the position to go on after, or zero on the last page.
	Next int64 `cbor:"3,keyasint"`
	// Unread holds the inbox's messages that the journal may lack. Only the last page has them.
	Unread []run.Message `cbor:"4,keyasint"`
}

// HoldsSealed implements stored.Sealable.
func (x *Export) HoldsSealed() bool {
	return x.Header.HoldsSealed() || (&run.Batch{Records: x.Records}).HoldsSealed() ||
		slices.ContainsFunc(x.Unread, func(m run.Message) bool { return m.HoldsSealed() })
}

// Export returns the page of a run's journal after a position.
func (e *Engine) Export(ctx context.Context, h run.Header, after int64) (Export, error) {
	page, err := e.readFeed(ctx, h.ID, after)
	if err != nil {
		return Export{}, err
	}
	if page.Header.Segment.Number != h.Segment.Number || (after != 0 && after <= h.Segment.Start) {
		return Export{}, run.Refuse(run.ErrConflict, "the run %q continued as new while it was read; try again", h.ID)
	}
	export := Export{Header: h}
	for _, batch := range page.Batches {
		export.Records = append(export.Records, batch.Records...)
		if page.More {
			export.Next = batch.Position
		}
	}
	if !page.More {
		// Every consumed message is already in the journal.
		export.Unread, err = e.store.Inbox(ctx, &h, max(h.Consumed, h.Segment.Messages))
	}
	return export, err
}

func fold(export func(after int64) (Export, error)) (*history.History, error) {
	past := history.New()
	for after := int64(0); ; {
		page, err := export(after)
		if err != nil {
			return nil, err
		}
		for i := range page.Records {
			if _, err := past.Apply(&page.Records[i]); err != nil {
				return nil, err
			}
		}
		for i, message := range page.Unread {
			if message.Seq <= past.Inbox.LastSeq {
				continue
			}
			if _, err := past.Apply(&run.Record{Kind: run.Received, Message: &page.Unread[i]}); err != nil {
				return nil, err
			}
		}
		if after = page.Next; after == 0 {
			return past, nil
		}
	}
}

// Source reads one run from wherever it is stored.
type Source interface {
	Export(ctx context.Context, after int64) (Export, error)
	Load(ctx context.Context, payload run.Payload) ([]byte, error)
}

// Check replays a run against a catalog, running no step and writing nothing.
// It returns the reason for which the run would pause, or the zero Reason.
func Check(ctx context.Context, catalog Catalog, runID string, source Source) (run.Reason, error) {
	fault := replay(ctx, catalog, runID, source, false)
	differs := errors.Is(fault, errDiffersAfterMask)
	if differs {
		fault = replay(ctx, catalog, runID, source, true)
	}
	if reason, pauses := pauseFor(fault); pauses {
		if differs {
			reason.Message += " (a check gets masks for the run's hidden values, so ignore this if the code decides by one of those)"
		}
		return reason, nil
	}
	return run.Reason{}, fault
}

// pauseFor returns the reason for which a fault pauses a run, if it does.
func pauseFor(fault error) (run.Reason, bool) {
	if pause, ok := errors.AsType[*execution.PauseError](fault); ok {
		return pause.Reason, true
	}
	switch {
	case stored.Unreadable(fault):
		return run.NewReason(run.ReasonUnreadableData, fault.Error()), true
	case errors.Is(fault, run.ErrUnknownWorkflow):
		return run.NewReason(run.ReasonWorkflowMissing, fault.Error()+"; deploy it, then resume"), true
	default:
		return run.Reason{}, false
	}
}

// errDiffersAfterMask reports that a replay differs from the journal, perhaps only because a step's input held a mask.
// An export has masks in place of hidden values.
var errDiffersAfterMask = errors.New("the replay differs after a mask")

// replay compares the steps' declared inputs too, unless anyInput is set.
func replay(ctx context.Context, catalog Catalog, runID string, source Source, anyInput bool) error {
	var h run.Header
	past, err := fold(func(after int64) (Export, error) {
		page, err := source.Export(ctx, after)
		h = page.Header
		return page, err
	})
	if err != nil {
		return err
	}
	if anyInput {
		past.KeepRecorded()
	}
	h.ID = runID
	definition, err := catalog.Version(ctx, h.Workflow, h.Version)
	if err != nil {
		return err
	}
	host := &replayHost{ctx: ctx, source: source, history: past}
	input, err := host.Load(h.Input)
	if err != nil {
		return err
	}

	config := definition.pass(host, past, &h, input)
	config.Frozen, config.Logger = true, slog.New(slog.DiscardHandler)
	x := execution.Start(ctx, config)
	for x.State().Busy && ctx.Err() == nil {
		select {
		case <-x.Changed():
		case <-ctx.Done():
		}
	}
	x.Close(stopGrace)
	fault := x.State().Fault
	if reason, _ := pauseFor(fault); reason.Code == run.ReasonCodeChanged && host.sawMasks() && !anyInput {
		if fault = errDiffersAfterMask; definition.Fixed {
			// The steps of this version cannot have changed, so the mask caused the difference.
			fault = nil
		}
	}
	return errors.Join(fault, ctx.Err())
}

// replayHost is the host of a replay-only pass, which calls only the methods below.
type replayHost struct {
	execution.Host
	ctx     context.Context
	source  Source
	history *history.History

	loadedMasked atomic.Bool
}

// sawMasks reports whether the replay may have been given a mask in place of a value.
func (r *replayHost) sawMasks() bool {
	for entry := range r.history.Entries() {
		if entry.Failure.IsMasked() {
			return true
		}
	}
	return r.loadedMasked.Load()
}

func (r *replayHost) Now() time.Time { return time.Now() }

func (r *replayHost) Load(payload run.Payload) ([]byte, error) {
	if payload.Masked {
		r.loadedMasked.Store(true)
	}
	return r.source.Load(r.ctx, payload)
}

func (r *replayHost) Record(record run.Record) *history.Entry { return r.history.MustApply(&record) }
