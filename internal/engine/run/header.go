// Package run defines how a run is stored: a small header, an append-only
// journal and an inbox, with large payloads kept beside them.
//
// The header is the item "r#<id>". All else belongs to the run's incarnation,
// in the partition "j#<incarnation>" and under the blob prefix "runs/<incarnation>/",
// so an id that is used again after deletion inherits nothing.
package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdura/perdura/internal/engine/credit"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// Header is a run's current state. It is a value: what its pointers refer to is never changed.
type Header struct {
	ID string `cbor:"-"`
	// Revision is the version of the item that this header was read from or written as.
	Revision table.Version `cbor:"-"`

	Incarnation string  `cbor:"1,keyasint"`
	Workflow    string  `cbor:"2,keyasint"`
	Version     int     `cbor:"3,keyasint"`
	Status      Status  `cbor:"4,keyasint"`
	Reason      Reason  `cbor:"5,keyasint,omitzero"`
	Created     Instant `cbor:"6,keyasint"`
	// Changed is when the status last changed. For an ended run, retention counts from it.
	Changed Instant `cbor:"7,keyasint"`

	Input         Payload       `cbor:"8,keyasint,omitzero"`
	Output        Payload       `cbor:"9,keyasint,omitzero"`
	Error         *Failure      `cbor:"10,keyasint,omitzero"`
	Rollback      RollbackState `cbor:"11,keyasint,omitzero"`
	RollbackError *Failure      `cbor:"12,keyasint,omitzero"`

	// Due is when the run next needs a worker. While it runs, that is when its lease expires.
	Due Instant `cbor:"13,keyasint,omitzero"`
	// SweepAt is when the sweeper next checks the run. It normally equals Due. It can be earlier
	// while the run is leased, and is later after the sweeper has woken the run. Sweeps counts those wake-ups.
	SweepAt Instant `cbor:"14,keyasint,omitzero"`
	Sweeps  int     `cbor:"15,keyasint,omitzero"`

	// Holder names the claim that holds the lease, and Epoch counts the claims.
	Holder string `cbor:"16,keyasint,omitzero"`
	Epoch  int64  `cbor:"17,keyasint,omitzero"`
	// Unfenced says that an earlier worker may still append to the journal.
	Unfenced bool `cbor:"18,keyasint,omitzero"`

	// Messages counts the messages ever added to the inbox. Consumed counts those that
	// are no longer buffered: events that a wait has taken, and all other kinds once read.
	Messages int64 `cbor:"19,keyasint,omitzero"`
	Consumed int64 `cbor:"20,keyasint,omitzero"`

	PauseRequested bool       `cbor:"21,keyasint,omitzero"`
	Cancel         CancelMode `cbor:"22,keyasint,omitzero"`

	// These count the claims in a row that ended badly: by the loss of a worker that was not shared, by an engine
	// error, and by running out of time without progress.
	Interruptions int `cbor:"23,keyasint,omitzero"`
	EngineErrors  int `cbor:"24,keyasint,omitzero"`
	Stalls        int `cbor:"25,keyasint,omitzero"`
	// Shared says that the latest claim's worker may carry other runs too.
	Shared bool `cbor:"60,keyasint,omitzero"`
	// Suspect says that the run has lost a worker, and that no step has ended since. Such a run gets a worker to itself.
	Suspect bool `cbor:"61,keyasint,omitzero"`
	// TimeNeeded is the time that the run's next step needs, if the last worker had too little left. Otherwise it is zero.
	TimeNeeded time.Duration `cbor:"62,keyasint,omitzero"`

	Parent Parent `cbor:"26,keyasint,omitzero"`
	Slot   Slot   `cbor:"27,keyasint,omitzero"`
	// Restarts counts the retries and redos of the run after it had ended.
	Restarts int `cbor:"28,keyasint,omitzero"`
	// Finalizing says that work remains after the run has ended or paused: reporting that, or freeing its slot.
	Finalizing bool `cbor:"29,keyasint,omitzero"`
	HasBlobs   bool `cbor:"30,keyasint,omitzero"`
	Deleting   bool `cbor:"31,keyasint,omitzero"`

	// HasStreams says that a step has opened a stream.
	HasStreams bool `cbor:"100,keyasint,omitzero"`

	Cause   Cause          `cbor:"32,keyasint,omitzero"`
	Account credit.Account `cbor:"33,keyasint,omitzero"`
	// CreditWaits counts the claims in a row that made no progress, because other runs had reserved the credit that this
	// one needs. It sets the backoff of the next wait.
	CreditWaits int `cbor:"34,keyasint,omitzero"`
	// BilledTo is the workflow whose usage the run adds to, if that is not its own.
	BilledTo string `cbor:"35,keyasint,omitzero"`

	Segment Segment  `cbor:"90,keyasint,omitzero"`
	State   StateRef `cbor:"91,keyasint,omitzero"`
	// Untaken counts the events and requests that an ended run did not take.
	Untaken int `cbor:"92,keyasint,omitzero"`
	// StartsAgain says that the segment is over, and that an event from SendOrStart is to begin the next.
	StartsAgain bool `cbor:"93,keyasint,omitzero"`
	// Starter is the number of the latest event that started the run again after it had ended. Earlier events are never taken.
	Starter int64 `cbor:"220,keyasint,omitzero"`
	// StarterAfterCancel is the number of the event that is to start the run again once its cancellation is over.
	StarterAfterCancel int64 `cbor:"221,keyasint,omitzero"`

	// LongWakeUp is the time of the distant wake-up that was sent for the run, and is cancelled when the run stops waiting for it.
	LongWakeUp Instant `cbor:"40,keyasint,omitzero"`
	// MissingSince is when a worker first found that it does not have the run's code.
	MissingSince Instant `cbor:"41,keyasint,omitzero"`
	// Revised says that the run has been redone, or resumed accepting changes.
	Revised bool `cbor:"50,keyasint,omitzero"`
	// FailedItems counts the failed items of the Maps that had ended at the latest release.
	FailedItems int `cbor:"130,keyasint,omitzero"`

	// These decide the run's share of busy workers. An urgent run, such as a bulk action,
	// controls other runs and goes before any backlog.
	Priority    Priority    `cbor:"70,keyasint,omitzero"`
	FairnessKey FairnessKey `cbor:"71,keyasint,omitzero"`
	Urgent      bool        `cbor:"72,keyasint,omitzero"`

	Rules    Rules    `cbor:"80,keyasint,omitzero"`
	Deferral Deferral `cbor:"81,keyasint,omitzero"`
	Merged   Merged   `cbor:"82,keyasint,omitzero"`
	// SupersededBy is the run in whose favour OnNewer has cancelled this one.
	SupersededBy string `cbor:"83,keyasint,omitzero"`
	// Pauses counts the pauses for which Config.OnPaused of the engine was due.
	Pauses int `cbor:"84,keyasint,omitzero"`

	Tags Tags `cbor:"120,keyasint,omitempty"`
	// TagRevision is the version of the entries of Tags.
	TagRevision table.Version `cbor:"121,keyasint,omitzero"`

	// Caller is nil unless the run was started in a trace.
	Caller *Caller `cbor:"200,keyasint,omitzero"`
	// Restarted is the time of the latest of Restarts.
	Restarted Instant `cbor:"201,keyasint,omitzero"`

	// Via is the receipt of a start that was merged into this run. It is set only if the header was read by that start's id.
	Via *Receipt `cbor:"-"`
}

