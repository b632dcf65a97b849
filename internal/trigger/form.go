package trigger

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"

	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/base/i18n"
	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/file"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/flow/catalog"
	"github.com/perdura/perdura/internal/flow/webform"
)

// DefaultFormRateLimit is how many submissions a form takes in a minute unless its trigger says otherwise.
const DefaultFormRateLimit = 60

//go:embed form.html
var formPageText string

// Any site may show a form in a frame, since the form uses nobody's sign-in. The policy has no form-action,
// which would block the redirect of a respond step.
var formTemplate = webform.NewTemplate(formPageText, "base-uri 'none'")

// The stages of a form's page, beside the form itself.
const (
	formClosed = "closed"
	formSent   = "sent"
)

type formPage struct {
	webform.Page
	Stage                        string
	Title, Intro, Button, Thanks string
	// Visit is drawn each time the form is opened. The same answers from one visit are one submission.
	Visit   string
	Problem i18n.Text
	// IsPreview shows a form that cannot be sent.
	IsPreview bool
}

// formIntake is the handling of one request for a public form.
type formIntake struct {
	*intake
	page formPage
}

func (in *intake) browserLanguage() i18n.Language {
	return cmp.Or(i18n.Match(in.r.Header.Get("Accept-Language")), i18n.English)
}

// wantsPage reports whether a person has opened the URL in a browser.
func (in *intake) wantsPage() bool {
	return strings.HasPrefix(in.r.Header.Get("Accept"), "text/html")
}

func (in *intake) serveClosedForm(status int) {
	in.w.Header().Set("Cache-Control", "no-store")
	formTemplate.Write(in.w, status, formPage{Page: webform.Page{Language: in.browserLanguage()}, Stage: formClosed})
}

