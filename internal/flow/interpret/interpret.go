// Package interpret runs flows. It is an ordinary workflow on the public SDK.
//
// Every step that runs leaves an entry in the journal under its id and the indexes of the loops around
// it, such as "ship[3][0]": actions as steps, waits as waits, and the others as traces of their
// output. [ParseName] maps such a name back.
package interpret

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/flow"
	"github.com/perdura/perdura/internal/flow/action"
	"github.com/perdura/perdura/internal/flow/memory"
	"github.com/perdura/perdura/internal/flow/value"
	"github.com/perdura/perdura/internal/workspace/connection"
	"github.com/perdura/perdura/sdk/workflow"
)

// Approver asks people for a decision.
type Approver interface {
	// Approve is workflow code: it notifies the approvers, once, and waits until one decides or the time is up.
	// It records its operations under the name, or under the name, a colon and a word. The options are for the first.
	Approve(ctx *workflow.Context, name string, request flow.Approval, options workflow.StepOptions) (flow.Decision, error)
}

// Interpreter makes workflows of flows. Without an Approver, approval steps fail.
type Interpreter struct {
	Language *flow.Language
	Guard    action.Guard
	Approver Approver
	// Each of these is needed only by the flows that use it.
	Memory    *memory.Store
	Caller    Caller
	Responder Responder
	Variables Variables

	Connections *connection.Store
}

// Define returns the workflow for a published version of a flow, which must not be changed afterwards.
func (in *Interpreter) Define(name string, version int, f *flow.Flow) *workflow.Workflow[any, any] {
	program := in.compile(f, in.planHiding(f))
	onPackedInput := workflow.Define(name, func(ctx *workflow.Context, input exactjson.Trusted) (any, error) {
		trigger, err := triggerData(ctx, f, input.Value)
		if err != nil {
			return nil, fmt.Errorf("the input does not fit: %w", err)
		}
		p := program.start(ctx, action.Subject{Workflow: name, RunID: ctx.RunID()}, value.Scope{flow.TriggerID: trigger})
		if err := p.readVariables(); err != nil {
			return nil, err
		}
		output, err := p.flow(f)
		if err != nil {
			return nil, err
		}
		return output, p.markHandled()
	})

	// To its callers, a flow takes any value.
	defined := workflow.Define[any, any](name, nil,
		workflow.Options{Version: version, Description: f.Description, MaxSteps: run.MaxSteps, Budget: f.Budget, Dedicated: f.Dedicated})
	definition := engine.DefinitionOf(defined)
	definition.Func = engine.DefinitionOf(onPackedInput).Func
	definition.Secrets = in.secretsToHide(program.secrets)
	definition.Fixed = true
	definition.Responds = f.Has(flow.StepRespond)
	definition.IsSensitiveEvent = program.isSensitiveEvent
	definition.Policy, definition.Concurrency = f.Control.Policy()
	definition.Inspect = func(data []byte, cause run.CauseKind) (engine.Inspection, error) { return inspect(f, data, cause) }
	return defined
}

func triggerData(ctx *workflow.Context, f *flow.Flow, input any) (data map[string]any, err error) {
	cause, trigger := ctx.Cause(), f.Trigger
	switch fired := cause.Kind == trigger.Type; {
	case f.TakesBatches():
		data, err = trigger.BatchData(exactjson.Unpack(input))
		packFields(data)
	case trigger.InputForm() != nil:
		data, err = trigger.Data(exactjson.Unpack(input), fired)
		packFields(data)
	default:
		data, err = trigger.Data(input, fired)
	}
	switch {
	case trigger.Type == flow.TriggerSchedule && data["time"] == nil:
		data["time"] = workflow.Now(ctx).Format(time.RFC3339)
	case cause.Kind == flow.TriggerWorkflow:
		data["parent"] = cause.Source
	case trigger.Type == flow.TriggerWorkflow:
		data["parent"] = nil
	}
	return data, err
}

func packFields(object map[string]any) {
	for key, field := range object {
		object[key] = value.Pack(field)
	}
}

// Position is the place in a flow's run that an entry of its journal belongs to.
type Position struct {
	// Step is the id of the flow's step.
	Step string `json:"step"`
	// Indexes has one element for each loop around the step, from the outermost, counted from 0.
	Indexes []int `json:"indexes,omitempty"`
	// Part is empty for the step's own entry. It is "catch" when a try has caught an error, "end" for the output
	// of a loop, a call, an approval or a wait_event, "error" for a failure after the step's own entry, or another word.
	Part string `json:"part,omitempty"`
}

// The parts that the interpreter records.
const (
	partCatch   = ":catch"
	partEnd     = ":end"
	partError   = ":error"
	partWait    = ":wait"
	partRun     = ":run_"
	partFiles   = ":files_"
	partHandled = ":handled"
)

var namePattern = regexp.MustCompile(`^([^\[\]:#/ ]+)((?:\[\d+\])*)(?::([^#]*))?(?:#\d+)?$`)

// ParseName maps the id of an entry in a run's feed to its step. Entries of the kind
// "value" named "now" are readings of the clock, and belong to no step.
func ParseName(name string) (Position, bool) {
	match := namePattern.FindStringSubmatch(name)
	if match == nil {
		return Position{}, false
	}
	position := Position{Step: match[1], Part: match[3]}
	for digits := range strings.FieldsFuncSeq(match[2], func(r rune) bool { return r == '[' || r == ']' }) {
		index, _ := strconv.Atoi(digits)
		position.Indexes = append(position.Indexes, index)
	}
	return position, true
}
