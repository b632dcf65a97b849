package stored_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/table/memory"
)

// holdable refuses all writes while it is held, as if by the transaction of another process.
type holdable struct {
	table.Table
	held    atomic.Bool
	refused atomic.Int64
}

func (h *holdable) Write(ctx context.Context, writes ...table.Write) error {
	if h.held.Load() {
		h.refused.Add(1)
		return table.ErrHeld
	}
	return h.Table.Write(ctx, writes...)
}

// addStock raises the stock by one, together with some receipts.
func addStock(t *testing.T, c *stored.Combiner, order string, receipts int) {
	err := stored.ChangeDoc(t.Context(), c, &stored.Doc[int]{Key: stockKey}, func(stock *stored.Doc[int]) (writes []table.Write, _ error) {
		stock.Value++
		for i := range receipts {
			writes = append(writes, (&stored.Doc[bool]{Key: table.Key{Partition: order, Sort: fmt.Sprint(i)}}).Put())
		}
		return writes, nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestAWriterTriesAHeldItemAgainOnlyOnceItIsFree(t *testing.T) {
	for name, lands := range map[string]bool{"the holder lands": true, "the holder fails": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				items := &holdable{Table: memory.New()}
				items.held.Store(true)
				var writer sync.WaitGroup
				writer.Go(func() { addStock(t, stored.NewCombiner(items), "waits", 50) })
				time.Sleep(40 * time.Millisecond)
				items.held.Store(false)
				want := 1
				if lands {
					addStock(t, stored.NewCombiner(items.Table), "holds", 1)
					want++
				}
				writer.Wait()
				if stock, err := stored.Read[int](t.Context(), items, stockKey); err != nil || stock.Value != want || items.refused.Load() != 1 {
					t.Errorf("the stock is %+v after %d refusals (%v)", stock, items.refused.Load(), err)
				}
			})
		})
	}
}

func TestASmallBatchStopsGatheringOnceItIsLarge(t *testing.T) {
	// The larger writer does not fit in one transaction with the first.
	for _, receipts := range []int{50, table.MaxWrites - 1} {
		synctest.Test(t, func(t *testing.T) {
			items := &holdable{Table: memory.New()}
			combiner := stored.NewCombiner(items)
			items.held.Store(true)
			time.AfterFunc(80*time.Millisecond, func() { items.held.Store(false) })
			addStock(t, combiner, "contended", 1)
			synctest.Wait()

			var small sync.WaitGroup
			small.Go(func() { addStock(t, combiner, "small", 1) })
			synctest.Wait()
			began := time.Now()
			addStock(t, combiner, "large", receipts)
			if waited := time.Since(began); waited > 10*time.Millisecond {
				t.Errorf("a writer of %d items waited %v for a small batch", receipts, waited)
			}
			small.Wait()
		})
	}
}
