package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/credit"
	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/ratelimit"
)

// defaultTimeout bounds an attempt unless its options say otherwise.
const defaultTimeout = engine.DefaultStepTimeout

// StepOptions configure a step. The zero value is a good default.
type StepOptions struct {
	// Input declares what the result depends on, as any value that encodes to JSON. Only
	// its hash is stored. Replay pauses rather than return a result for another input,
	// and after a redo or a rollback the step is reused if its input is unchanged,
	// also if its item has moved to another place in a loop or a Map.
	Input any
	// FormerInputs are what earlier code declared as Input. A run that recorded the
	// step with one of them keeps that record, and does not pause for the change.
	FormerInputs []any

	// Question marks a step that asks someone for an answer, such as a mail before a wait for the reply.
	// Like the wait, it runs again after a redo from an earlier step, or once an earlier step has a new result.
	// Adding an Input to such a step does not pause the runs that recorded it without one.
	Question bool

	// Timeout bounds each attempt, whose context then ends. It is 10 minutes if zero, and at most 14.
	Timeout time.Duration
	Retry   Retry

	// Sensitive hides the result from the feed, the CLI and the web app.
	Sensitive bool
	// OnReturn is given what each attempt has returned, before that is recorded. It can
	// [Hide] values in a step whose function is a library's, such as a chat with a model.
	OnReturn func(ctx context.Context, result json.RawMessage, err error)

	// ShowInput records the first 2 KB of Input with the outcome, for the run's timeline.
	ShowInput bool
	// Cache lets other runs of the workflow reuse the result, free, for this long, in a step of
	// the same name and Input. The step must declare its Input. A redo does not use the cache.
	Cache time.Duration
	// OnCacheHit is called in place of the step's function when the result comes from the cache, so that it can write to a [Stream].
	OnCacheHit func(ctx context.Context, result json.RawMessage)

	// Credits is the step's price, or an estimate if it calls [Spend]. It is reserved before
	// each attempt: if the workspace or the run's budget has too little, the run pauses.
	Credits float64
	// Prepare is called before each attempt and is not recorded, so it must have no effect that matters.
	// What it returns is added to Credits. Of its errors, NonRetryable fails the step, RetryAfter
	// waits and uses no retry, Pause pauses the run, and any other is taken as Unavailable.
	Prepare func(ctx context.Context) (credits float64, err error)
	// Limit names a shared rate limit, which the owner sets. Each attempt first waits for its turn there,
	// which uses no retry. A name without a limit delays nothing.
	Limit string

	// OnCancel calls off the work that the step has ordered, if the run is cancelled while the branch has a [Commitment].
	// It gets the commitment's id, has three attempts of 3 s, and may be called again.
	OnCancel func(ctx context.Context, id string) error

	// Once makes the step at-most-once, as [StepOnce] does without a way to reconcile.
	Once bool

	// RollbackTimeout and RollbackRetry are Timeout and Retry for the step's compensation.
	RollbackTimeout time.Duration
	RollbackRetry   Retry
}

// Step calls fn until it succeeds or runs out of retries, and records the outcome.
// From then on it returns that outcome without calling fn. It takes at most one StepOptions.
//
// A step is known by its branch, its name and how often that name came before it, so
// a name may repeat, as in a loop. The result is returned as JSON gives it back, on the
// first run too. The error is a *[StepError]. A panic fails the attempt.
//
// An attempt that is in flight when its worker dies runs again: pass
// the idempotency key from [StepInfo] to services that take one.
func Step[T any](ctx *Context, name string, fn func(ctx context.Context) (T, error), options ...StepOptions) (T, error) {
	return StepWithRollback(ctx, name, fn, nil, options...)
}

// StepWithRollback is [Step] with a compensation. If the run fails, compensations run
// in reverse order, each durable and with its own retries, and stop at one that fails for good.
// A step that was attempted and did not succeed is compensated too, with a nil result.
func StepWithRollback[T any](
	ctx *Context, name string,
	fn func(ctx context.Context) (T, error),
	rollback func(ctx context.Context, result *T) error,
	options ...StepOptions,
) (T, error) {
	var result T
	opts := single(options)
	step, err := newStep(name, fn, &result, opts)
	if err != nil {
		return result, err
	}
	if rollback != nil {
		step.UndoPolicy = policy(opts.RollbackTimeout, opts.RollbackRetry)
		step.Undo = func(ctx context.Context, data []byte) error {
			if data == nil {
				return rollback(ctx, nil)
			}
			var recorded T
			if err := decodeInto(&recorded)(data, false); err != nil {
				return NonRetryable(err)
			}
			return rollback(ctx, &recorded)
		}
	}
	_, err = ctx.branch.Step(step)
	return result, publicError(err)
}

