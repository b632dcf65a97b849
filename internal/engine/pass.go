package engine

import (
	"bytes"

	"github.com/perdura/perdura/internal/base/redact"
	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/run"
)

// executePass makes one pass over the workflow, and over its rollback if one is due.
func (s *session) executePass() (ending, error) {
	h, verdict := s.lease.header(), s.journal.history.Verdict
	definition, err := s.engine.config.Catalog.Version(s.store, h.Workflow, h.Version)
	if err != nil {
		return ending{}, err
	}
	x, err := s.begin(definition)
	if err != nil {
		return ending{}, err
	}
	s.latestPass.Store(x)
	result, err := s.runPass(x, verdict)
	if err == nil && s.worthKeeping(result) {
		s.parked = parked{execution: x, definition: definition}
		return result, nil
	}

	// Closing runs the workflow's defers, which can reveal a misuse.
	x.Close(stopGrace)
	if failure := s.closeStreams(); failure != nil {
		return ending{}, failure
	}
	if err == nil {
		err = x.State().Fault
	}
	if err == nil && result.outputJSON != nil {
		result.output, err = s.Save(result.outputJSON, run.HeaderRoom)
	}
	return result, err
}

// begin goes on with the parked pass, if there is one of the same code, or else starts from the top.
func (s *session) begin(definition *Definition) (*execution.Execution, error) {
	// The meter counts only what is durable, and an earlier pass may have left more queued.
	if s.passes++; s.passes > 1 {
		if err := s.Flush(); err != nil {
			return nil, err
		}
	}
	s.meter.reset(s.journal.history.Usage, s.journal.history.Committed())

	if x := s.parked.execution; x != nil && s.parked.definition == definition {
		s.parked = parked{}
		x.Adopt(s, s.inboxAsOf)
		return x, nil
	}
	s.parked.close()
	return s.startPass(definition, s.journal.history.Verdict != nil)
}

// startPass runs the workflow function from the top. A frozen pass only replays.
func (s *session) startPass(definition *Definition, frozen bool) (*execution.Execution, error) {
	h := s.lease.header()
	input, err := s.loadInput(h.Input)
	if err != nil {
		return nil, err
	}
	if err := definition.addSecrets(s.store, s.journal.hidden, input); err != nil {
		return nil, err
	}
	config := definition.pass(s, s.journal.history, h, input)
	config.Frozen, config.InboxAsOf = frozen, s.inboxAsOf
	config.Intercept, config.Logger = s.engine.config.Intercept, s.journal.hidden.Logger(s.engine.config.Logger)
	return execution.Start(s.engine.config.StepContext(redact.NewContext(s.steps, s.journal.hidden)), config), nil
}

// knownPayload is a payload with the sealed JSON that was packed into it. The zero value knows none.
type knownPayload struct {
	payload run.Payload
	sealed  []byte
}

// maxKnownBytes bounds what a run holds before its memory has been granted.
const maxKnownBytes = 256 << 10

func keepIfSmall(payload run.Payload, sealed []byte) knownPayload {
	if len(sealed) > maxKnownBytes {
		return knownPayload{}
	}
	return knownPayload{payload: payload, sealed: sealed}
}

// loadInput is Load for the run's input, which a later start may have replaced.
func (s *session) loadInput(input run.Payload) ([]byte, error) {
	known := s.freshInput
	s.freshInput = knownPayload{}
	if known.sealed == nil || !bytes.Equal(known.payload.Data, input.Data) {
		return s.Load(input)
	}
	s.memory.Grow(s.steps, input.Len())
	return s.engine.store.Unseal(s.store, s.journal.hidden, known.sealed)
}

// runPass drives a pass until the run must be released.
func (s *session) runPass(x *execution.Execution, verdict *run.Verdict) (ending, error) {
	s.rollingBack = verdict != nil
	state, err := s.drive(x)
	if err != nil {
		return ending{}, err
	}
	if verdict == nil {
		if err := s.checkTagsFit(x); err != nil {
			return ending{}, err
		}
		if state.Outcome == nil {
			return waiting(x, state), nil
		}
		if state.Outcome.Failure == nil {
			return ending{status: run.Completed, outputJSON: state.Outcome.Output, nextInput: state.Outcome.NextInput}, nil
		}
		verdict = &run.Verdict{Status: run.Failed, Failure: state.Outcome.Failure, Causes: state.Outcome.Causes, Rollback: x.CanRollBack()}
		s.journal.record(run.Record{Kind: run.Stopped, Verdict: verdict})
	}
	if !x.CanRollBack() {
		return ending{status: verdict.Status}, nil
	}

	// No compensation may run while a later pass could still go forward.
	if err := s.Flush(); err != nil {
		return ending{}, err
	}
	s.rollingBack = true
	x.RollBack()
	switch state, err = s.drive(x); {
	case err != nil:
		return ending{}, err
	case state.Outcome == nil:
		return waiting(x, state), nil
	case state.Outcome.Failure != nil:
		return ending{status: verdict.Status, rollback: run.RollbackFailed, rollbackError: state.Outcome.Failure}, nil
	default:
		return ending{status: verdict.Status, rollback: run.RollbackCompleted}, nil
	}
}
