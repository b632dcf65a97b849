package sqlite

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"slices"

	"github.com/perdura/perdura/internal/store/table"
)

// order is one of the ways in which rows can be read.
type order interface {
	// position returns the encoded key by which a row is ordered.
	position(r *row) string
	// columns names the column of that key, and those that scanRow reads.
	columns() (position, selected string)
	scanRow(values []driver.Value) *row
	// pendingRows returns the items of a range in order, at least one more than its limit if there are so many.
	// It also counts the rows that it passed over.
	pendingRows(p pending, query table.Range) (rows []*row, passed int)
}

func selectRange(by order, descending bool) string {
	position, selected := by.columns()
	text := fmt.Sprintf("SELECT %s FROM items WHERE %[2]s > ? AND %[2]s < ? ORDER BY %[2]s", selected, position)
	if descending {
		text += " DESC"
	}
	return text
}

// compare orders two rows in a range's direction.
func compare(by order, query table.Range, a, b *row) int {
	if query.Descending {
		a, b = b, a
	}
	return cmp.Compare(by.position(a), by.position(b))
}

// byKey is the order of the items' own keys.
type byKey struct{}

func (byKey) position(r *row) string { return r.key }

func (byKey) columns() (position, selected string) { return "key", rowColumns }

func (byKey) scanRow(values []driver.Value) *row { return scanRow(values) }

func (byKey) pendingRows(p pending, query table.Range) (rows []*row, passed int) {
	after, before := bounds(query)
	walk, start := p.rows.Ascend, after
	if query.Descending {
		walk, start = p.rows.Descend, before
	}
	walk(start, func(key string, r *row) bool {
		switch {
		case key == start:
		case key <= after || key >= before:
			return false
		case r.exists():
			rows = append(rows, r)
		default:
			passed++
		}
		return query.Limit == 0 || len(rows) <= query.Limit
	})
	return rows, passed
}

// byIndex is the order of an index. Its rows have only their own key and their key in that index.
type byIndex table.Index

func (i byIndex) position(r *row) string { return r.indexes[i] }

func (i byIndex) columns() (position, selected string) {
	position = fmt.Sprintf("index%d", i)
	return position, "key, " + position
}

func (i byIndex) scanRow(values []driver.Value) *row {
	r := &row{key: column[string](values, 0)}
	r.indexes[i] = column[string](values, 1)
	return r
}

// pendingRows looks at every pending row, which spares each commit the upkeep of three more trees.
func (i byIndex) pendingRows(p pending, query table.Range) (rows []*row, passed int) {
	after, before := bounds(query)
	for _, r := range p.rows.Scan {
		if key := r.indexes[i]; key > after && key < before {
			rows = append(rows, r)
		}
	}
	slices.SortFunc(rows, func(a, b *row) int { return compare(i, query, a, b) })
	return rows, p.rows.Len()
}