func (in *intake) serveForm(ctx context.Context) {
	if !in.isLive() {
		if in.r.Method == http.MethodPost {
			in.listDelivery(ctx, in.workflow.Name, Delivery{Outcome: Refused, Status: http.StatusConflict, Reason: errNotLive.Error()})
		}
		in.serveClosedForm(http.StatusConflict)
		return
	}
	f := &formIntake{intake: in, page: in.newFormPage()}
	header := in.w.Header()
	// With no-store, the Back button would fetch a new visit, and sending again would start a second run.
	header.Set("Cache-Control", "private, no-cache")
	switch in.r.Method {
	case http.MethodGet, http.MethodHead:
		if in.r.URL.Query().Has(formSent) {
			f.page.Stage = formSent
		}
		formTemplate.Write(in.w, http.StatusOK, f.page)
	case http.MethodPost:
		f.submit(ctx)
	default:
		header.Set("Allow", "GET, HEAD, POST")
		in.w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

// WriteFormPreview answers with the page that a trigger, given as JSON, would serve once it is Live.
func WriteFormPreview(w http.ResponseWriter, r *http.Request, label string, declared []byte) {
	in := &intake{w: w, r: r, workflow: catalog.Workflow{Label: label}, spec: parseSpec(declared)}
	page := in.newFormPage()
	page.IsPreview = true
	formTemplate.Write(w, http.StatusOK, page)
}

func (in *intake) newFormPage() formPage {
	page := formPage{
		Title: cmp.Or(in.spec.Title, in.workflow.Label), Intro: in.spec.Intro, Button: in.spec.Button, Thanks: in.spec.Thanks,
		Visit: rand.Text(),
	}
	page.Language = cmp.Or(i18n.Match(in.spec.Language), in.browserLanguage())
	for _, field := range in.spec.Input {
		control := webform.NewControl(field.Name, field)
		if field.HoldsFiles() {
			limit := i18n.Sprintf("Up to %d MB in all.", maxFormFileBytes>>20)
			control.Description = strings.TrimSpace(field.Description + "\n" + limit.In(page.Language))
		}
		page.Controls = append(page.Controls, control)
	}
	return page
}

// submit starts the run of a submission and thanks its sender, or shows the form again with what they typed.
func (f *formIntake) submit(ctx context.Context) {
	err := f.startSubmitted(ctx)
	if rejected, ok := errors.AsType[*rejection](err); ok {
		f.Outcome, f.Status, f.Reason = Refused, rejected.status, rejected.reason
	} else if err != nil {
		if ctx.Err() == nil {
			f.Logger.Error("a form failed", "workflow", f.workflow.Name, "error", err)
		}
		f.Outcome, f.Status, f.Reason = Refused, http.StatusServiceUnavailable, "the server could not store the submission"
		f.page.Problem = i18n.Phrase("Your answers could not be stored. Please send them again.")
	}
	if f.Outcome != Accepted {
		f.listDelivery(ctx, f.workflow.Name, f.Delivery)
	}
	if err != nil {
		formTemplate.Write(f.w, f.Status, f.page)
		return
	}

	// The answers are stored, so their sender is thanked even if the run has failed.
	response, responded := f.runResponse(ctx)
	switch isText := strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain"); {
	case responded && isText && response.Status == http.StatusOK:
		f.page.Stage, f.page.Thanks = formSent, cmp.Or(response.Body, f.page.Thanks)
		formTemplate.Write(f.w, http.StatusOK, f.page)
	case responded && (response.Body != "" || response.Status != http.StatusOK):
		f.writeResponse(response)
	default:
		// The address is relative, so it holds under any prefix.
		f.w.Header().Set("Location", "?"+formSent)
		f.w.WriteHeader(http.StatusSeeOther)
	}
}

func (f *formIntake) startSubmitted(ctx context.Context) error {
	visit := f.r.URL.Query().Get("visit")
	f.page.Visit = cmp.Or(run.Cut(visit, maxLabelBytes), f.page.Visit)
	answers, files, err := f.readAnswers()
	if err != nil {
		return err
	}
	input, err := exactjson.Encode(answers)
	if err != nil {
		return err
	}
	// The answers are part of the id, so that someone who goes back and changes them loses nothing.
	id := deriveID(f.workflow.Name, string(run.CauseForm), f.page.Visit, string(input))
	if err := f.checkFormRate(ctx, id); err != nil {
		return err
	}
	chain, err := f.guard(ctx, ParseChain(f.r.Header.Get(ChainHeader)), "webhook#"+f.workflow.Name, id, 1)
	var created bool
	if err == nil {
		f.started, created, err = f.start(ctx, targetOf(f.workflow), engine.StartRequest{
			ID: id, Input: input, Cause: chain.cause(run.CauseForm, ""), Files: files,
		})
	}
	if run.IsRefusal(err) {
		// The reason may reveal details of the flow, so only members see it.
		f.page.Problem = i18n.Phrase("The form cannot take these answers at present.")
		return reject(http.StatusConflict, "%v", err)
	} else if err != nil {
		return err
	}
	f.Outcome, f.Status, f.Run = Accepted, acceptedStatus, f.started.ID
	if !created {
		f.Outcome, f.Reason = Duplicate, "the same answers were sent twice"
	}
	return nil
}

// checkFormRate lets the second click of a double click through, as the page that it gets is the one that people see.
func (f *formIntake) checkFormRate(ctx context.Context, id string) error {
	limit := cmp.Or(int(f.spec.RateLimit), DefaultFormRateLimit)
	wait, err := f.admit(ctx, f.workflow.Name, limit)
	if err != nil || wait == 0 {
		return err
	}
	if _, err := f.Engine.Get(ctx, id); !errors.Is(err, run.ErrNotFound) {
		return err
	}
	f.w.Header().Set("Retry-After", fmt.Sprint(math.Ceil(wait.Seconds())))
	f.page.Problem = i18n.Phrase("The form is busy, and your answers were not taken. Please send them again in a minute.")
	return reject(http.StatusTooManyRequests, "the form has had its limit of %d submissions in this minute", limit)
}

// readAnswers puts what was posted into the page's controls, and returns it as the run's input.
func (f *formIntake) readAnswers() (answers map[string]any, files []file.File, _ error) {
	posted, unread := readPosted(f.w, f.r)
	answers = map[string]any{}
	var unfit []string
	for _, control := range f.page.Controls {
		var answer any
		if control.HoldsFiles() {
			answer = posted.takeFiles(control)
			files = append(files, posted.files[control.Key]...)
		} else {
			answer, _ = control.Take(posted.texts[control.Key], f.page.Language)
		}
		if control.Error != nil {
			unfit = append(unfit, control.Name)
		} else if answer != nil {
			answers[control.Name] = answer
		}
	}
	switch {
	case unread != nil:
		f.page.Problem = i18n.Phrase("Your answers were too long or did not arrive whole. Please check them, and send them again.")
		return nil, nil, unread
	case posted.oversized != "":
		return nil, nil, reject(http.StatusRequestEntityTooLarge, "the files are over the limit of %d MiB", maxFormFileBytes>>20)
	case len(unfit) > 0:
		return nil, nil, reject(http.StatusBadRequest, "these fields are missing or do not fit: %s", strings.Join(unfit, ", "))
	default:
		return answers, files, nil
	}
}
