package trigger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/perdura/perdura/internal/base/tracecontext"
	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/flow"
	"github.com/perdura/perdura/internal/flow/catalog"
	"github.com/perdura/perdura/internal/trigger/webhook"
	"github.com/perdura/perdura/internal/wire"
	"github.com/perdura/perdura/sdk/client"
)

const (
	acceptedStatus  = http.StatusAccepted
	bodyReadTimeout = time.Minute
	// trustedLength bounds the buffer that is allocated from Content-Length, before the body has arrived.
	trustedLength = 128 << 10
)

// ServeHTTP takes the requests under HookPath. It answers 202 only once the run is stored, unless the flow responds.
func (t *Triggers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = tracecontext.Extract(r)
	in := &intake{Triggers: t, w: w, r: r}
	err := in.find(r.Context())
	switch _, isGone := errors.AsType[*rejection](err); {
	case isGone && in.wantsPage():
		in.serveClosedForm(http.StatusNotFound)
		return
	case err == nil && in.spec.Type == flow.TriggerForm:
		in.serveForm(r.Context())
		return
	case err == nil:
		err = in.take(r.Context())
	}
	if rejected, ok := errors.AsType[*rejection](err); ok {
		in.Outcome, in.Status, in.Reason = Refused, rejected.status, rejected.reason
	} else if err != nil {
		if r.Context().Err() == nil {
			t.Logger.Error("a webhook failed", "workflow", in.endpoint.Workflow, "error", err)
		}
		in.Outcome, in.Status, in.Reason = Refused, http.StatusServiceUnavailable, "the server could not store the delivery; send it again"
	}
	if in.preflight {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	if in.Outcome != Accepted && in.endpoint.Workflow != "" {
		t.listDelivery(r.Context(), in.endpoint.Workflow, in.Delivery)
	}
	if in.started.ID == "" || !in.answerFromRun(r.Context()) {
		in.answer()
	}
}

// intake is the handling of one request.
type intake struct {
	*Triggers
	w http.ResponseWriter
	r *http.Request

	endpoint Endpoint
	workflow catalog.Workflow
	spec     Spec
	request  webhook.Request
	// preflight says that the request is a browser's question under CORS, and that the answer is yes.
	preflight bool
	// started is the request's run, if it has one.
	started run.Header
	Delivery
}

// rejection is a refusal whose reason the sender may see.
type rejection struct {
	status int
	reason string
}

func (r *rejection) Error() string { return r.reason }

func reject(status int, format string, args ...any) error {
	return &rejection{status: status, reason: fmt.Sprintf(format, args...)}
}

var (
	errNoHook   = reject(http.StatusNotFound, "there is no webhook at this URL; it may have been rotated")
	errNotLive  = reject(http.StatusConflict, "the workflow is not Live, so no run was started")
	errTooLarge = reject(http.StatusRequestEntityTooLarge, "the body is over the limit of %d MiB", webhook.MaxBodyBytes>>20)
)

func (in *intake) take(ctx context.Context) error {
	if err := in.allowOrigin(); err != nil || in.preflight {
		return err
	}
	if err := in.read(ctx); err != nil {
		return err
	}
	// A trigger that lists a sender's ping among its events wants a run for it.
	if in.request.Handshake != nil && (len(in.request.Handshake.Body) > 0 || !in.request.IsOneOf(in.spec.Events)) {
		in.Outcome, in.Status = Challenged, http.StatusOK
		return nil
	}

	wanted := len(in.spec.Events) == 0 || in.request.IsOneOf(in.spec.Events)
	sampled := wanted && in.endpoint.ListenUntil > run.At(in.Now())
	if sampled {
		if err := in.capture(ctx, in.workflow.Name, in.request); err != nil {
			return err
		}
	}
	switch {
	case !in.isLive() && sampled:
		in.Outcome, in.Status = Sampled, http.StatusConflict
		in.Reason = "the workflow is not Live, so no run was started; the request was kept as its sample"
		return nil
	case !in.isLive():
		return errNotLive
	case !wanted:
		in.Outcome, in.Status, in.Reason = Filtered, http.StatusOK, "the trigger does not take this type of event"
		return nil
	default:
		return in.startRun(ctx)
	}
}

func (in *intake) isLive() bool {
	return in.workflow.Armed() && flow.HasURL(in.workflow.TriggerType())
}

// find reads the endpoint and the workflow afresh, so that rotating and switching off take effect at once.
func (in *intake) find(ctx context.Context) (err error) {
	token := strings.TrimSuffix(strings.TrimPrefix(in.r.URL.Path, HookPath), "/")
	in.endpoint, err = in.findEndpoint(ctx, token)
	if err != nil || in.endpoint.Workflow == "" {
		return cmp.Or(err, errNoHook)
	}
	in.workflow, err = in.Catalog.Get(ctx, in.endpoint.Workflow)
	if errors.Is(err, run.ErrUnknownWorkflow) {
		return errNoHook
	} else if err != nil {
		return err
	}
	in.spec, err = in.WebhookSpec(ctx, in.workflow)
	if err != nil || in.spec.Type == "" {
		return cmp.Or(err, reject(http.StatusNotFound, "the workflow is archived, or its trigger is no longer a webhook"))
	}
	return nil
}

// read checks the signature of the request, and then parses it.
func (in *intake) read(ctx context.Context) error {
	if in.request.Handshake = webhook.UnsignedHandshake(in.r); in.request.Handshake != nil {
		return nil
	}
	if methods := in.spec.methods(); !slices.Contains(methods, in.r.Method) {
		in.w.Header().Set("Allow", strings.Join(methods, ", "))
		return reject(http.StatusMethodNotAllowed, "the webhook takes %s, not %.20s", strings.Join(methods, ", "), in.r.Method)
	}
	body, err := in.readBody()
	if err != nil {
		return err
	}
	if err := in.verify(ctx, body); err != nil {
		return err
	}
	reader := webhook.Reader{Signing: in.spec.signing(), IDHeader: in.spec.IDHeader, Token: in.endpoint.Token}
	reader.KeepsFiles = in.workflow.Kind != catalog.Go
	if in.request, err = reader.Read(in.r, body); err != nil {
		return reject(http.StatusBadRequest, "%v", err)
	}
	in.ID, in.Event = in.request.ID, in.request.Event
	return nil
}

func (in *intake) readBody() ([]byte, error) {
	if encoding := in.r.Header.Get("Content-Encoding"); isCompression(encoding) {
		in.w.Header().Set("Accept-Encoding", "identity")
		return nil, reject(http.StatusUnsupportedMediaType, "the body is encoded as %.40q; send it uncompressed", encoding)
	}
	if in.r.ContentLength > webhook.MaxBodyBytes {
		return nil, errTooLarge
	}
	// Behind API Gateway there is no connection to set a deadline on.
	_ = http.NewResponseController(in.w).SetReadDeadline(time.Now().Add(bodyReadTimeout))
	body := bytes.NewBuffer(make([]byte, 0, min(max(in.r.ContentLength, 0), trustedLength)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(in.w, in.r.Body, webhook.MaxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errTooLarge
	} else if err != nil {
		return nil, reject(http.StatusBadRequest, "the body ended too soon")
	}
	return body.Bytes(), nil
}

// isCompression reports whether a Content-Encoding names a compression. Some senders put a charset there.
func isCompression(encoding string) bool {
	return !slices.Contains([]string{"", "identity", "utf-8"}, strings.ToLower(encoding))
}

func (in *intake) verify(ctx context.Context, body []byte) error {
	// A draft that has yet to say how it is signed can still take a sample. It starts no run.
	if in.spec.Provider == "" || !in.isLive() && len(in.spec.Check()) > 0 {
		return nil
	}
	secret, err := in.Secret(ctx, in.spec.Secret)
	if run.IsRefusal(err) {
		return reject(http.StatusServiceUnavailable, "the signature cannot be checked, as the secret that the trigger names is not stored, or no master key opens it")
	} else if err != nil {
		return err
	}
	if err := in.spec.signing().Verify(secret, in.r.Header, body, in.Now()); err != nil {
		return reject(http.StatusUnauthorized, "%v", err)
	}
	return nil
}

func (in *intake) startRun(ctx context.Context) error {
	input, err := in.request.JSON()
	if err != nil {
		return err
	}
	if seen := (subject{data: input}); !seen.passes(in.spec.When) {
		in.Outcome, in.Status, in.Reason = Filtered, http.StatusOK, "the request does not meet the trigger's condition"
		return nil
	}
	to := targetOf(in.workflow)
	if to.isGo() && !in.spec.WholeRequest {
		input = in.request.Body
	}
	if err := in.checkRate(ctx); err != nil {
		return err
	}

	// With no id, the engine draws one.
	var id string
	if in.ID != "" {
		id = deriveID(to.Workflow, string(run.CauseWebhook), in.ID)
	}
	chain, err := in.guard(ctx, ParseChain(in.r.Header.Get(ChainHeader)), "webhook#"+to.Workflow, cmp.Or(id, run.NewID(in.Now())), 1)
	if run.IsRefusal(err) {
		return reject(http.StatusConflict, "%v", err)
	} else if err != nil {
		return err
	}
	h, created, err := in.start(ctx, to, engine.StartRequest{
		ID: id, Input: input, InputIsCompact: true, Cause: chain.cause(run.CauseWebhook, in.ID), Files: in.request.Uploads,
	})
	if errors.Is(err, run.ErrInvalid) {
		return reject(http.StatusBadRequest, "%v", err)
	} else if err != nil {
		return err
	}
	in.Outcome, in.Status, in.Run = Accepted, acceptedStatus, h.ID
	in.started = h
	if !created {
		in.Outcome, in.Reason = Duplicate, "a delivery with this id has come before"
	}
	return nil
}

func (in *intake) checkRate(ctx context.Context) error {
	limit := cmp.Or(int(in.spec.RateLimit), DefaultRateLimit)
	wait, err := in.admit(ctx, in.workflow.Name, limit)
	if err != nil || wait == 0 {
		return err
	}
	in.w.Header().Set("Retry-After", fmt.Sprint(math.Ceil(wait.Seconds())))
	return reject(http.StatusTooManyRequests, "the webhook has had its limit of %d deliveries in this minute", limit)
}

func (in *intake) answer() {
	if in.request.Interactive && in.Status < http.StatusBadRequest {
		in.w.WriteHeader(http.StatusOK)
		return
	}
	contentType, body := "application/json", any(wire.WebhookReceipt{ID: in.Run, Outcome: string(in.Outcome), Reason: in.Reason})
	if in.Outcome == Refused || in.Outcome == Sampled {
		contentType, body = wire.ProblemType, client.Error{Status: in.Status, Title: http.StatusText(in.Status), Detail: in.Reason}
	}
	header := in.w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	if in.Outcome == Challenged {
		for name, value := range in.request.Handshake.Header {
			header.Set(name, value)
		}
		_, _ = in.w.Write(in.request.Handshake.Body)
		return
	}
	in.w.WriteHeader(in.Status)
	_ = json.NewEncoder(in.w).Encode(body)
}
