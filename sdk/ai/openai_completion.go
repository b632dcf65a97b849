package ai

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"
)

// completion gathers an answer to a chat, which comes whole or as a stream of parts.
type completion struct {
	model, finish string
	usage         Usage
	hasContent    bool

	text, thinking, refusal strings.Builder
	// reasoningContent and reasoningDetails are as in echoedFields.
	reasoningContent strings.Builder
	reasoningDetails []json.RawMessage
	calls            []*partialCall
}

type partialCall struct {
	index        int64
	id, name     string
	arguments    strings.Builder
	extraContent json.RawMessage
}

func (c *completion) readWhole(x exchange) error {
	body, err := io.ReadAll(x.Body)
	if err != nil {
		return x.unanswered(err)
	}
	err = errorInSuccess(x.Response, body, "choices", x.key)
	c.add(gjson.ParseBytes(body), "message")
	if err == nil && !gjson.ValidBytes(body) {
		return errNotOpenAI
	}
	return err
}

func (c *completion) readStream(x exchange, write func(string)) error {
	events := ssestream.NewDecoder(x.Response)
	for events.Next() {
		data := events.Event().Data
		if strings.HasPrefix(string(data), "[DONE]") {
			return nil
		}
		if err := errorInSuccess(x.Response, data, "choices", x.key); err != nil {
			return err
		}
		if text := c.add(gjson.ParseBytes(data), "delta"); text != "" {
			write(text)
		}
	}
	if c.finish != "" {
		// The reply is whole. At most its token counts are missing.
		return nil
	}
	return x.unanswered(cmp.Or(events.Err(), errors.New("the stream ended before the reply did")))
}

// add takes a whole answer or one part of a stream, whose message is in the given field, and returns its text.
func (c *completion) add(part gjson.Result, field string) string {
	choice := part.Get("choices.0")
	c.model = cmp.Or(part.Get("model").Str, c.model)
	c.usage = cmp.Or(readUsage(part.Get("usage")), c.usage)
	c.finish = cmp.Or(choice.Get("finish_reason").Str, c.finish)

	message := choice.Get(field)
	content := message.Get("content")
	said := readContent(content)
	c.hasContent = c.hasContent || content.Type != gjson.Null
	c.text.WriteString(said.text)
	c.refusal.WriteString(said.refusal + message.Get("refusal").Str)
	c.thinking.WriteString(said.thinking + cmp.Or(message.Get("reasoning_content").Str, message.Get("reasoning").Str))
	c.reasoningContent.WriteString(message.Get("reasoning_content").Str)
	for _, detail := range message.Get("reasoning_details").Array() {
		c.reasoningDetails = append(c.reasoningDetails, json.RawMessage(detail.Raw))
	}
	for _, call := range message.Get("tool_calls").Array() {
		c.addCall(call, field == "message")
	}
	return said.text
}

// addCall takes a tool call or a part of one. A part belongs to the latest call with
// its index, unless it has another id: Gemini gives all calls the same index, or none.
func (c *completion) addCall(part gjson.Result, isWhole bool) {
	index, id, name := part.Get("index").Int(), part.Get("id").Str, part.Get("function.name").Str
	var call *partialCall
	for _, earlier := range slices.Backward(c.calls) {
		if earlier.index == index {
			call = earlier
			break
		}
	}
	if call == nil || isWhole || (id != "" && id != call.id) || (name != "" && isJSONObject(call.arguments.String())) {
		call = &partialCall{index: index, id: id}
		c.calls = append(c.calls, call)
	}
	call.name = cmp.Or(call.name, name)
	// A few servers send the arguments as an object, and not as its text.
	call.arguments.WriteString(part.Get("function.arguments").String())
	if extra := part.Get("extra_content"); extra.IsObject() {
		call.extraContent = json.RawMessage(extra.Raw)
	}
}

// echoedFields are the fields of a reply with tool calls that its server demands back in the next request.
type echoedFields struct {
	// ReasoningContent is DeepSeek's, and ReasoningDetails is OpenRouter's.
	ReasoningContent string            `json:"reasoning_content,omitempty"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details,omitempty"`
	// ExtraContent has Gemini's signatures, by the position of their call.
	ExtraContent map[int]json.RawMessage `json:"extra_content,omitempty"`
}

