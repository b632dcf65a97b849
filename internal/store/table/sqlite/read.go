package sqlite

import (
	"cmp"
	"context"
	"database/sql/driver"

	"github.com/perdura/perdura/internal/store/table"
)

// maxPassedRows is how many rows a query may pass over for the sake of the pending ones before it starts a flush.
// Without that, each read of a queue's head would step over all that was taken from it since the last flush.
const maxPassedRows = 256

// Get implements table.Table.
func (t *Table) Get(ctx context.Context, key table.Key) (table.Item, error) {
	if err := cmp.Or(key.Check(), t.usable(ctx)); err != nil {
		return table.Item{}, err
	}
	r, err := t.view.Load().get(ctx, t.readers, encodeKey(key))
	if err != nil {
		return table.Item{}, err
	}
	if !r.exists() {
		return table.Item{}, table.ErrNotFound
	}
	return r.item(), nil
}

// Query implements table.Table.
func (t *Table) Query(ctx context.Context, query table.Range) (table.Page[table.Item], error) {
	return readPage(ctx, t, query, byKey{}, func(r *row) (table.Item, int) {
		item := r.item()
		return item, item.Size()
	})
}

// QueryIndex implements table.Table. Here an index never lags.
func (t *Table) QueryIndex(ctx context.Context, index table.Index, query table.Range) (table.Page[table.IndexEntry], error) {
	if err := index.Check(); err != nil {
		return table.Page[table.IndexEntry]{}, err
	}
	return readPage(ctx, t, query, byIndex(index), func(r *row) (table.IndexEntry, int) {
		return table.IndexEntry{Item: decodeKey(r.key), Sort: decodeKey(r.indexes[index]).Sort}, len(r.indexes[index]) + len(r.key)
	})
}

// readPage reads a range in some order. show returns a row's value and its size in bytes.
func readPage[T any](ctx context.Context, t *Table, query table.Range, by order, show func(*row) (T, int)) (table.Page[T], error) {
	var page table.Page[T]
	if err := cmp.Or(query.Check(), t.usable(ctx)); err != nil {
		return page, err
	}
	var last *row
	pageBytes := 0
	err := t.scan(ctx, query, by, func(r *row) bool {
		if pageBytes >= table.MaxPageBytes || query.Limit > 0 && len(page.Items) == query.Limit {
			page.Next = query.Beyond(decodeKey(by.position(last)).Sort)
			return false
		}
		value, size := show(r)
		page.Items = append(page.Items, value)
		pageBytes += size
		last = r
		return true
	})
	if err != nil {
		return table.Page[T]{}, err
	}
	return page, nil
}

// scan merges the pending rows of a range with those of the database, and passes them to visit until it returns false.
// It may stop one row after the range's limit.
func (t *Table) scan(ctx context.Context, query table.Range, by order, visit func(*row) bool) error {
	current := t.view.Load()
	recent, passed := by.pendingRows(current.pending, query)
	wanted := true
	visitRecentWhile := func(comesNext func(*row) bool) {
		for wanted && len(recent) > 0 && comesNext(recent[0]) {
			wanted, recent = visit(recent[0]), recent[1:]
		}
	}

	after, before := bounds(query)
	err := t.readers.query(ctx, selectRange(by, query.Descending), func(values []driver.Value) bool {
		stored := by.scanRow(values)
		if _, hidden := current.rows.Get(stored.key); hidden {
			passed++
			return true
		}
		visitRecentWhile(func(r *row) bool { return compare(by, query, r, stored) < 0 })
		wanted = wanted && visit(stored)
		return wanted
	}, after, before)
	if err != nil {
		return err
	}
	visitRecentWhile(func(*row) bool { return true })

	if passed > maxPassedRows {
		t.startFlush()
	}
	return nil
}

// bounds returns the encoded keys between which a range lies.
func bounds(query table.Range) (after, before string) {
	after = encodeKey(table.Key{Partition: query.Partition, Sort: query.After})
	before = encodeKey(table.Key{Partition: query.Partition, Sort: cmp.Or(query.Before, separator)})
	return after, before
}
