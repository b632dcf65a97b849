// Package capability turns a typed Go function into a step that flows can use.
//
// The step's form comes from the function's input, which is a struct. A field is required unless
// its `json` tag has omitempty or omitzero, or it has a default. These tags refine the form:
//
//	jsonschema:"Who gets it."   the description
//	title:"Reply to"            the label, which otherwise comes from the name
//	enum:"low,high"             the choices
//	default:"low"               what an absent field gets
//	flow:"url,secret"           a format and marks, from those below
//
// A format says how the editor draws text, how it is checked, and how variables in it are escaped: url,
// header, html, line (no line breaks), multiline, email, date, timezone, member, workflow or collection.
// A field with "connection,fixed" names a connection, which then signs the requests of outbound.Client.
// The mark secret lets a field take {$secret: name}, and fixed forbids variables.
package capability

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/base/redact"
	"github.com/perdura/perdura/internal/flow/action"
	"github.com/perdura/perdura/internal/flow/form"
	"github.com/perdura/perdura/sdk/workflow"
)

// Options configure a capability. The zero value is a good default.
type Options struct {
	// Title is what the editor calls the step. It comes from the name if empty.
	Title       string
	Description string

	// Permission is what a flow's creator must hold, checked before every attempt. It is the name if empty.
	Permission string
	// Credits is the price of a completed step. Zero means 1; use Free for none.
	// With workflow.Spend the function can report another amount.
	Credits float64
	// Timeout bounds each attempt, and is 10 minutes if zero.
	Timeout time.Duration
	// LimitField, if set, is the text field of the input that names the step's shared rate limit. See workflow.StepOptions.
	LimitField string

	// Sensitive makes every step of this type sensitive: its input and result are not shown, nor are its values in later steps.
	Sensitive bool

	// Ready, if set, is asked when a flow with the step is checked. Its error refuses publishing.
	Ready func() error
	// Check, if set, is then asked about the step's fields as they are written, where a
	// variable is still an object. Its error refuses publishing, and is shown at the field.
	Check func(written map[string]any) (field string, err error)
}

// Free is the Options.Credits of a capability that costs nothing.
const Free = -1

// Duration is a field for a length of time, written as "90s" or "2 days".
type Duration string

// Value returns the length of time, which is zero for an empty field.
func (d Duration) Value() time.Duration { return form.Duration(d).Value() }

func init() {
	form.Register[Duration](form.FormatDuration)
	action.Of = func(c any) (*action.Action, error) { return c.(Capability).checked() }
}

// Capability is a function with its form, permission and price, as hosts take them.
type Capability struct {
	action *action.Action
	err    error
}

// Define makes fn the step type of the given name. A mistake in its types is reported when the host starts.
//
// Fn runs inside a workflow step, so workflow.StepInfo, outbound.Client and errors such as
// workflow.NonRetryable work as they do there. It is attempted once unless the flow asks for retries.
// Secrets arrive as plain text. Later steps get its result unchanged, while people see masks in it, in its
// error and in what it logs through workflow.StepLogger. Call workflow.Hide for a credential that it obtains.
func Define[In, Out any](name string, fn func(ctx context.Context, input In) (Out, error), options Options) Capability {
	c := describe[In, Out](name, options)
	c.action.Do = func(ctx context.Context, data any) (any, error) {
		input, err := decode[In](data)
		if err != nil {
			return nil, err
		}
		return fn(ctx, input)
	}
	return c
}

// Compose is [Define] for workflow code that makes its own step, as ai.Chat does. Fn must give that step
// the name and the options that it gets, which carry the permission and the price. It can take no secrets.
func Compose[In, Out any](
	name string,
	fn func(ctx *workflow.Context, step string, input In, options workflow.StepOptions) (Out, error),
	options Options,
) Capability {
	c := describe[In, Out](name, options)
	if c.err == nil && takesSecrets(c.action.Input) {
		c.err = errors.New("only a function given to Define can take secrets")
	}
	c.action.Compose = func(ctx *workflow.Context, step string, data any, options workflow.StepOptions) (any, error) {
		input, err := decode[In](data)
		if err != nil {
			return nil, err
		}
		return fn(ctx, step, input, options)
	}
	return c
}

func describe[In, Out any](name string, options Options) Capability {
	input, err := form.Of(reflect.TypeFor[In]())
	switch {
	case err != nil:
	case !form.IsClosed(input):
		err = errors.New("its input must be a struct")
	case options.LimitField != "" && input.Properties[options.LimitField] == nil:
		err = fmt.Errorf("its input has no field %q to name a limit", options.LimitField)
	case options.Credits < 0 && options.Credits != Free, math.IsNaN(options.Credits), math.IsInf(options.Credits, 0):
		err = fmt.Errorf("it cannot cost %v credits", options.Credits)
	}
	// An output without a form, such as a recursive one, only goes undescribed.
	output, outputErr := form.Of(reflect.TypeFor[Out]())
	if outputErr != nil {
		output = &form.Schema{}
	}
	return Capability{err: err, action: &action.Action{
		Name:        name,
		Title:       cmp.Or(options.Title, form.Title(name)),
		Description: options.Description,
		Permission:  cmp.Or(options.Permission, name),
		Credits:     max(cmp.Or(options.Credits, 1), 0),
		Timeout:     options.Timeout,
		LimitField:  options.LimitField,
		Sensitive:   options.Sensitive,
		Ready:       options.Ready,
		Check:       options.Check,
		Input:       input,
		Output:      output,
	}}
}

func decode[In any](data any) (input In, err error) {
	encoded, err := exactjson.Encode(data)
	if err == nil {
		input, err = exactjson.Decode[In](encoded, false)
	}
	if err != nil {
		return input, workflow.NonRetryable(fmt.Errorf("the input does not fit: %w", err))
	}
	return input, nil
}

func takesSecrets(schema *form.Schema) bool {
	if schema == nil {
		return false
	}
	for _, property := range schema.Properties {
		if takesSecrets(property) {
			return true
		}
	}
	return schema.Extra[form.KeySecret] == true || takesSecrets(schema.Items) || takesSecrets(schema.AdditionalProperties)
}

// checked returns the capability's action, or what is wrong with its definition.
func (c Capability) checked() (*action.Action, error) {
	switch {
	case c.action == nil:
		return nil, errors.New("a capability must be made by capability.Define or capability.Compose")
	case c.err != nil:
		return nil, fmt.Errorf("the capability %q: %w", c.action.Name, c.err)
	default:
		return c.action, nil
	}
}

// Redact returns text with masks in place of all that the step's run hides. Use it for text that goes to a log of your own.
func Redact(ctx context.Context, text string) string {
	return redact.FromContext(ctx).Shown(text)
}