func (e echoedFields) ofMessage() map[string]any {
	fields := map[string]any{}
	if e.ReasoningContent != "" {
		fields["reasoning_content"] = e.ReasoningContent
	}
	if len(e.ReasoningDetails) > 0 {
		fields["reasoning_details"] = e.ReasoningDetails
	}
	return fields
}

func (c *completion) toolCalls() (calls []ToolCall, reasoning *Reasoning) {
	echo := echoedFields{
		ReasoningContent: c.reasoningContent.String(), ReasoningDetails: c.reasoningDetails, ExtraContent: map[int]json.RawMessage{},
	}
	for i, call := range c.calls {
		calls = append(calls, ToolCall{ID: call.id, Name: call.name, Arguments: call.arguments.String()})
		if call.extraContent != nil {
			echo.ExtraContent[i] = call.extraContent
		}
	}
	if data, err := json.Marshal(echo); err == nil && string(data) != "{}" {
		reasoning = &Reasoning{Data: data}
	}
	return calls, reasoning
}

func (c *completion) reply(wantsJSON bool) (reply Reply, err error) {
	reply = Reply{Model: c.model, Usage: c.usage}
	reply.ToolCalls, reply.Reasoning = c.toolCalls()
	reply.Text, reply.FinishReason, err = c.outcome(wantsJSON)
	return reply, err
}

// outcome returns the reply's text and its finish reason.
func (c *completion) outcome(wantsJSON bool) (text, finish string, err error) {
	text, finish = c.text.String(), readFinish(c.finish)
	switch thinking := c.thinking.String(); {
	case c.refusal.Len() > 0 || finish == FinishRefusal:
		return cmp.Or(c.refusal.String(), text), FinishRefusal, nil
	case finish == finishBroken:
		return text, "", &CallError{Kind: Overloaded, Status: http.StatusOK, Message: "the server failed before the reply was complete"}
	case strings.TrimSpace(text) != "" || finish == FinishLength || len(c.calls) > 0:
		return text, finish, nil
	case wantsJSON && gjson.Valid(thinking):
		// A schema keeps the model from writing the tag that ends its thinking, so some servers file the answer as thinking.
		return thinking, finish, nil
	case strings.TrimSpace(thinking) != "":
		return "", "", errOnlyThinking
	case !c.hasContent:
		return "", "", unusable("it has no message")
	default:
		return text, finish, nil
	}
}

// content is what a message says, by kind.
type content struct{ text, thinking, refusal string }

// readContent reads a message's content, which is text, a list of parts or, from a few servers, the JSON object that was asked for.
func readContent(value gjson.Result) content {
	if !value.IsArray() {
		return content{text: value.String()}
	}
	var text, thinking, refusal strings.Builder
	for _, part := range value.Array() {
		switch kind := part.Get("type").Str; {
		case part.Type == gjson.String:
			text.WriteString(part.Str)
		case kind == "refusal":
			refusal.WriteString(part.Get("refusal").Str)
		case kind == "thinking", kind == "reasoning", part.Get("thought").Bool():
			thinking.WriteString(cmp.Or(part.Get("text").Str, part.Get("thinking").Str, kind))
		case kind == "text", kind == "output_text", kind == "":
			text.WriteString(part.Get("text").Str)
		}
	}
	return content{text: text.String(), thinking: thinking.String(), refusal: refusal.String()}
}

// finishBroken is the finish reason of a reply that the server could not complete.
const finishBroken = "error"

// readFinish translates a server's finish reason. One that is not known stays as it is.
func readFinish(reason string) string {
	// Gemini adds the cause after a colon.
	name, _, _ := strings.Cut(strings.ToLower(reason), ":")
	switch name {
	case "", "stop", "eos", "eos_token", "end_turn", "stop_sequence":
		return FinishStop
	case "length", "max_tokens", "model_length", "model_context_window_exceeded":
		return FinishLength
	case "content_filter", "refusal", "safety", "recitation", "prohibited_content", "sensitive":
		return FinishRefusal
	case "tool_use":
		return FinishTools
	case "error", "abort", "insufficient_system_resource", "network_error":
		return finishBroken
	default:
		return reason
	}
}
