package engine

import (
	"context"
	"time"

	"github.com/perdura/perdura/internal/engine/history"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
)

// Get returns a run's header. The id may be that of a start that was merged into the run.
func (e *Engine) Get(ctx context.Context, runID string) (run.Header, error) {
	h, err := e.store.Get(ctx, runID)
	if err == nil && h.Deleting {
		return run.Header{}, expired(runID)
	}
	return h, err
}

// Load returns the JSON of one of a run's payloads as people may see it, or nil for the zero Payload.
func (e *Engine) Load(ctx context.Context, h run.Header, payload run.Payload) ([]byte, error) {
	return e.store.Load(ctx, h.Incarnation, payload)
}

// List returns a page of runs, newest first. See run.Store.List.
func (e *Engine) List(ctx context.Context, filter run.Filter, cursor string, limit int) ([]run.Header, string, error) {
	return e.store.List(ctx, filter, cursor, limit)
}

// Count counts runs by status and reason. See run.Store.Count.
func (e *Engine) Count(ctx context.Context, filter run.Filter) (counts []run.Count, partial bool, err error) {
	return e.store.Count(ctx, filter)
}

// FeedPage is a stretch of a run's journal.
type FeedPage struct {
	// Header was read first. If it shows an ended or paused run and More is false, the feed is complete.
	Header  run.Header
	Batches []run.Batch
	// More says that the page was cut short.
	More bool
}

// A feed page ends after about this many records or bytes.
const (
	feedPageRecords = 2000
	feedPageBytes   = 1 << 20
)

// PreviousSegment is the position that makes Feed start at the run's previous segment. Zero makes it start at the present one.
const PreviousSegment = -1

// Feed returns the journal after a position, as far as it is kept. If there is nothing new, it waits up to the
// given time for a record, unless the run has ended or paused or changes its status.
func (e *Engine) Feed(ctx context.Context, runID string, after int64, wait time.Duration) (page FeedPage, err error) {
	changes := e.watchers.subscribe(runID, headerChanged|journalGrew)
	defer changes.cancel()
	var first run.Status
	err = e.poll(ctx, changes, wait, func() (bool, error) {
		if page, err = e.readFeed(ctx, runID, after); first == "" {
			first = page.Header.Status
		}
		return len(page.Batches) > 0 || isAtRest(&page.Header) || page.Header.Status != first || page.Header.Via != nil, err
	})
	if err == nil && page.Header.Via != nil {
		// Changes are announced under the run's own id.
		return e.Feed(ctx, page.Header.ID, after, wait)
	}
	return page, err
}

func (e *Engine) readFeed(ctx context.Context, runID string, after int64) (page FeedPage, err error) {
	if page.Header, err = e.Get(ctx, runID); err != nil {
		return page, err
	}
	segment := page.Header.Segment
	if after != 0 && after < segment.Start {
		// The previous segment is deleted just before the run continues again.
		if earlier, err := e.readPage(ctx, page.Header, max(after, segment.PreviousStart)); !stored.Unreadable(err) {
			return earlier, err
		}
	}
	return e.readPage(ctx, page.Header, max(after, segment.Start))
}

func (e *Engine) readPage(ctx context.Context, h run.Header, after int64) (page FeedPage, err error) {
	page.Header = h
	records, size := 0, 0
	for batch, err := range e.store.Journal(ctx, page.Header.Incarnation, after, feedPageRecords+1) {
		if err != nil {
			return page, err
		}
		if page.More = records >= feedPageRecords || size >= feedPageBytes; page.More {
			break
		}
		page.Batches = append(page.Batches, batch)
		for i := range batch.Records {
			records, size = records+1, size+batch.Records[i].Size()
		}
	}
	return page, nil
}

// Batch returns one item of a run's journal.
func (e *Engine) Batch(ctx context.Context, h run.Header, position int64) (run.Batch, error) {
	if position > h.Segment.PreviousStart {
		for batch, err := range e.store.Journal(ctx, h.Incarnation, position-1, 1) {
			return batch, err
		}
	}
	return run.Batch{}, run.Refuse(run.ErrNotFound, "the journal of the run %q has no item %d", h.ID, position)
}

// History returns a run's history, including the inbox messages that its journal does not have yet.
func (e *Engine) History(ctx context.Context, h run.Header) (*history.History, error) {
	return fold(func(after int64) (Export, error) { return e.Export(ctx, h, after) })
}
