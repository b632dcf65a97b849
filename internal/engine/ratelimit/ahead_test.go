package ratelimit_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdura/perdura/internal/engine/ratelimit"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/table/memory"
)

// highLimits each let about 250 calls a second go.
var highLimits = map[string]ratelimit.Limit{
	"by the second": {Spaced: ratelimit.PerSecond(275)},
	"by the minute": {Requests: 15_000},
}

// rush is a crowd that calls under one limit at once, for a token each, on the clock of a synctest bubble.
type rush struct {
	*ratelimit.Limiter
	t       *testing.T
	began   time.Time
	callers sync.WaitGroup
	calls   []time.Duration
	// sentAway counts the answers that told a caller to ask again.
	sentAway atomic.Int64
}

func startRush(t *testing.T, items table.Table, limit ratelimit.Limit, count int) *rush {
	r := &rush{Limiter: ratelimit.NewLimiter(items, time.Now), t: t, calls: make([]time.Duration, count)}
	r.check(r.Set(t.Context(), map[string]ratelimit.Limit{"m": limit}))
	r.began = time.Now()
	for i := range count {
		r.callers.Go(func() {
			for {
				wait, err := r.Wait(t.Context(), "m", ratelimit.Caller{RunID: fmt.Sprint(i), Key: fmt.Sprint(i)}, 1)
				if r.check(err); wait == 0 {
					r.calls[i] = time.Since(r.began)
					return
				}
				r.sentAway.Add(1)
				time.Sleep(wait)
			}
		})
	}
	return r
}

func (r *rush) check(err error) {
	if err != nil {
		r.t.Error(err)
	}
}

// finish waits for all calls, and returns their times in order.
func (r *rush) finish() []time.Duration {
	r.callers.Wait()
	slices.Sort(r.calls)
	return r.calls
}

// countBetween counts the calls after one time and before another.
func countBetween(calls []time.Duration, from, to time.Duration) int {
	return len(slices.DeleteFunc(slices.Clone(calls), func(at time.Duration) bool { return at <= from || at >= to }))
}

func underHighLimits(t *testing.T, test func(*testing.T, ratelimit.Limit)) {
	for name, limit := range highLimits {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, limit) }) })
	}
}

func TestOnlyCallersBeyondTheNextSecondNeedTickets(t *testing.T) {
	underHighLimits(t, func(t *testing.T, limit ratelimit.Limit) {
		r := startRush(t, memory.New(), limit, 300)
		calls := r.finish()
		if sentAway := r.sentAway.Load(); sentAway < 45 || sentAway > 50 {
			t.Errorf("%d callers had to ask again", sentAway)
		}
		if made := countBetween(calls, 200*time.Millisecond, 600*time.Millisecond); made < 99 || made > 100 {
			t.Errorf("%d calls were made in the time for 100", made)
		}
	})
}

func TestReservedStartsYieldToAHoldAndToALowerLimit(t *testing.T) {
	for name, slowDown := range map[string]func(*rush) error{
		"hold": func(r *rush) error { return r.Hold(r.t.Context(), "m", 5*time.Second) },
		"lower limit": func(r *rush) error {
			return r.Set(r.t.Context(), map[string]ratelimit.Limit{"m": {Spaced: ratelimit.PerSecond(1)}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			underHighLimits(t, func(t *testing.T, limit ratelimit.Limit) {
				r := startRush(t, memory.New(), limit, 150)
				time.Sleep(200 * time.Millisecond)
				r.check(slowDown(r))
				if made := countBetween(r.finish(), 300*time.Millisecond, 1500*time.Millisecond); made > 0 {
					t.Errorf("%d calls went ahead", made)
				}
			})
		})
	}
}

// slowReads is a table whose reads take longer than a caller has to confirm its start.
type slowReads struct{ table.Table }

func (s slowReads) Get(ctx context.Context, key table.Key) (table.Item, error) {
	defer time.Sleep(150 * time.Millisecond)
	return s.Table.Get(ctx, key)
}

func TestASlowTableNeitherStarvesReservationsNorExceedsTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const most = 275
		calls := startRush(t, slowReads{memory.New()}, ratelimit.Limit{Spaced: ratelimit.PerSecond(most)}, 2*most).finish()
		for i, at := range calls[most:] {
			if span := at - calls[i]; span < time.Second {
				t.Fatalf("%d calls were made in %v", most+1, span)
			}
		}
	})
}

func TestReservedCallsKeepToALimitByTheMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const most, room = 15_000, 150
		items, limit := memory.New(), ratelimit.Limit{Requests: most, Tokens: most}
		earlier := ratelimit.NewLimiter(items, time.Now)
		if err := earlier.Set(t.Context(), map[string]ratelimit.Limit{"m": limit}); err != nil {
			t.Fatal(err)
		}
		if err := earlier.Count(t.Context(), "m", most-room); err != nil {
			t.Fatal(err)
		}
		if made := countBetween(startRush(t, items, limit, 200).finish(), -1, time.Minute); made != room {
			t.Errorf("%d calls were made in a minute with room for %d", made, room)
		}
	})
}

func TestSmallCallsDoNotStarveALargeOneThatCameLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const smallTokens, largeTokens = 100, 8000
		limiter := ratelimit.NewLimiter(memory.New(), time.Now)
		if err := limiter.Set(t.Context(), map[string]ratelimit.Limit{"m": {Tokens: 2_000_000}}); err != nil {
			t.Fatal(err)
		}
		ask := func(id string, tokens int) time.Duration {
			wait, err := limiter.Wait(t.Context(), "m", ratelimit.Caller{RunID: id, Key: id}, tokens)
			if err != nil {
				t.Error(err)
			}
			return wait
		}
		call := func(id string, tokens int) {
			for wait := ask(id, tokens); wait > 0; wait = ask(id, tokens) {
				time.Sleep(wait)
			}
		}
		var callers sync.WaitGroup
		defer callers.Wait()
		smallCalls := 0
		startSmall := func(count int) {
			for range count {
				smallCalls++
				id := fmt.Sprint(smallCalls)
				callers.Go(func() { call(id, smallTokens) })
			}
			synctest.Wait()
		}

		startSmall(20)
		began := time.Now()
		time.Sleep(ask("large", largeTokens) + 300*time.Millisecond)
		startSmall(60)
		callers.Go(func() {
			if call("large", largeTokens); time.Since(began) > 2*time.Second {
				t.Errorf("the large call waited for %s", time.Since(began))
			}
		})
		for range 200 {
			time.Sleep(50 * time.Millisecond)
			startSmall(1)
		}
	})
}
