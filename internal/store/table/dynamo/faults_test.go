package dynamo_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/table/dynamo"
	"github.com/perdura/perdura/internal/testkit/motorig"
)

var (
	success  = motorig.Reply{Status: http.StatusOK, Body: `{}`}
	conflict = motorig.Reply{Status: http.StatusBadRequest, Body: `{"__type":"TransactionConflictException"}`}

	first, second = table.Key{Partition: "p", Sort: "first"}, table.Key{Partition: "p", Sort: "second"}
	onePut        = []table.Write{table.Put(table.Item{Key: first}, table.Absent)}
	transaction   = []table.Write{onePut[0], table.Delete(second, "old")}
)

func cancelled(firstCode, secondCode string) motorig.Reply {
	return motorig.Reply{
		Status: http.StatusBadRequest,
		Body: `{"__type":"TransactionCanceledException",
			"CancellationReasons":[{"Code":"` + firstCode + `"},{"Code":"` + secondCode + `"}]}`,
	}
}

func TestWriteRepeatsBusyRefusals(t *testing.T) {
	cases := map[string]struct {
		writes  []table.Write
		refusal motorig.Reply
	}{
		"put meets a transaction":        {onePut, conflict},
		"transaction meets another":      {transaction, cancelled("None", "TransactionConflict")},
		"throttled":                      {transaction, cancelled("ThrottlingError", "None")},
		"over capacity":                  {transaction, cancelled("None", "ProvisionedThroughputExceeded")},
		"busy before a failed condition": {transaction, cancelled("TransactionConflict", "ConditionalCheckFailed")},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				script := &motorig.Script{Replies: []motorig.Reply{c.refusal, c.refusal, success}}
				err := dynamo.New(script.Config(), "t").Write(t.Context(), c.writes...)
				if err != nil || len(script.Requests()) != 3 {
					t.Errorf("got %v after %d requests, want success after 3", err, len(script.Requests()))
				}
			})
		})
	}
}

func TestAWriteIsNotRepeatedWhileItsHotItemIsHeld(t *testing.T) {
	hot := transaction[1]
	hot.Hot = true
	for _, c := range []struct {
		writes  []table.Write
		refusal motorig.Reply
	}{
		{[]table.Write{transaction[0], hot}, cancelled("None", "TransactionConflict")},
		{[]table.Write{hot}, conflict},
	} {
		script := &motorig.Script{Replies: []motorig.Reply{c.refusal, success}}
		err := dynamo.New(script.Config(), "t").Write(t.Context(), c.writes...)
		if !errors.Is(err, table.ErrHeld) || len(script.Requests()) != 1 {
			t.Errorf("%d writes gave %v after %d requests, want ErrHeld after 1", len(c.writes), err, len(script.Requests()))
		}
	}
}

func TestLastingContentionIsNoFailedCondition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		script := &motorig.Script{Replies: []motorig.Reply{conflict}}
		err := dynamo.New(script.Config(), "t").Write(t.Context(), onePut...)
		if _, failed := errors.AsType[*table.ConflictError](err); err == nil || failed {
			t.Errorf("got %v, want a transient error", err)
		}
	})
}

func TestPurgeResendsUnprocessedItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		partial := motorig.Reply{
			Status: http.StatusOK,
			Body:   `{"UnprocessedItems":{"t":[{"DeleteRequest":{"Key":{"p":{"S":"p"},"s":{"S":"second"}}}}]}}`,
		}
		script := &motorig.Script{Replies: []motorig.Reply{partial, success}}
		if err := dynamo.New(script.Config(), "t").Purge(t.Context(), []table.Key{first, second}); err != nil {
			t.Fatal(err)
		}
		requests := script.Requests()
		if len(requests) != 2 || strings.Contains(requests[1], "first") || !strings.Contains(requests[1], "second") {
			t.Errorf("sent %q, want the second key alone again", requests)
		}
	})
}

// moto's reads are always consistent, so only the requests can show this.
func TestReadsAreConsistent(t *testing.T) {
	script := &motorig.Script{Replies: []motorig.Reply{success}}
	store := dynamo.New(script.Config(), "t")
	if _, err := store.Get(t.Context(), first); !errors.Is(err, table.ErrNotFound) {
		t.Fatal(err)
	}
	if _, err := store.Query(t.Context(), table.Range{Partition: "p"}); err != nil {
		t.Fatal(err)
	}
	if requests := script.Requests(); strings.Count(strings.Join(requests, ""), `"ConsistentRead":true`) != 2 {
		t.Errorf("sent %q, want two consistent reads", requests)
	}
}

func TestEveryCallHasADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, ctx := dynamo.New(new(motorig.Script).Config(), "t"), t.Context()
		calls := map[string]func() error{
			"Get":        func() error { _, err := store.Get(ctx, first); return err },
			"Query":      func() error { _, err := store.Query(ctx, table.Range{Partition: "p"}); return err },
			"QueryIndex": func() error { _, err := store.QueryIndex(ctx, 0, table.Range{Partition: "p"}); return err },
			"Write":      func() error { return store.Write(ctx, transaction...) },
			"Purge":      func() error { return store.Purge(ctx, []table.Key{first}) },
		}
		for name, call := range calls {
			start := time.Now()
			if err := call(); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) > time.Minute {
				t.Errorf("a hung %s returned %v after %v", name, err, time.Since(start))
			}
		}
	})
}
