package behaviour

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/sdk/workflow"
)

func (w *world) startTagged(name, input string, tags ...string) handle {
	w.t.Helper()
	parsed, err := run.ParseTags(tags)
	check(w.t, err)
	h, _, err := w.engine().Start(w.t.Context(), engine.StartRequest{Workflow: name, Input: []byte(input), Tags: parsed})
	check(w.t, err)
	synctest.Wait()
	return handle{w, h.ID}
}

// listed returns the ids of a filter's runs, read in small pages, and checks that the count agrees.
func (w *world) listed(filter run.Filter) (ids []string) {
	w.t.Helper()
	for cursor, more := "", true; more; more = cursor != "" {
		page, next, err := w.engine().List(w.t.Context(), filter, cursor, 3)
		check(w.t, err)
		for _, h := range page {
			ids = append(ids, h.ID)
		}
		cursor = next
	}
	counts, _, err := w.engine().Count(w.t.Context(), filter)
	check(w.t, err)
	total := 0
	for _, count := range counts {
		total += count.Runs
	}
	equal(w.t, fmt.Sprintf("the count of %+v", filter), total, len(ids))
	return ids
}

// hasTags checks a run's tags, and that each finds it.
func (w *world) hasTags(id, want string) {
	w.t.Helper()
	h := handle{w, id}.header()
	equal(w.t, "the tags", strings.Join(h.Tags.Pairs(), " "), want)
	for key, value := range h.Tags {
		equal(w.t, "found by "+key, slices.Contains(w.listed(run.Filter{Tags: run.Tags{key: value}, Status: h.Status}), id), true)
	}
}

func TestFiltersOnTagsAndTheEndAgreeWithTheHeaders(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		w.deploy(workflow.Define("job", func(ctx *workflow.Context, i int) (any, error) {
			if i%4 == 0 {
				return receive(ctx, 0), nil
			}
			// Runs end in the reverse order of their starts.
			if err := workflow.Sleep(ctx, "work", time.Duration(50-2*i)*time.Second); err != nil || i%4 == 1 {
				return nil, err
			}
			return nil, errBroken
		}))
		began := time.Now()
		var runs []handle
		for i := range 12 {
			runs = append(runs, w.startTagged("job", fmt.Sprint(i), fmt.Sprint("customer=", i%3), "env=prod"))
			time.Sleep(time.Second)
		}
		time.Sleep(time.Minute)

		after := func(seconds time.Duration) time.Time { return began.Add(seconds * time.Second) }
		prod, one := run.Tags{"env": "prod"}, run.Tags{"customer": "1"}
		for _, c := range []struct {
			filter run.Filter
			want   []int
		}{
			{run.Filter{Tags: one}, []int{10, 7, 4, 1}},
			{run.Filter{Tags: run.Tags{"customer": "1", "env": "prod"}, Status: run.Failed}, []int{10, 7}},
			{run.Filter{Tags: run.Tags{"customer": "1", "env": "test"}}, nil},
			{run.Filter{Tags: one, Status: run.Waiting}, []int{4}},
			{run.Filter{Tags: prod, Reason: run.ReasonEvent, Since: after(1)}, []int{8, 4}},
			{run.Filter{Tags: prod, Workflow: "other"}, nil},
			{run.Filter{Tags: one, FailureGroup: new(runs[7].header()).FailureGroup()}, []int{10, 7}},
			{run.Filter{EndedSince: began}, []int{1, 2, 3, 5, 6, 7, 9, 10, 11}},
			{run.Filter{EndedSince: began, Status: run.Waiting}, nil},
			{run.Filter{EndedSince: runs[7].header().Changed.Time(), EndedBefore: runs[2].header().Changed.Time()}, []int{3, 5, 6, 7}},
			{run.Filter{EndedSince: after(99), EndedBefore: began}, nil},
			{run.Filter{EndedBefore: after(99), Workflow: "job", Status: run.Completed}, []int{1, 5, 9}},
			{run.Filter{EndedSince: began, Tags: prod, Status: run.Failed, Since: after(3), Before: after(11)}, []int{3, 6, 7, 10}},
		} {
			var want []string
			for _, i := range c.want {
				want = append(want, runs[i].id)
			}
			equal(t, fmt.Sprintf("the list for %+v", c.filter), fmt.Sprint(w.listed(c.filter)), fmt.Sprint(want))
		}
	})
}

func TestTagsFollowARunUntilItIsDeleted(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		child := workflow.Define("child", func(*workflow.Context, any) (any, error) { return nil, nil })
		var childID string
		w.deploy(child, workflow.Define("order", func(ctx *workflow.Context, continued bool) (any, error) {
			if continued {
				return w.step(ctx, "last")
			}
			workflow.SetTag(ctx, "stage", "open")
			workflow.SetTag(ctx, "draft", "")
			started, err := workflow.StartChild(ctx, "part", child, nil, workflow.ChildOptions{Tags: run.Tags{"part": "1", "team": ""}})
			if childID = started.RunID(); err != nil {
				return nil, err
			}
			receive(ctx, 0)
			workflow.SetTag(ctx, "stage", "paid\nin full")
			workflow.SetTag(ctx, "team", "")
			return nil, workflow.ContinueAsNew(ctx, true)
		}))
		r := w.startTagged("order", "false", "customer=42", "draft=yes", "team=a")
		time.Sleep(time.Minute)
		w.hasTags(r.id, "customer=42 stage=open team=a")
		w.hasTags(childID, "customer=42 part=1 stage=open")
		equal(t, "drafts", len(w.listed(run.Filter{Tags: run.Tags{"draft": "yes"}})), 0)

		w.crash()
		r.send("n", "1")
		r.completes("1")
		w.hasTags(r.id, "customer=42 stage=paid in full")
		r.control(engine.Control{Kind: run.MessageRedo, Step: "last"}).completes("2")
		w.hasTags(r.id, "customer=42 stage=paid in full")

		h := r.header()
		time.Sleep(engine.DefaultRetention + time.Hour)
		equal(t, "runs deleted", w.sweep().Deleted, 2)
		left, err := w.table.Query(t.Context(), table.Range{Partition: h.Partition()})
		check(t, err)
		equal(t, "items left", len(left.Items), 0)
		equal(t, "runs listed", len(w.listed(run.Filter{Tags: run.Tags{"customer": "42"}})), 0)
	})
}

