package engine

import (
	"context"
	"time"

	"github.com/perdura/perdura/internal/engine/history"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/engine/stream"
)

// Streams returns the claim's log of streams.
func (s *session) Streams() *stream.Log {
	if log := s.streams.Load(); log != nil {
		return log
	}
	h := s.lease.header()
	s.streams.CompareAndSwap(nil, stream.NewLog(s.store, stream.Config{
		Table: s.engine.config.Table, Partition: h.Partition(), Epoch: h.Epoch, Segment: h.Segment.Number,
		Billed:   !s.engine.config.Exclusive,
		Mark:     s.markStreams,
		OnAppend: func() { s.engine.watchers.notify(h.ID, streamGrew) },
	}))
	return s.streams.Load()
}

func (s *session) markStreams() (isNew bool, err error) {
	if s.lease.header().HasStreams {
		return false, nil
	}
	return true, s.lease.edit(s.store, func(h *run.Header) { h.HasStreams = true })
}

func (s *session) RestoreStreams(step run.StepID, key stream.Key) error {
	if !s.lease.header().HasStreams {
		return nil
	}
	return s.Streams().Restore(step.String(), key)
}

// RestoreStreams does nothing, since a replay-only pass writes nothing.
func (*replayHost) RestoreStreams(run.StepID, stream.Key) error { return nil }

// reconcileStreams tells readers to drop the text of each step that the history does not show as succeeded.
// It is needed after a lost worker, after a request that may discard steps, and after a pass that left attempts behind.
func (s *session) reconcileStreams() error {
	if !s.lease.header().HasStreams {
		return nil
	}
	succeeded, scope := map[stream.Key]bool{}, s.lease.header().KeyScope()
	note := func(entry *history.Entry) {
		if entry.Op == run.OpStep && entry.State == history.Succeeded && entry.Validity != history.Discarded {
			succeeded[entry.Original().Key(scope)] = entry.Validity == history.Active
		}
	}
	for _, entry := range s.journal.history.Reusable() {
		note(entry)
	}
	for entry := range s.journal.history.Entries() {
		note(entry)
	}
	return s.Streams().Reconcile(succeeded)
}

func discardsSteps(message run.Message) bool {
	return message.Kind == run.MessageRetry || message.Kind == run.MessageRedo || message.AcceptChanges
}

// closeStreams is called once a pass has been closed.
func (s *session) closeStreams() error {
	if log := s.streams.Load(); log == nil || !log.HasUnrecorded() {
		return nil
	}
	return s.reconcileStreams()
}

// StreamPage is a stretch of a run's streams.
type StreamPage struct {
	stream.Page
	// Header was read first. If it shows an ended or paused run and More is false, the page is the last.
	Header run.Header
	// Draining says that this process is stopping, and so does not wait.
	Draining bool
}

// streamHeaderAge is how long a reader of streams relies on a header, where each read is billed.
const streamHeaderAge = 500 * time.Millisecond

// Stream returns the chunks of a stream after a position, or those of all streams if the name is empty.
// If there are none, it waits up to the given time, unless the run has ended or paused.
func (e *Engine) Stream(ctx context.Context, runID, name string, after int64, wait time.Duration) (page StreamPage, err error) {
	changes := e.watchers.subscribe(runID, headerChanged|streamGrew)
	defer changes.cancel()
	page.Position = after
	var headerRead time.Time
	err = e.poll(ctx, changes, wait, func() (_ bool, err error) {
		if e.config.Exclusive || !page.Header.HasStreams || time.Since(headerRead) >= streamHeaderAge {
			if page.Header, err = e.Get(ctx, runID); err != nil {
				return false, err
			}
			headerRead = time.Now()
		}
		if page.Header.HasStreams {
			page.Page, err = stream.Read(ctx, e.config.Table, page.Header.Partition(), name, page.Position)
		}
		return len(page.Chunks) > 0 || page.More || isAtRest(&page.Header), err
	})
	page.Draining = e.isDraining()
	return page, err
}