// StepOnce is [Step] for an effect that must not happen twice and takes no idempotency key.
//
// Its start is recorded first. An attempt that is interrupted, times out, panics or returns a plain
// error may have had its effect, so reconcile is called to find out. It returns the result and true,
// or false to let fn run again. If reconcile is nil or keeps failing, the run pauses as
// "outcome_unknown", and an operator supplies the result or lets the step run again.
// If fn returns NonRetryable, RetryAfter, Pause or Unavailable, it promises that the attempt had no effect.
func StepOnce[T any](
	ctx *Context, name string,
	fn func(ctx context.Context) (T, error),
	reconcile func(ctx context.Context) (result T, happened bool, err error),
	options ...StepOptions,
) (T, error) {
	var result T
	opts := single(options)
	opts.Once = true
	step, err := newStep(name, fn, &result, opts)
	if err != nil {
		return result, err
	}
	if reconcile != nil {
		step.Reconcile = func(ctx context.Context) ([]byte, error) {
			found, happened, err := reconcile(ctx)
			if err != nil || !happened {
				return nil, cmp.Or(err, execution.ErrNoEffect)
			}
			return encode("result", found)
		}
	}
	_, err = ctx.branch.Step(step)
	return result, publicError(err)
}

func newStep[T any](name string, fn func(context.Context) (T, error), result *T, opts StepOptions) (*execution.Step, error) {
	once := opts.Once
	step := &execution.Step{
		Name:      name,
		Sensitive: opts.Sensitive,
		Policy:    policy(opts.Timeout, opts.Retry),
		Decode:    decodeInto(result),
		Cache:     max(opts.Cache, 0),
		Price:     credit.Of(opts.Credits),
		Once:      once,
		Question:  opts.Question,
		Do: func(ctx context.Context) ([]byte, error) {
			value, err := fn(ctx)
			if err != nil {
				return nil, err
			}
			data, err := encode("result", value)
			if err != nil && once {
				// The effect has happened, and a non-retryable error would promise that it has not.
				return nil, errors.New(err.Error())
			}
			return data, err
		},
	}
	if do, onReturn := step.Do, opts.OnReturn; onReturn != nil {
		step.Do = func(ctx context.Context) ([]byte, error) {
			result, err := do(ctx)
			onReturn(ctx, result, err)
			return result, err
		}
	}
	step.OnCacheHit, step.OnCancel = opts.OnCacheHit, opts.OnCancel
	if opts.Input != nil {
		input, err := encode("input of the step "+name, opts.Input)
		if err != nil {
			return nil, err
		}
		step.InputHash = execution.HashInput(input)
		if opts.ShowInput {
			step.ShownInput = shorten(input)
		}
	}
	if opts.Question {
		step.FormerHashes = [][]byte{nil}
	}
	for _, former := range opts.FormerInputs {
		input, err := encode("former input of the step "+name, former)
		if err != nil {
			return nil, err
		}
		step.FormerHashes = append(step.FormerHashes, execution.HashInput(input))
	}
	if opts.Prepare != nil || opts.Limit != "" {
		step.Prepare = prepareWith(opts.Prepare, opts.Limit)
	}
	return step, nil
}

// prepareWith combines a step's Prepare and Limit. The limit comes last, so that a failed check uses no turn.
func prepareWith(prepare func(context.Context) (float64, error), limit string) func(context.Context) (credit.Amount, error) {
	return func(ctx context.Context) (_ credit.Amount, err error) {
		var credits float64
		if prepare != nil {
			credits, err = prepare(ctx)
		}
		if err == nil && limit != "" {
			err = ratelimit.WaitInStep(ctx, limit, 0)
		}
		return credit.Of(credits), err
	}
}

func policy(timeout time.Duration, retry Retry) execution.Policy {
	return execution.Policy{Timeout: cmp.Or(max(timeout, 0), defaultTimeout), Retry: retry.next}
}
