package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
)

// A run continues as new in two writes. The worker appends the opening of the next segment to the
// journal: what the run takes along. The release then moves the header's start of the journal there.
// Until it does, replay skips that opening, so a worker that dies between the two has changed nothing.

// continuation is what a release needs in order to begin the next segment.
type continuation struct {
	segment run.Segment
	version int
	input   run.Payload
	// tags are those of the start that begins the segment, if any.
	tags run.Tags
}

func (c *continuation) describe(h *run.Header) {
	h.Segment, h.Version, h.Input = c.segment, c.version, c.input
	if h.Segment.RestartsBefore = h.Restarts; h.StartsAgain {
		h.Segment.RestartsBefore--
	}
	h.StartsAgain, h.Error, h.Rollback, h.FailedItems = false, nil, "", 0
	var fits bool
	if h.Tags, fits = h.Tags.Merge(c.tags); !fits {
		h.Tags = c.tags
	}
}

// continueAsNew prepares the next segment, on the workflow's latest version, and returns the ending that begins it.
// Starter is the number of the message that starts the run again, or zero.
func (s *session) continueAsNew(input []byte, starter int64) (ending, error) {
	s.parked.close()
	h, past := s.lease.header(), s.journal.history
	definition, err := s.engine.config.Catalog.Latest(s.store, h.Workflow)
	if run.IsRefusal(err) {
		// An archived flow has no latest version.
		definition, err = s.engine.config.Catalog.Version(s.store, h.Workflow, h.Version)
	}
	if err != nil {
		return ending{}, err
	}
	// For a workflow that takes batches, Inspect checks one item, and the input is a list.
	if _, err := definition.Inspect(input, run.CauseWorkflow); err != nil && definition.Policy.Batch == nil {
		return ending{}, execution.Pause(run.ReasonCodeChanged, fmt.Sprintf(
			"the run cannot continue as new, because the next input does not fit version %d (%v); fix the code and resume",
			definition.Version, err))
	}

	next := &continuation{version: definition.Version, segment: run.Segment{
		Number: h.Segment.Number + 1, Began: s.engine.now(),
		PreviousStart: h.Segment.Start, Messages: past.Inbox.LastSeq, FirstInput: h.FirstInput(),
	}}
	if input, err = s.engine.store.SealUntilDone(s.store, s.journal.hidden, input); err != nil {
		return ending{}, err
	}
	if next.input, err = s.saveIn(next.segment.Number, input, run.HeaderRoom); err != nil {
		return ending{}, err
	}
	opening, err := s.opening(next.segment.Number, starter)
	if err != nil {
		return ending{}, err
	}
	if err := errors.Join(s.Flush(), s.engine.store.DeleteOldSegments(s.store, h)); err != nil {
		return ending{}, err
	}

	next.segment.Start = s.journal.position
	for _, record := range opening {
		s.journal.record(record)
	}
	return ending{status: run.Queued, due: s.engine.now(), next: next}, nil
}

// opening returns the records that begin a segment. It copies the large payloads of buffered events to that segment.
func (s *session) opening(segment int, starter int64) ([]run.Record, error) {
	past := s.journal.history
	records := []run.Record{{Kind: run.Continued, Seq: past.Inbox.LastSeq, Usage: past.Usage}}
	for _, child := range past.UnfinishedChildren() {
		records = append(records, run.Record{Kind: run.Carried, Child: child})
	}
	_, buffered := splitEvents(past.Inbox.Untaken(), s.lease.header().Starter)
	for _, untaken := range buffered {
		event := *untaken
		if event.Seq == starter {
			event.StartInput, event.StartTags = run.Payload{}, nil
		}
		for _, payload := range []*run.Payload{&event.Payload, &event.StartInput} {
			if payload.Inline() {
				continue
			}
			data, err := s.engine.store.LoadSealed(s.store, s.journal.incarnation, *payload)
			if err != nil {
				return nil, err
			}
			if *payload, err = s.saveIn(segment, data, run.ItemRoom); err != nil {
				return nil, err
			}
		}
		records = append(records, run.Record{Kind: run.Carried, Message: &event})
	}
	return records, nil
}

// saveIn stores sealed JSON with a segment.
func (s *session) saveIn(segment int, data []byte, room int) (run.Payload, error) {
	packed := s.engine.store.Pack(data, room).In(segment)
	if packed.Form == run.InBlob && !s.lease.header().HasBlobs {
		if err := s.lease.change(s.store, run.MarkBlobs); err != nil {
			return run.Payload{}, err
		}
	}
	return packed.Payload, s.engine.store.Save(s.store, stored.UntilDone, s.journal.incarnation, packed)
}

// execute makes a pass, and prepares the next segment if the workflow asks for one.
func (s *session) execute() (ending, error) {
	result, err := s.executePass()
	if err != nil || result.nextInput == nil {
		return result, err
	}
	if s.journal.history.HasOperations() {
		return s.continueAsNew(result.nextInput, 0)
	}
	input, err := s.Load(s.lease.header().Input)
	if err != nil {
		return ending{}, err
	}
	if sameJSON(input, result.nextInput) {
		return paused(run.NewReason(run.ReasonMisuse,
			"the workflow continues as new with the same input and has done nothing, so it would never stop; fix the code and resume")), nil
	}
	return s.continueAsNew(result.nextInput, 0)
}

// describeUntaken counts the events that an ended run has not taken. If a completed run has one
// from SendOrStart, the run starts again instead, as if the event had come just after its end.
func (s *session) describeUntaken(h *run.Header, result *ending) error {
	if h.Untaken = 0; !result.status.Ended() {
		return nil
	}
	if s.unreadable != nil {
		h.StarterAfterCancel = 0
		return nil
	}
	inbox := &s.journal.history.Inbox
	untaken := inbox.Untaken()
	unread, err := s.engine.store.Inbox(s.releasing, h, inbox.LastSeq)
	if err != nil {
		return err
	}
	for i := range unread {
		if unread[i].Kind == run.MessageEvent {
			untaken = append(untaken, &unread[i])
		}
	}

	if result.status == run.Completed && slices.ContainsFunc(untaken, canStart) {
		h.StartsAgain, *result = true, ending{status: run.Queued, due: s.engine.now()}
		return nil
	}
	before, afterCancel := splitEvents(untaken, h.StarterAfterCancel)
	if h.StarterAfterCancel != 0 && result.rollback != run.RollbackFailed && slices.ContainsFunc(afterCancel, canStart) {
		untaken = before
	} else {
		h.StarterAfterCancel = 0
	}
	h.Untaken = len(slices.DeleteFunc(untaken, func(event *run.Message) bool { return isOwnEvent(event.Name) }))
	return nil
}
