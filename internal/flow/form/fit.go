package form

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/base/i18n"
	"github.com/perdura/perdura/internal/flow/document"
	"github.com/perdura/perdura/internal/flow/value"
	"github.com/perdura/perdura/internal/wire/problem"
)

// Fit returns data as a form takes it, with its defaults, and what is wrong with it. It converts only where
// nothing is lost: between numbers and their text, yes and true, and one item and a list of it. Null is an absent field.
func Fit(schema *Schema, data any) (any, problem.List) {
	return fit(fitting{}, schema, data, nil)
}

// FitWritten is Fit for what an author has written at a path. It leaves references as they are, adds no defaults, and
// treats empty text in a required field as missing.
func FitWritten(schema *Schema, written any, at []string) (any, problem.List) {
	return fit(fitting{written: true, references: true}, schema, written, at)
}

// FitFixed is FitWritten for settings that take no references. It treats a reference as an ordinary object.
func FitFixed(schema *Schema, written any, at []string) (any, problem.List) {
	return fit(fitting{written: true}, schema, written, at)
}

func fit(f fitting, schema *Schema, data any, at []string) (any, problem.List) {
	fitted := f.value(schema, data, at)
	return fitted, f.problems
}

// Unknown stands for a value that only a run will know. It fits every field.
type Unknown struct{}

type fitting struct {
	written, references bool
	problems            problem.List
}

// maxProblems limits the messages about one value, such as a long list of wrong items.
const maxProblems = 100

func (f *fitting) report(p problem.Problem) {
	if len(f.problems) < maxProblems {
		f.problems = append(f.problems, p)
	}
}

var typeNames = map[string]i18n.Phrase{
	"string": "text", "number": "a number such as 1234.5", "integer": "a whole number",
	"boolean": "true or false", "array": "a list", "object": "an object",
}

func (f *fitting) value(schema *Schema, data any, at []string) any {
	if f.written && FormatOf(schema) == FormatCondition {
		f.problems = append(f.problems, value.CheckCondition(data, at)...)
		return data
	}
	if _, hasSecret := data.(*value.SecretText); hasSecret || f.references && value.KindOf(data) != "" {
		return data
	}
	if _, unknown := data.(Unknown); unknown {
		return data
	}
	if IsFile(schema) {
		return f.file(schema, data, at)
	}
	fitted, fits := f.convert(schema, data, at)
	if !fits {
		f.report(problem.New(problem.Mistyped, at, "must be %s, but is %s", typeNames[schema.Type], value.Describe(data)))
		return data
	}
	if len(schema.Enum) > 0 {
		return f.choice(schema, fitted, at)
	}
	return fitted
}

func (f *fitting) convert(schema *Schema, data any, at []string) (any, bool) {
	switch schema.Type {
	case "string":
		return f.text(schema, data, at)
	case "number", "integer":
		return f.number(schema, data, at)
	case "boolean":
		return value.Bool(data)
	case "array":
		return f.list(schema, data, at)
	case "object":
		object, isObject := data.(map[string]any)
		if !isObject {
			return nil, false
		}
		return f.object(schema, object, at), true
	default:
		return data, true
	}
}

func (f *fitting) text(schema *Schema, data any, at []string) (any, bool) {
	switch data.(type) {
	case string, json.Number, bool:
	default:
		return nil, false
	}
	text, err := FormatOf(schema).fit(value.Text(data))
	if err != nil {
		f.report(problem.New(problem.Invalid, at, "%v", err))
		return value.Text(data), true
	}
	return text, true
}

func (f *fitting) number(schema *Schema, data any, at []string) (any, bool) {
	if isPlainInteger(data) && schema.Minimum == nil && schema.Maximum == nil {
		return data, true
	}
	number, isNumber := value.Number(data)
	if !isNumber || schema.Type == "integer" && !number.IsInteger() {
		return nil, false
	}
	if least := schema.Minimum; least != nil && number.InexactFloat64() < *least {
		f.report(problem.New(problem.Invalid, at, "must be at least %v", *least))
	}
	if most := schema.Maximum; most != nil && number.InexactFloat64() > *most {
		f.report(problem.New(problem.Invalid, at, "must be at most %v", *most))
	}
	if _, keepsDigits := data.(json.Number); keepsDigits && schema.Type == "number" {
		return data, true
	}
	return json.Number(number.String()), true
}

// isPlainInteger reports whether data is an integer in its shortest form, which needs no decimal arithmetic to fit.
func isPlainInteger(data any) bool {
	number, _ := data.(json.Number)
	n, err := number.Int64()
	return err == nil && strconv.FormatInt(n, 10) == string(number)
}

func (f *fitting) list(schema *Schema, data any, at []string) (any, bool) {
	if schema.Items == nil || schema.Items.Type == "" {
		_, isList := value.ListOf(data)
		return data, isList
	}
	items, isList := data.([]any)
	if !isList {
		if schema.Items.Type != "string" && !IsFile(schema.Items) {
			return nil, false
		}
		return []any{f.value(schema.Items, data, at)}, true
	}
	if IsFile(schema.Items) {
		// Null stands for an optional file that was not given.
		items = slices.DeleteFunc(slices.Clone(items), func(item any) bool { return item == nil })
	}
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = f.value(schema.Items, item, problem.Below(at, strconv.Itoa(i)))
	}
	return list, true
}

func (f *fitting) object(schema *Schema, data map[string]any, at []string) map[string]any {
	object := make(map[string]any, len(data))
	for _, key := range document.Keys(data) {
		switch inner, here := Within(schema, key), problem.Below(at, key); {
		case inner == nil && len(f.problems) == maxProblems:
		case inner == nil:
			f.report(problem.New(problem.Unknown, here, "there is no such field").MendedBy(problem.Suggestion(key, schema.PropertyOrder)))
		case !f.isGap(inner, data[key], slices.Contains(schema.Required, key)):
			object[key] = f.value(inner, data[key], here)
		}
	}
	for _, name := range schema.PropertyOrder {
		_, given := object[name]
		switch fallback := schema.Properties[name].Default; {
		case given:
		case fallback == nil && slices.Contains(schema.Required, name):
			f.report(problem.New(problem.Missing, problem.Below(at, name), "is required"))
		case fallback != nil && !f.written:
			object[name], _ = exactjson.Decode[any](fallback, false) // This package encoded it.
		}
	}
	return object
}

// isGap reports whether a field's value means that none was given.
func (f *fitting) isGap(schema *Schema, data any, required bool) bool {
	if schema.Type == "" {
		return data == nil && FormatOf(schema) == FormatCondition
	}
	if list, isList := data.([]any); isList {
		return len(list) == 0 && f.written && required && schema.Items != nil && schema.Items.Type != ""
	}
	isPlainText := schema.Type == "string" && !FormatOf(schema).needsText() && len(schema.Enum) == 0
	return data == nil || data == "" && (!isPlainText || f.written && required)
}

// choice returns the schema's choice that data names, ignoring letter case.
func (f *fitting) choice(schema *Schema, data any, at []string) any {
	if slices.Contains(schema.Enum, data) {
		return data
	}
	text, choices := value.Text(data), make([]string, len(schema.Enum))
	for i, choice := range schema.Enum {
		choices[i] = value.Text(choice)
		if strings.EqualFold(choices[i], strings.TrimSpace(text)) {
			return choice
		}
	}
	f.report(problem.New(problem.Invalid, at, "cannot be %.60q", text).MendedBy(problem.Suggestion(text, choices)))
	return data
}
