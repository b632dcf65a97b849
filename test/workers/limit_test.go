package workers

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdura/perdura/internal/engine/ratelimit"
	"github.com/perdura/perdura/internal/store/table/memory"
	"github.com/perdura/perdura/internal/testkit/lambdasim"
)

func TestBookedCallsOfSeveralWorkersKeepToALimitByTheSecond(t *testing.T) {
	for _, most := range []int{44, 100, 400, 1000} {
		t.Run(fmt.Sprint(most), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				calls := callUnder(t, ratelimit.Limit{Spaced: ratelimit.PerSecond(most)}, 3*most)
				for i, at := range calls[most:] {
					if span := at.Sub(calls[i]); span < time.Second {
						t.Fatalf("%d calls were made in %v", most+1, span)
					}
				}
				if took := calls[len(calls)-1].Sub(calls[0]); took > 6*time.Second {
					t.Errorf("three seconds' worth of calls took %v", took)
				}
			})
		})
	}
}

// callUnder makes calls from three workers at once, and returns their times in order.
func callUnder(t *testing.T, limit ratelimit.Limit, count int) []time.Time {
	db := lambdasim.NewTable(memory.New())
	var limiters [3]*ratelimit.Limiter
	for i := range limiters {
		limiters[i] = ratelimit.NewLimiter(db, time.Now)
	}
	if err := limiters[0].Set(t.Context(), map[string]ratelimit.Limit{"api": limit}); err != nil {
		t.Fatal(err)
	}
	calls := make([]time.Time, count)
	var callers sync.WaitGroup
	for i := range calls {
		callers.Go(func() {
			caller := ratelimit.Caller{RunID: fmt.Sprint("run-", i), Key: fmt.Sprint(i)}
			for calls[i].IsZero() {
				wait, err := limiters[i%len(limiters)].Wait(t.Context(), "api", caller, 0)
				if err != nil {
					t.Error(err)
				}
				if time.Sleep(wait); wait == 0 {
					calls[i] = time.Now()
				}
			}
		})
	}
	callers.Wait()
	slices.SortFunc(calls, time.Time.Compare)
	return calls
}
