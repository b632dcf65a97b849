package history

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/perdura/perdura/internal/engine/credit"
	"github.com/perdura/perdura/internal/engine/run"
)

// State is how far an operation has come.
type State uint8

// The states of an entry.
const (
	Open State = iota
	Succeeded
	Failed
)

// Validity says whether replay must, may or must not use an entry.
type Validity uint8

// The validities of an entry.
const (
	// Active entries must be met again by replay, in their order.
	Active Validity = iota
	// Reusable entries become active again if the code asks for the same thing, in any order.
	Reusable
	// Discarded entries are never used again. The next operation with that id gets the next generation.
	Discarded
)

// Identity tells an operation from every other one of its run.
type Identity struct {
	ID         run.StepID
	Op         run.Op
	Generation int
	InputHash  []byte
}

// Key returns a value that is the same for every attempt and replay of the operation, and for nothing else.
func (i Identity) Key(incarnation string) [16]byte {
	hash := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %x %s", incarnation, i.Op, i.Generation, i.InputHash, i.ID))
	return [16]byte(hash[:])
}

// IdempotencyKey returns Key as a UUID.
func (i Identity) IdempotencyKey(incarnation string) string {
	key := i.Key(incarnation)
	return uuid.NewSHA1(uuid.Nil, key[:]).String()
}

// Entry is what is known of one operation.
type Entry struct {
	Identity
	State    State
	Validity Validity

	// Attempts counts all attempts, and Failures those that have used up a retry.
	Attempts, Failures int
	// Opened is the number of the entry's first record. Changed is that of the latest record that changed its state or its
	// place. Order equals Changed, unless a later record has reused the entry.
	Opened, Changed, Order int

	// These are as in run.Record.
	Result     run.Payload
	Failure    *run.Failure
	Until      run.Instant
	Seq        int64
	Child      string
	EventTypes []string
	Loose      bool
	Unknown    bool
	Question   bool
	Throttled  bool

	// FailedItems counts the failed items of a Map that has ended, and itemCauses has the operations that they failed on.
	FailedItems int
	itemCauses  []*Entry
	// CutOff is the number of items that a Map starts, if too many have failed for it to start all. Otherwise it is zero.
	CutOff int

	// AnyInput says that an operator chose to keep the entry, whatever input the code declares for it next.
	AnyInput bool
	// followed says that the next operation in the branch has succeeded.
	followed bool

	// Usage is the sum over the attempts.
	Usage credit.Usage
	// Supplied is the result that an operator has given for an unknown outcome.
	Supplied run.Payload

	// Undo is the step's compensation, once that has been attempted.
	Undo *Entry

	// original is nil until Identity changes.
	original *Identity
}

// Original returns the identity with which the entry was first recorded. Idempotency keys
// are made from it, so they stay the same when the entry is reused in another place or for another input.
func (e *Entry) Original() Identity {
	if e.original != nil {
		return *e.original
	}
	return e.Identity
}

// Place returns what identifies the entry in the journal: the operation's id, and how many earlier outcomes were discarded.
func (e *Entry) Place() run.Place { return run.Place{Step: e.ID, Generation: e.Generation} }

// TimedOut reports whether the entry is a wait that ended without an event.
func (e *Entry) TimedOut() bool {
	return e.Op == run.OpEvent && e.State == Succeeded && e.Seq == 0
}

// IsWork reports whether the entry is a step or the start of a child.
func (e *Entry) IsWork() bool { return e.Op == run.OpStep || e.Op == run.OpChild }

// FollowsInput reports whether the entry's declared input alone decides if it can be reused.
func (e *Entry) FollowsInput() bool { return e.IsWork() && e.InputHash != nil && !e.Question }

// CarriesData reports whether the entry can change what a later approval or event is about.
// A step that declares no input and returns nothing cannot, and neither can a sleep, a trace or a group itself.
func (e *Entry) CarriesData() bool {
	if e.Op == run.OpStep && e.State == Succeeded && e.InputHash == nil && !e.Question {
		return string(e.Result.Data) != "null" && string(e.Result.Data) != "{}"
	}
	return e.Op != run.OpSleep && e.Op != run.OpTrace && e.Op != run.OpGroup
}

// AwaitsOwnEvent reports whether the entry waits for an event of Perdura's own. The type
// of such an event names the approval or the job that it is for, so it cannot answer another one.
func (e *Entry) AwaitsOwnEvent() bool {
	return slices.ContainsFunc(e.EventTypes, func(name string) bool { return strings.HasPrefix(name, OwnEventPrefix) })
}

// OwnEventPrefix starts the event types that no caller can send, such as an approval's decision.
const OwnEventPrefix = "perdura."

func (e *Entry) reopen() {
	e.State, e.Failures, e.Until, e.CutOff = Open, 0, 0, 0
}
