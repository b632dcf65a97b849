package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/perdura/perdura/internal/base/redact"
	"github.com/perdura/perdura/internal/engine/history"
	"github.com/perdura/perdura/internal/engine/run"
)

// journal reads and appends to a run's journal for the lease holder, and keeps the history up to date.
type journal struct {
	engine             *Engine
	runID, incarnation string
	segment            int
	epoch              int64
	history            *history.History
	// hidden is what the run keeps from view. The history has true values, and the table gets masked ones.
	hidden *redact.Set

	// position is the last item read or written. Only the goroutine that is appending may use it.
	position int64

	mu     sync.Mutex
	queued []run.Record
	// recorded and durable count this worker's records.
	recorded, durable int
	appending         bool
	appended          sync.Cond
	// broken is why an append failed. The history is then ahead of the table, and nothing more is written.
	broken error
}

func newJournal(e *Engine, h *run.Header) *journal {
	j := &journal{engine: e, runID: h.ID, incarnation: h.Incarnation, epoch: h.Epoch, history: history.New(), hidden: &redact.Set{}}
	j.segment, j.position = h.Segment.Number, h.Segment.Start
	j.appended.L = &j.mu
	return j
}

// catchUp applies the items after the present position to the history.
func (j *journal) catchUp(ctx context.Context) error {
	for batch, err := range j.engine.store.Journal(ctx, j.incarnation, j.position, 0) {
		if err != nil {
			return fmt.Errorf("reading the journal: %w", err)
		}
		if batch.Epoch > j.epoch {
			return run.ErrFenced
		}
		if err := j.engine.store.UnsealFailures(ctx, j.hidden, batch.Records); err != nil {
			return err
		}
		if err := j.apply(batch.Records); err != nil {
			return err
		}
		j.position = batch.Position
	}
	return nil
}

func (j *journal) apply(records []run.Record) error {
	for i := range records {
		if _, err := j.history.Apply(&records[i]); err != nil {
			return err
		}
	}
	return nil
}

// fence appends a takeover record, which makes the next append of every earlier worker fail.
// If such a worker appends first, its records are read and kept.
func (j *journal) fence(ctx context.Context, interrupted bool) error {
	for {
		records := []run.Record{{Kind: run.TookOver, At: j.engine.now(), Interrupted: interrupted}}
		if inFlight := j.history.InFlight(); len(inFlight) > 0 {
			records[0].Names = inFlight[:min(len(inFlight), maxNamedSteps)]
		}
		err := j.append(ctx, records)
		if err == nil {
			return j.apply(records)
		}
		if !errors.Is(err, run.ErrFenced) {
			return err
		}
		if err := j.catchUp(ctx); err != nil {
			return err
		}
	}
}

// maxNamedSteps bounds the interrupted steps that a takeover names.
const maxNamedSteps = 16

// record applies a record to the history and queues it for the next flush. Calls must not overlap.
func (j *journal) record(record run.Record) *history.Entry {
	record.At = j.engine.now()
	entry := j.history.MustApply(&record)
	masked := record.Masked(j.hidden)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.queued = append(j.queued, masked)
	j.recorded++
	return entry
}

// flush returns once every record queued before the call is durable.
// Callers that queue while an append is under way share the next one.
func (j *journal) flush(ctx context.Context) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for wanted := j.recorded; j.durable < wanted && j.broken == nil; {
		if j.appending {
			j.appended.Wait()
		} else {
			j.appendQueued(ctx)
		}
	}
	return j.broken
}

// appendQueued writes one item. The caller holds mu, which is free meanwhile.
func (j *journal) appendQueued(ctx context.Context) {
	count := batchLength(j.queued)
	records := j.queued[:count:count]
	j.queued, j.appending = j.queued[count:], true
	j.mu.Unlock()
	err := j.append(ctx, records)
	j.mu.Lock()
	if len(j.queued) == 0 {
		// A sequential run then needs only one buffer.
		clear(records)
		j.queued = records[:0]
	}
	j.broken, j.durable, j.appending = err, j.durable+count, false
	j.appended.Broadcast()
}

// batchLength returns how many of the records fit in one item.
func batchLength(records []run.Record) int {
	size := records[0].Size()
	for count := 1; count < len(records); count++ {
		if size += records[count].Size(); size > run.MaxBatchBytes {
			return count
		}
	}
	return len(records)
}

func (j *journal) append(ctx context.Context, records []run.Record) error {
	batch := run.Batch{Position: j.position + 1, Epoch: j.epoch, Records: records}
	if err := j.engine.store.Append(ctx, j.incarnation, batch); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	j.position++
	j.engine.watchers.notify(j.runID, journalGrew)
	return nil
}
