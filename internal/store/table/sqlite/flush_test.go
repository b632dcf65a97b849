package sqlite

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/perdura/perdura/internal/store/table"
)

func limitPages(t *testing.T, db *Table, pages int) {
	t.Helper()
	must(t, db.writer.use(t.Context(), func(c *conn) error { return c.run(fmt.Sprint("PRAGMA max_page_count = ", pages)) }))
}

func TestWritesAreRefusedWhileFlushesFailAndNoneIsLost(t *testing.T) {
	inBubbles(t, func(t *testing.T, db *Table) {
		const itemBytes = 300_000
		limitPages(t, db, 20)
		var kept []string
		var err error
		for i := 10; i < 40 && err == nil; i++ {
			if err = db.Write(t.Context(), create(strconv.Itoa(i), itemBytes)); err == nil {
				kept = append(kept, strconv.Itoa(i))
			}
		}
		if err == nil || !strings.Contains(err.Error(), "full") || len(kept) > maxFlushesBehind*defaultFlushBytes/itemBytes+1 {
			t.Fatalf("after %d writes: %v; want a refusal that names the cause", len(kept), err)
		}
		wantSorts(t, db, kept...)

		limitPages(t, db, 1<<20)
		must(t, db.Write(t.Context(), create("later", 10)))
		wantSorts(t, db, append(kept, "later")...)
	})
}

func TestAQueryThatPassesManyDeletedRowsStartsAFlush(t *testing.T) {
	inBubbles(t, func(t *testing.T, db *Table) {
		var keys []table.Key
		for i := range maxPassedRows {
			write := create(strconv.Itoa(i), 0)
			must(t, db.Write(t.Context(), write))
			keys = append(keys, write.Item.Key)
		}
		must(t, db.flush())
		must(t, db.Purge(t.Context(), keys))

		wantSorts(t, db)
		synctest.Wait()
		if left := db.view.Load().rows.Len(); left > 0 {
			t.Errorf("%d rows are still pending", left)
		}
	})
}

// counter is an item whose data and place in an index count its writes, with an item for each count beside it.
type counter struct {
	db        *Table
	partition string
	// acknowledged is the count of the latest write that has returned.
	acknowledged atomic.Int64
}

func (c *counter) key(sort string) table.Key { return table.Key{Partition: c.partition, Sort: sort} }

func (c *counter) countTo(ctx context.Context, end int64) error {
	var version table.Version
	for count := int64(1); count <= end; count++ {
		text := fmt.Sprintf("%05d", count)
		head := table.Item{Key: c.key("head"), Data: []byte(text)}
		head.Indexes[0] = c.key(text)
		write := table.Put(head, version)
		if err := c.db.Write(ctx, write, table.Put(table.Item{Key: c.key(text), Data: make([]byte, 100)}, table.Absent)); err != nil {
			return err
		}
		version = write.Item.Version
		c.acknowledged.Store(count)
	}
	return nil
}

// readCounts returns the count as each kind of read shows it.
func (c *counter) readCounts(ctx context.Context, db *Table) ([3]int64, error) {
	head, getErr := db.Get(ctx, c.key("head"))
	entries, indexErr := db.QueryIndex(ctx, 0, table.Range{Partition: c.partition})
	items, queryErr := db.Query(ctx, table.Range{Partition: c.partition, Before: "head"})
	if err := errors.Join(getErr, indexErr, queryErr); err != nil || len(entries.Items) != 1 {
		return [3]int64{}, errors.Join(err, fmt.Errorf("the index has %v", entries.Items))
	}
	for i, item := range items.Items {
		if item.Key.Sort != fmt.Sprintf("%05d", i+1) {
			return [3]int64{}, fmt.Errorf("item %d is %s", i+1, item.Key.Sort)
		}
	}
	inHead, headErr := strconv.ParseInt(string(head.Data), 10, 64)
	inIndex, indexErr := strconv.ParseInt(entries.Items[0].Sort, 10, 64)
	return [3]int64{inHead, inIndex, int64(len(items.Items))}, errors.Join(headErr, indexErr)
}

// whileCounting calls check again and again, while four counters are written and flushed, and once after that.
func whileCounting(t *testing.T, db *Table, check func(c *counter, acknowledged int64)) {
	t.Helper()
	const end = 150
	db.flushBytes = 4 << 10
	var counters [4]counter
	var writers sync.WaitGroup
	defer writers.Wait()
	for i := range counters {
		c := &counters[i]
		c.db, c.partition = db, fmt.Sprint("counter", i)
		writers.Go(func() {
			if err := c.countTo(t.Context(), end); err != nil {
				t.Error(err)
			}
		})
	}
	for turn, count := 0, int64(0); count < end && !t.Failed(); turn++ {
		c := &counters[turn%len(counters)]
		if count = c.acknowledged.Load(); count > 0 {
			check(c, count)
		}
	}
}

func TestReadsDuringFlushesSeeEveryAcknowledgedWrite(t *testing.T) {
	inEachMode(t, func(t *testing.T, open func(testing.TB) *Table) {
		db := open(t)
		whileCounting(t, db, func(c *counter, acknowledged int64) {
			counts, err := c.readCounts(t.Context(), db)
			if err != nil || min(counts[0], counts[1], counts[2]) < acknowledged {
				t.Errorf("after write %d, the reads show %v: %v", acknowledged, counts, err)
			}
		})
	})
}

func TestACopyDuringFlushesShowsOneMoment(t *testing.T) {
	path := tempPath(t)
	whileCounting(t, openAt(t, path), func(c *counter, acknowledged int64) {
		target := tempPath(t)
		must(t, Copy(path, target))
		copied := openAt(t, target)
		defer copied.Close()
		counts, err := c.readCounts(t.Context(), copied)
		if err != nil || counts[0] < acknowledged || counts != [3]int64{counts[0], counts[0], counts[0]} {
			t.Errorf("after write %d, the copy shows %v: %v", acknowledged, counts, err)
		}
	})
}
