package execution

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/perdura/perdura/internal/engine/credit"
	"github.com/perdura/perdura/internal/engine/history"
	"github.com/perdura/perdura/internal/engine/run"
)

// Policy says how a step or a compensation is attempted.
type Policy struct {
	Timeout time.Duration
	// Retry returns the wait after the given number of failed attempts, or false to give up.
	Retry func(failures int, err error) (time.Duration, bool)
}

// Step is a piece of work whose result is recorded.
type Step struct {
	Name string
	// InputHash is nil unless the step declares its input.
	InputHash []byte
	// FormerHashes are those of inputs that earlier code declared for the same step.
	FormerHashes [][]byte
	Policy       Policy
	Sensitive    bool
	// Question marks a step that asks someone for an answer. It is reused under the same rules as a wait for an event.
	Question bool

	// Do returns the result as JSON.
	Do     func(ctx context.Context) ([]byte, error)
	Decode Decoder
	// Lazy leaves a recorded result undecoded.
	Lazy bool

	// ShownInput is recorded with each outcome, if it is not nil.
	ShownInput []byte
	// Cache is how long other runs may reuse the result.
	Cache time.Duration
	// OnCacheHit, if set, is called in place of Do when the result comes from the cache.
	OnCacheHit func(ctx context.Context, result json.RawMessage)

	// Price is reserved before each attempt. Prepare, if set, runs before that and adds to it.
	Price   credit.Amount
	Prepare func(ctx context.Context) (credit.Amount, error)

	// Once forbids another attempt while one may have had its effect. Reconcile, if set,
	// finds out: it returns the result, or ErrNoEffect.
	Once      bool
	Reconcile func(ctx context.Context) ([]byte, error)

	// Undo compensates for the step. It gets the result's JSON, or nil if the step did not succeed.
	Undo       func(ctx context.Context, result []byte) error
	UndoPolicy Policy
	// OnCancel calls off the commitment of the step's branch, if the run is cancelled while that is open.
	OnCancel func(ctx context.Context, id string) error
}

// Step returns a step's recorded outcome, or attempts it until it has one.
// On success the result has been passed to step.Decode, unless the step is lazy.
func (b *Branch) Step(step *Step) (Result, error) {
	if err := b.enter(step.Name); err != nil {
		return Result{}, err
	}
	defer b.leave()
	if step.Cache > 0 && (step.InputHash == nil || step.Undo != nil || step.Once) {
		b.stop(pause(run.ReasonMisuse, "%q is cached, so it must declare its input, and be neither at-most-once nor rolled back", step.Name))
	}

	op := b.visit(call{
		kind: run.OpStep, name: step.Name, inputHash: step.InputHash, formerHashes: step.FormerHashes, question: step.Question,
		fits: func(earlier *history.Entry) bool { return b.canReuseStep(step, earlier) },
	})
	if step.Undo != nil {
		b.x.addCompensation(op, step)
	}
	if step.OnCancel != nil {
		b.x.addCanceller(op, step)
	}
	replayed := op.ended()
	op.attemptUntilEnded(step)

	if op.entry.State == history.Failed {
		return Result{}, stepError(op.entry)
	}
	result := Result{x: b.x, id: op.id, payload: op.entry.Result, strict: !op.entry.Loose}
	if replayed && !step.Lazy {
		b.check(result.read(step.Decode))
	}
	return result, nil
}

func (b *Branch) canReuseStep(step *Step, earlier *history.Entry) bool {
	if step.Question && b.isOutdated(earlier) {
		return false
	}
	return earlier.State != history.Succeeded || b.readable(earlier.Result, !earlier.Loose, step.Decode)
}

func (op *operation) attemptUntilEnded(step *Step) {
	retried := false
	for !op.ended() {
		op.stopIfHalted()
		if op.entry != nil {
			if retried = op.entry.Failures > 0; retried {
				op.setInDoubt(true)
			}
			op.awaitRetry()
		}
		if !op.recall(step) {
			op.attemptOnce(step)
		}
		// User code does not go on in a halted pass, where its return would be ignored.
		op.stopIfHalted()
	}
	if retried && op.entry.State == history.Succeeded {
		op.setInDoubt(false)
	}
}

func (op *operation) awaitRetry() {
	// If a throttled item of a Map gave up its slot, every other item would start and be throttled too.
	keepSlot := op.inMap && op.entry.Throttled
	op.sleepUntil(op.entry.Until, keepSlot, func() run.Reason {
		return run.NewReason(run.ReasonRetry, fmt.Sprintf("attempt %d of the %s %q failed, and the next is at %s: %s",
			op.entry.Attempts, op.kind, op.id, formatTime(op.entry.Until), run.Cut(op.entry.Failure.Message, 200)))
	})
}

// attemptOnce makes the next attempt, unless the step is refused, and records how that went.
func (op *operation) attemptOnce(step *Step) {
	attempt := op.nextAttempt(step)
	if refusal := op.admit(step, attempt); refusal != nil {
		op.record(run.Record{Kind: run.GaveUp, Failure: NewFailure(refusal), Input: step.ShownInput})
		op.flush()
		return
	}
	attempt.call(step.Policy.Timeout)

	record, fault := op.outcomeOf(step, attempt)
	record.Attempt, record.Millis, record.Input = attempt.Number, attempt.took.Milliseconds(), step.ShownInput
	commitment, freed := attempt.committed()
	record.Commitment, record.Usage = commitment, attempt.bill(record.Kind == run.Succeeded, freed)
	op.recordOutcome(attempt, record)
	if fault != nil {
		// Halt before the flush, so that the run pauses even if the write fails.
		op.x.Halt(fault)
	}
	op.flush()
	if op.x.isClosed() {
		// The pass was closed during the write. The next pass counts this attempt's usage from the history.
		op.stop(nil)
	}
	op.x.host().Credits().Charge(attempt.reserved+freed, record.Usage)
	err := op.x.host().Attempted()
	if record.Kind == run.Succeeded && step.Cache > 0 {
		op.x.host().Remember(op.cacheKey(step), attempt.result, record.Result, step.Cache)
	}
	op.check(err)
}

// recall ends the step with a result from the cache, if there is one. A step that is being redone wants a new one.
func (op *operation) recall(step *Step) bool {
	if step.Cache == 0 || op.entry != nil || op.generation > 0 {
		return false
	}
	result, err := op.x.host().Recall(op.cacheKey(step), step.Cache)
	op.check(err)
	if result == nil || step.Decode(result, true) != nil {
		return false
	}
	record, err := op.saveResult(step, result)
	if err != nil {
		return false
	}
	record.Origin, record.Input = run.FromCache, step.ShownInput
	op.recordOutcome(op.afterCacheHit(step, result), record)
	op.flush()
	return true
}

func (op *operation) cacheKey(step *Step) []byte {
	return cacheKey(op.Run().Workflow, step.Name, op.inputHash)
}