func TestAMergedStartBringsItsTags(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		waits := func(ctx *workflow.Context, _ any) (any, error) { return receive(ctx, 0), nil }
		w.deploy(
			workflow.Define("debounced", waits, workflow.Options{Debounce: workflow.Debounce{Quiet: time.Minute}}),
			workflow.Define("skipping", waits, workflow.Options{OnNewer: workflow.SkipNewer}))
		for name, want := range map[string]string{"debounced": "a=1 b=2 both=second", "skipping": "a=1 b=2 both=first"} {
			r := w.startTagged(name, "1", "a=1", "both=first")
			w.startTagged(name, "2", "b=2", "both=second")
			time.Sleep(2 * time.Minute)
			w.hasTags(r.id, want)
		}
	})
}

func TestTagsHideValuesAndKeepTheirLimits(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		const secret = "s3cr3t-value"
		child := workflow.Define("child", func(*workflow.Context, any) (any, error) { return nil, nil })
		w.deploy(child, workflow.Define("job", func(ctx *workflow.Context, more int) (string, error) {
			ctx.Hide("token", secret)
			// The limit on a value's length would cut this secret in two.
			workflow.SetTag(ctx, "long", strings.Repeat("x", run.MaxTagValueBytes-6)+secret)
			workflow.SetTag(ctx, secret, "in the key")
			for i := range more {
				workflow.SetTag(ctx, fmt.Sprint("more", i), "x")
			}
			if more > 0 {
				return "", nil
			}
			return workflow.StartDetached(ctx, "child", child, nil, workflow.ChildOptions{Tags: run.Tags{"own": secret}})
		}))
		r := w.startTagged("job", "0", "given="+secret)
		r.rest()
		w.hasTags(r.id, "given=[hidden tag] long=[hidden tag]")
		time.Sleep(time.Second)
		w.hasTags(w.listed(run.Filter{Workflow: "child"})[0], "given=[hidden tag] long=[hidden tag] own=[hidden tag]")
		equal(t, "runs found by the secret", len(w.listed(run.Filter{Tags: run.Tags{"given": secret}})), 0)

		w.startTagged("job", "9").rest()
		w.startTagged("job", "9", "eleventh=x").pauses(run.ReasonLimitExceeded, "at most 10 tags")
	})
}

// countedReads counts requests, and the index keys that they return.
type countedReads struct {
	table.Table
	reads *atomic.Int64
}

func (c countedReads) Get(ctx context.Context, key table.Key) (table.Item, error) {
	c.reads.Add(1)
	return c.Table.Get(ctx, key)
}

func (c countedReads) QueryIndex(ctx context.Context, index table.Index, query table.Range) (table.Page[table.IndexEntry], error) {
	page, err := c.Table.QueryIndex(ctx, index, query)
	c.reads.Add(int64(1 + len(page.Items)))
	return page, err
}

func TestFindingACustomersFailuresReadsNoOtherRun(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, w *world) {
		const day = 24 * time.Hour
		var reads atomic.Int64
		today := time.Now()
		add := func(customer string, status run.Status, ago time.Duration) {
			end := today.Add(-ago)
			h := run.Header{
				ID: run.NewID(end), Incarnation: run.NewID(end), Workflow: "job", Status: status, Tags: run.Tags{"customer": customer},
			}
			store := run.NewStore(w.table, w.blobs, func() time.Time { return end })
			_, err := store.Create(t.Context(), &h, func(*run.Header) ([]table.Write, error) { return nil, nil })
			check(t, err)
		}
		cost := func() int64 {
			reads.Store(0)
			store := run.NewStore(countedReads{w.table, &reads}, w.blobs, time.Now)
			filter := run.Filter{Tags: run.Tags{"customer": "42"}, Status: run.Failed, EndedSince: today.Add(-day), EndedBefore: today}
			found, next, err := store.List(t.Context(), filter, "", 50)
			equal(t, "the list", fmt.Sprint(len(found), next == "", err), "3 true <nil>")
			counts, _, err := store.Count(t.Context(), filter)
			equal(t, "the count", fmt.Sprint(counts, err), "[{failed  3}] <nil>")
			return reads.Load()
		}

		for range 3 {
			add("42", run.Failed, time.Hour)
		}
		// The list and the count each make four queries for three keys, and the list reads three headers.
		const want = 2*(4+3) + 3
		equal(t, "reads among 3 runs", cost(), want)
		for i := range w.scaled(250, 10) {
			add(fmt.Sprint("other-", i), run.Failed, time.Hour)
			add("42", run.Completed, time.Hour)
			add("42", run.Failed, 2*day)
			add("42", run.Failed, -time.Hour)
		}
		equal(t, "reads among many", cost(), want)
	})
}
