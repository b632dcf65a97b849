package lambdasim

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/store/table"
)

// These are about the medians of DynamoDB's latencies from Lambda. A read's is assumed.
const (
	readLatency = 5 * time.Millisecond
	putLatency  = 8 * time.Millisecond
	// A transaction takes 25 ms for 5 items, and 32 ms for 25.
	transactionLatency = 23 * time.Millisecond
	itemLatency        = 350 * time.Microsecond
)

// These are as in the DynamoDB adapter, which repeats a write that meets a transaction.
const busyPatience = 7500 * time.Millisecond

var busyBackoff = backoff.Policy{First: 4 * time.Millisecond, Max: 400 * time.Millisecond, Jitter: 3}

// Table gives a table DynamoDB's latencies and transaction conflicts: a transaction
// holds its items until it commits, and any other write to them is refused meanwhile.
type Table struct {
	table.Table

	mu   sync.Mutex
	held map[table.Key]bool
}

// NewTable wraps a table.
func NewTable(t table.Table) *Table {
	return &Table{Table: t, held: map[table.Key]bool{}}
}

// travel is one way of a call, which varies by a fifth so that callers do not stay in step.
func travel(roundTrip time.Duration) {
	time.Sleep(roundTrip*9/20 + backoff.Random(roundTrip/10))
}

// Get implements table.Table.
func (t *Table) Get(ctx context.Context, key table.Key) (table.Item, error) {
	travel(readLatency)
	defer travel(readLatency)
	return t.Table.Get(ctx, key)
}

// Query implements table.Table.
func (t *Table) Query(ctx context.Context, query table.Range) (table.Page[table.Item], error) {
	travel(readLatency)
	defer travel(readLatency)
	return t.Table.Query(ctx, query)
}

// QueryIndex implements table.Table.
func (t *Table) QueryIndex(ctx context.Context, index table.Index, query table.Range) (table.Page[table.IndexEntry], error) {
	travel(readLatency)
	defer travel(readLatency)
	return t.Table.QueryIndex(ctx, index, query)
}

// Purge implements table.Table.
func (t *Table) Purge(ctx context.Context, keys []table.Key) error {
	travel(putLatency)
	defer travel(putLatency)
	return t.Table.Purge(ctx, keys)
}

var errBusy = errors.New("a transaction is under way on the item")

// Write implements table.Table.
func (t *Table) Write(ctx context.Context, writes ...table.Write) error {
	giveUpAt := time.Now().Add(busyPatience)
	for try := 0; ; try++ {
		err := t.writeOnce(ctx, writes)
		if !errors.Is(err, errBusy) || time.Now().After(giveUpAt) || backoff.Sleep(ctx, busyBackoff.Delay(try)) != nil {
			return err
		}
	}
}

func (t *Table) writeOnce(ctx context.Context, writes []table.Write) error {
	travel(putLatency)
	defer travel(putLatency)
	if err := t.hold(writes); err != nil {
		return err
	}
	defer t.release(writes)
	if len(writes) == 1 {
		return t.Table.Write(ctx, writes...)
	}

	// A transaction checks its conditions in a first phase. One that passes holds its items through a second.
	phase := (transactionLatency + time.Duration(len(writes))*itemLatency - putLatency) / 2
	time.Sleep(phase)
	for _, write := range writes {
		current, err := t.Table.Get(ctx, write.Item.Key)
		if err != nil && !errors.Is(err, table.ErrNotFound) {
			return err
		}
		if current.Version != write.Expect {
			// The table reports the conflict, and can count the attempt.
			return t.Table.Write(ctx, writes...)
		}
	}
	time.Sleep(phase)
	return t.Table.Write(ctx, writes...)
}

func (t *Table) hold(writes []table.Write) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if first := slices.IndexFunc(writes, func(w table.Write) bool { return t.held[w.Item.Key] }); first >= 0 {
		if writes[first].Hot {
			return table.ErrHeld
		}
		return errBusy
	}
	for _, write := range writes {
		t.held[write.Item.Key] = true
	}
	return nil
}

func (t *Table) release(writes []table.Write) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, write := range writes {
		delete(t.held, write.Item.Key)
	}
}
