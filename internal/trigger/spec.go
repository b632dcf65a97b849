package trigger

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/flow"
	"github.com/perdura/perdura/internal/flow/document"
	"github.com/perdura/perdura/internal/flow/value"
	"github.com/perdura/perdura/internal/trigger/binding"
	"github.com/perdura/perdura/internal/trigger/webhook"
)

// Spec is a declared trigger.
type Spec binding.Spec

// parseSpec reads a trigger's JSON, which may be nil. A draft's may be malformed, and gives only the fields that
// can be read. Every other trigger was checked when its flow was published or its program started.
func parseSpec(declared []byte) (spec Spec) {
	_ = document.Decode(declared, &spec)
	// The check takes a choice in any letter case.
	for _, choice := range []*string{&spec.Provider, &spec.Algorithm} {
		*choice = strings.ToLower(strings.TrimSpace(*choice))
	}
	return spec
}

// topic returns what the trigger listens to. It is zero for a kind that does not listen.
func (s Spec) topic() Topic {
	if name, listens := s.Topic(); listens {
		return Topic{Kind: run.CauseKind(s.Type), Name: name}
	}
	return Topic{}
}

func (s Spec) signing() webhook.Signing {
	signing := webhook.Signing{Provider: webhook.FindProvider(s.Provider)}
	if s.Provider == webhook.HMAC {
		signing.Header, signing.Algorithm = s.SignatureHeader, s.Algorithm
	}
	return signing
}

// defaultMethods leaves out GET and HEAD, which chat apps and mail scanners send to any link that they see.
var defaultMethods = []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

func (s Spec) methods() []string {
	if len(s.Methods) == 0 {
		return defaultMethods
	}
	return strings.Fields(strings.ToUpper(strings.Join(s.Methods, " ")))
}

// CheckDefinition returns what is wrong with the trigger of a Go workflow.
func CheckDefinition(definition *engine.Definition) error {
	if definition.Trigger == nil {
		return nil
	}
	spec := parseSpec(definition.Trigger)
	err := cmp.Or(spec.Check().Err(), checkFilter(spec.When))
	if err == nil && spec.Type == flow.TriggerSchedule {
		if _, err = definition.Inspect(orNull(spec.RunInput), run.CauseSchedule); err != nil {
			err = fmt.Errorf("its input does not fit: %w", err)
		}
	}
	if err != nil {
		return fmt.Errorf("the trigger of the workflow %q: %w", definition.Name, err)
	}
	return nil
}

func orNull(data []byte) []byte {
	if len(data) == 0 {
		return []byte("null")
	}
	return data
}

// Topic is an event's type or a signal's name.
type Topic struct {
	// Kind is run.CauseEvent or run.CauseSignal.
	Kind run.CauseKind `json:"kind"`
	Name string        `json:"name"`
}

func (topic Topic) String() string { return string(topic.Kind) + "#" + topic.Name }

func (topic Topic) check() error {
	if topic.Kind == run.CauseSignal {
		return run.CheckName("the signal's name", topic.Name)
	}
	return flow.CheckEventType(topic.Name)
}

// decodeValue reads JSON that is known to be valid. Empty means null.
func decodeValue[T any](data []byte) T {
	decoded, _ := exactjson.Decode[T](data, false)
	return decoded
}

func checkFilter(condition any) error {
	at := []string{"when"}
	if condition == nil {
		return nil
	}
	references, problems := value.Inspect(condition, at)
	for _, reference := range references {
		if reference.Kind != value.Var || reference.Path[0] != "trigger" {
			return errors.New("when: a filter can only refer to variables under trigger")
		}
	}
	return append(problems, value.CheckCondition(condition, at)...).Err()
}

// subject is the JSON that filters see as `trigger.`. Only the parts that they refer to are decoded.
type subject struct {
	data  []byte
	scope value.Scope
}

func (s *subject) passes(when any) bool {
	if when == nil {
		return true
	}
	if s.scope == nil {
		s.scope = value.Scope{"trigger": decodeValue[exactjson.Trusted](s.data).Value}
	}
	return value.Matches(when, s.scope)
}
