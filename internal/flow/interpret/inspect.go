package interpret

import (
	"maps"

	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/flow"
)

// inspect checks the input of a start, and works out what the flow's tags and control need from it.
func inspect(f *flow.Flow, data []byte, cause run.CauseKind) (inspection engine.Inspection, err error) {
	if f.Trigger.InputForm() == nil && f.Control == nil && len(f.Tags) == 0 {
		return inspection, nil
	}
	decoded, err := exactjson.Decode[exactjson.Trusted](data, false)
	if err != nil {
		return inspection, err
	}
	input := decoded.Value
	if f.Trigger.InputForm() != nil {
		input = exactjson.Unpack(input)
	}
	input, files, err := f.Trigger.TakeFiles(input)
	if err != nil {
		return inspection, err
	}
	if inspection.Files, inspection.RequiredFiles = files.Given, files.IDs; len(files.Given) > 0 {
		inspection.Input, _ = exactjson.Encode(input) // It has just been decoded.
	}
	fired := string(cause) == f.Trigger.Type
	trigger, err := f.Trigger.Data(input, fired)
	if inspection.Tags = f.ResolveTags(trigger); err != nil || f.Control == nil {
		return inspection, err
	}
	if inspection.Key, inspection.Priority, err = f.Control.Resolve(trigger); err != nil {
		return inspection, err
	}
	if f.TakesBatches() && f.Trigger.Automatic() && f.Trigger.InputForm() == nil && !fired {
		// A batch does not record what caused each start, so each is stored as if the trigger had fired.
		whole := maps.Clone(trigger)
		delete(whole, "input")
		inspection.BatchItem, err = exactjson.Encode(whole)
	}
	return inspection, err
}