// Cause is what started a run.
type Cause struct {
	Kind CauseKind `cbor:"1,keyasint,omitzero"`
	// Source names the member, run, event type, signal, delivery or scheduled time.
	Source string `cbor:"2,keyasint,omitzero"`
	// Depth counts the runs before this one in a chain of triggers.
	Depth int `cbor:"3,keyasint,omitzero"`
	// Trail is the trigger package's record of what the chain has passed through.
	Trail string `cbor:"4,keyasint,omitzero"`
	// Lineage is zero unless the run is a child.
	Lineage Lineage `cbor:"90,keyasint,omitzero"`
}

// CauseKind is one of the ways to start a run. The values are stored.
type CauseKind string

// The ways to start a run.
const (
	CauseAPI      CauseKind = "api"
	CauseManual   CauseKind = "manual"
	CauseWorkflow CauseKind = "workflow"
	CauseSchedule CauseKind = "schedule"
	CauseWebhook  CauseKind = "webhook"
	CauseForm     CauseKind = "form"
	CauseEvent    CauseKind = "event"
	CauseSignal   CauseKind = "signal"
)

// IsDelivery reports whether a run's input was made by a sender that does not know the workflow, as an event's is.
func (k CauseKind) IsDelivery() bool {
	return !slices.Contains([]CauseKind{"", CauseAPI, CauseManual, CauseWorkflow, CauseSchedule}, k)
}

// Partition returns the partition of the items that are deleted with the run.
func (h *Header) Partition() string { return bodyPartition(h.Incarnation) }

// RollbackState tells how far a run's compensations have come. It is empty if there is no rollback.
type RollbackState string

// The states of a rollback.
const (
	RollbackRunning   RollbackState = "running"
	RollbackCompleted RollbackState = "completed"
	// RollbackFailed also covers a rollback that was cancelled. Retry goes on with it.
	RollbackFailed RollbackState = "failed"
)

