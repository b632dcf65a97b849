package engine

import (
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdura/perdura/internal/base/redact"
	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/history"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
)

// A session is the execution.Host of its passes.
var _ execution.Host = (*session)(nil)

var errOutOfTime = fmt.Errorf("the worker is out of time: %w", execution.ErrHandOver)

func (s *session) Now() time.Time { return s.engine.config.Now() }

func (s *session) Record(record run.Record) *history.Entry {
	if record.Kind == run.Succeeded || record.Kind == run.GaveUp || (record.Kind == run.Retrying && !record.Uncounted) {
		s.advanced.Store(true)
	}
	entry := s.journal.record(record)
	s.observeRecord(&record, entry)
	return entry
}

func (s *session) Flush() error { return s.journal.flush(s.store) }

func (s *session) Load(payload run.Payload) ([]byte, error) {
	s.memory.Grow(s.steps, payload.Len())
	return s.engine.store.Reveal(s.store, s.journal.hidden, s.journal.incarnation, payload)
}

func (s *session) Save(data []byte, room int) (run.Payload, error) {
	s.memory.Cover(len(data))
	data, err := s.engine.store.SealUntilDone(s.store, s.journal.hidden, data)
	if err != nil {
		return run.Payload{}, err
	}
	return s.saveIn(s.lease.header().Segment.Number, data, room)
}

func (s *session) Admit(step run.StepID, timeout time.Duration) error {
	switch longest := s.engine.config.MaxStepTimeout; {
	case timeout > longest:
		return execution.Pause(run.ReasonTimeoutTooLong, fmt.Sprintf(
			"%q has a timeout of %s, and the most that a worker can give is %s; shorten it or split the step, then resume",
			step, timeout, longest))
	case s.engine.isDraining(), s.seat.isShed():
		return execution.ErrHandOver
	case s.attempts.Load() > 0 && s.seat.isDisplaced():
		// Give up the worker only after one attempt, so that runs which need their own workers cannot starve this one.
		return execution.ErrHandOver
	case !s.hasTimeFor(timeout):
		s.unfitTimeout.Store(int64(timeout))
		return errOutOfTime
	default:
		return s.mayGoOn()
	}
}

func (s *session) hasTimeFor(d time.Duration) bool {
	return s.deadline.IsZero() || time.Until(s.deadline) >= d+stepMargin
}

func (s *session) Suspect() bool { return s.suspect.Load() }

func (s *session) Credits() execution.Credits { return s.meter }

func (s *session) Attempted() error {
	attempts := s.attempts.Add(1)
	// Only a step's outcome shows that the run no longer crashes its workers. An uncounted attempt does not.
	if s.advanced.Load() && s.suspect.Swap(false) {
		err := s.lease.edit(s.store, func(h *run.Header) { h.Interruptions, h.Suspect, h.Shared = 0, false, s.seat.mayShare() })
		if err != nil {
			return err
		}
		s.seat.share()
	}
	if limit := s.engine.config.AttemptsPerClaim; limit > 0 && attempts >= int64(limit) {
		return execution.ErrHandOver
	}
	return nil
}

func (s *session) Recall(key []byte, maxAge time.Duration) ([]byte, error) {
	data, err := s.engine.store.Recall(s.store, key, maxAge)
	if err == nil {
		data, err = s.engine.store.Unseal(s.store, s.journal.hidden, data)
	}
	if stored.Unreadable(err) {
		return nil, nil
	}
	return data, err
}

func (s *session) Remember(key, result []byte, saved run.Payload, lifetime time.Duration) {
	shared, err := s.engine.store.RememberSaved(s.store, key, s.journal.incarnation, saved, lifetime)
	if !shared {
		if result, err = s.engine.store.Seal(s.store, s.journal.hidden, result); err == nil {
			err = s.engine.store.Remember(s.store, key, result, lifetime)
		}
	}
	if err != nil {
		s.engine.logger(s.lease.header()).Warn("a result could not be cached", "error", err)
	}
}

func (s *session) StartChild(id string, child execution.Child) error {
	h := s.lease.header()
	if !child.Detached && h.Parent.Nesting() >= run.MaxChildDepth {
		return run.Refuse(run.ErrInvalid, "child workflows nest deeper than the limit of %d", run.MaxChildDepth)
	}
	// A worker that has been frozen must not start a child for a run that was cancelled meanwhile.
	if err := s.mayGoOn(); err != nil {
		return err
	}
	cause, err := s.childCause(id, child)
	if err != nil {
		return err
	}
	parent := *h
	parent.Tags = child.Inherited
	_, _, err = s.engine.Start(redact.NewContext(s.engine.within(s.store, h), s.journal.hidden), StartRequest{
		Workflow: child.Workflow, ID: id, Input: child.Input, Tags: child.Tags,
		Cause:  cause,
		Parent: &parent, attached: !child.Detached, isSuccessor: child.IsSuccessor,
	})
	return err
}

func (s *session) RetryChild(id, key string) error {
	// A child can have several parents, whose keys must differ.
	_, err := s.engine.Control(s.store, id, Control{Kind: run.MessageRetry, Key: key + " " + s.journal.incarnation})
	return err
}

// parallelRuns bounds the work that one caller does on other runs at once.
const parallelRuns = 16

// cancelChildren passes the run's cancellation on to its attached children.
func (s *session) cancelChildren() error {
	h := s.lease.header()
	cancel := Control{
		Kind:     run.MessageCancel,
		Rollback: h.Cancel == run.CancelWithRollback,
		Key:      fmt.Sprint("parent ", h.Restarts, h.Cancel),
		byParent: true,
	}
	var group errgroup.Group
	group.SetLimit(parallelRuns)
	for _, id := range s.journal.history.UnfinishedChildren() {
		group.Go(func() error {
			if _, err := s.engine.Control(s.store, id, cancel); !run.IsRefusal(err) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}
