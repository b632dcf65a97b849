package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/perdura/perdura/internal/base/i18n"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/flow"
	"github.com/perdura/perdura/internal/flow/document"
	"github.com/perdura/perdura/internal/flow/studio"
	"github.com/perdura/perdura/internal/flow/transform"
	"github.com/perdura/perdura/internal/wire"
	"github.com/perdura/perdura/internal/workspace/access"
	"github.com/perdura/perdura/sdk/client"
)

// editorService tells the editor what a flow can use, and tests single steps.
type editorService struct {
	*runViewer
	Studio *studio.Studio
}

func (s *editorService) register(r *router) {
	add(r, route{id: "getStepTypes", pattern: "GET /v1/step-types", action: access.Read, scoped: true,
		summary: "Describe the steps, capabilities, triggers and transforms that flows can use"}, s.getStepTypes)
	add(r, route{id: "getFlowSchema", pattern: "GET /v1/flow-schema", action: access.Read, scoped: true,
		summary: "Get the JSON Schema of a flow"}, s.getFlowSchema)
	add(r, route{id: "listVariables", pattern: "GET /v1/workflows/{name}/variables", action: access.Read,
		summary: "List the variables in scope at a position of the draft, with types and samples"}, s.listVariables)
	add(r, route{id: "previewStep", pattern: "GET /v1/workflows/{name}/steps/{step}/preview", action: access.Read,
		summary: "Show the values that a test would give to a step's fields"}, s.previewStep)
	add(r, route{id: "testStep", pattern: "POST /v1/workflows/{name}/steps/{step}/test", action: access.Edit, audit: "workflow.test",
		summary: "Run one step of the draft for real, on sample data", bodyBytes: document.MaxBytes, creates: true}, s.testStep)
}

func (s *editorService) getStepTypes(ctx context.Context, _ *struct{}) (*reply[wire.StepTypes], error) {
	var types wire.StepTypes
	kinds, translator := s.Studio.Language.Kinds(), translatorFor(ctx)
	err := errors.Join(
		translator.Describe(kinds, &types.Steps),
		translator.Describe(flow.TriggerKinds(), &types.Triggers),
		translator.Describe(transform.Ops(), &types.Transforms),
	)
	if err != nil {
		return nil, err
	}
	for i, kind := range kinds {
		if kind.Action == nil || kind.Action.Ready == nil {
			continue
		}
		if err := kind.Action.Ready(); err != nil {
			types.Steps[i].Unavailable = err.Error()
		}
	}
	return replyWith(types, nil)
}

func (s *editorService) getFlowSchema(ctx context.Context, _ *struct{}) (*reply[json.RawMessage], error) {
	var schema json.RawMessage
	err := translatorFor(ctx).Describe(s.Studio.Language.Schema(), &schema)
	return replyWith(schema, err)
}

type variablesInput struct {
	WorkflowPath
	Step string `query:"step" doc:"A step's id, or a JSON Pointer such as /steps/2/then/0 or /trigger. Without it, the flow's output."`
}

func (s *editorService) listVariables(ctx context.Context, in *variablesInput) (*reply[wire.VariableList[client.Variable]], error) {
	_, draft, err := s.Studio.Draft(ctx, in.Name)
	if err != nil {
		return nil, err
	}
	samples, err := s.Studio.Samples(ctx, in.Name, draft)
	if err != nil {
		return nil, err
	}
	variables, err := s.Studio.Language.Variables(draft, cmp.Or(in.Step, "/output"), samples)
	if err != nil {
		return nil, run.Refuse(run.ErrNotFound, "%v", err)
	}
	var list wire.VariableList[client.Variable]
	err = document.Convert(variables, &list.Variables)
	for i, variable := range list.Variables {
		list.Variables[i].Description = i18n.FromContext(ctx).Translate(variable.Description)
	}
	return replyWith(list, err)
}

type stepPreviewInput struct {
	WorkflowPath
	Step     string `path:"step"`
	Recorded bool   `query:"recorded" doc:"Use the latest run or captured request in place of the flow's sample input."`
}

func (s *editorService) previewStep(ctx context.Context, in *stepPreviewInput) (*reply[wire.StepPreview], error) {
	fields, tag, err := s.Studio.Preview(ctx, studio.TestRequest{Workflow: in.Name, Step: in.Step, Recorded: in.Recorded})
	return replyWith(wire.StepPreview{Fields: rawValue(fields), Tag: tag}, err)
}

type testInput struct {
	WorkflowPath
	Step string `path:"step"`
	Body wire.StepTestRequest
}

func (s *editorService) testStep(ctx context.Context, in *testInput) (*startReply[client.Run], error) {
	// A test has effects, and takes its samples from earlier runs.
	caller := access.FromContext(ctx)
	if err := cmp.Or(caller.Require(access.Start), caller.Require(access.Read)); err != nil {
		return nil, err
	}
	request := studio.TestRequest{Workflow: in.Name, Step: in.Step, ID: in.Body.ID, Recorded: in.Body.Recorded, Preview: in.Body.Preview}
	if err := document.Convert(in.Body.Samples, &request.Samples); err != nil {
		return nil, err
	}
	h, created, err := s.Studio.Test(ctx, actorOf(ctx), request)
	return s.replyWithStart(ctx, &h, created, err)
}