// CancelMode is the cancellation that has been asked for, if any.
type CancelMode uint8

// The ways to cancel.
const (
	CancelNone CancelMode = iota
	CancelNow
	CancelWithRollback
)

// Parent is the run that started this one. It is zero for a run started from outside.
type Parent struct {
	ID          string `cbor:"1,keyasint"`
	Incarnation string `cbor:"2,keyasint"`
	// Depth is 1 for a child, 2 for a grandchild, and so on.
	Depth    int  `cbor:"3,keyasint"`
	Detached bool `cbor:"4,keyasint,omitzero"`
}

// Nesting returns how many runs above this one wait for it. A detached run starts a new count.
func (p Parent) Nesting() int {
	if p.Detached {
		return 0
	}
	return p.Depth
}

// Awaits reports whether the run must send its outcome to a parent.
func (p Parent) Awaits() bool {
	return p.ID != "" && !p.Detached
}

// Slot is a run's place under a concurrency limit. It is zero for a run without one.
type Slot struct {
	Gate  string `cbor:"1,keyasint"`
	Limit int    `cbor:"2,keyasint"`
	// Entered says that the gate counts this run: as a holder, or in line if it has a Ticket.
	Entered bool  `cbor:"3,keyasint,omitzero"`
	Ticket  int64 `cbor:"4,keyasint,omitzero"`
	// Arriving says that the run waits for a worker to enter it.
	Arriving bool `cbor:"250,keyasint,omitzero"`
	// CanAdmit says that the gate needs filling after the write that returned this header:
	// it has an arrival, or a line and a free slot.
	CanAdmit bool `cbor:"-"`
}

// Enqueue makes the run queued, and due unless it is deferred or in line for a slot.
func (h *Header) Enqueue(now Instant) {
	h.Status, h.Reason, h.Due, h.Finalizing = Queued, Reason{}, now, false
	switch {
	case h.Cancel != CancelNone:
	case h.Slot.Ticket != 0, h.Slot.Arriving:
		h.Due = 0
		h.Reason = NewReason(ReasonConcurrency,
			fmt.Sprintf("waiting for one of %d slots, which unfinished runs hold, paused ones too", h.Slot.Limit))
	case h.Deferral.Until > now:
		h.Due, h.Reason = h.Deferral.Until, h.deferralReason()
	}
}

const headerPrefix = "r#"

func headerKey(id string) table.Key {
	return table.Key{Partition: headerPrefix + id, Sort: "h"}
}

func runID(key table.Key) string {
	return strings.TrimPrefix(key.Partition, headerPrefix)
}

func bodyPartition(incarnation string) string {
	return "j#" + incarnation
}

func decodeHeader(item table.Item) (*Header, error) {
	header := &Header{ID: runID(item.Key), Revision: item.Version}
	if err := stored.Decode(item.Data, header); err != nil {
		return nil, fmt.Errorf("run %s: %w", header.ID, err)
	}
	if len(header.Incarnation) != idLength || !header.Status.Known() {
		return nil, fmt.Errorf("run %s: %w: incomplete header", header.ID, stored.ErrCorrupt)
	}
	return header, nil
}

// Replace returns the write that replaces previous with h, and gives h its new revision.
// It is for a change that leaves the tags alone, and neither ends nor restarts the run.
func (h *Header) Replace(previous Header, now Instant) (table.Write, error) {
	write, entries, err := h.replace(&previous, now)
	if len(entries) > 0 {
		return table.Write{}, fmt.Errorf("run %s: the change needs the entries of its tags written too", h.ID)
	}
	return write, err
}

// replace is Replace for any change, and also returns the writes of the tags' entries. For a new run, previous is the zero Header.
func (h *Header) replace(previous *Header, now Instant) (write table.Write, entries []table.Write, _ error) {
	if previous.Revision != table.Absent && !previous.Status.canBecome(h.Status) {
		return write, nil, fmt.Errorf("run %s: illegal transition from %s to %s", h.ID, previous.Status, h.Status)
	}
	if h.Status != previous.Status {
		h.Changed = now
	}
	// Taking or renewing a lease leaves an earlier sweep where it is, which saves two index writes.
	sweptInTime := h.Status == Running && previous.SweepAt != 0 && previous.SweepAt <= h.Due
	if h.Due != previous.Due && !sweptInTime {
		h.SweepAt, h.Sweeps = h.Due, 0
	}
	entries = h.retag(previous)
	item := table.Item{Key: headerKey(h.ID), Data: stored.Encode(h), Indexes: h.indexKeys()}
	write = table.Put(item, previous.Revision)
	h.Revision = write.Item.Version
	return write, entries, nil
}
