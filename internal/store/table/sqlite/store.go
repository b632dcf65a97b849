package sqlite

import (
	"database/sql/driver"
	"slices"
	"strings"
)

// rowsPerStatement rows are stored together, since starting a statement costs about as much as storing a row.
const rowsPerStatement = 16

var upsertOne, upsertMany = upsertOf(1), upsertOf(rowsPerStatement)

// upsertOf returns the statement for a number of rows. With OR FAIL, SQLite need not keep a journal to undo it.
func upsertOf(rows int) string {
	const values = "(?, ?, ?, ?, ?, ?)"
	return "INSERT OR FAIL INTO items (" + rowColumns + ") VALUES " + strings.Repeat(values+", ", rows-1) + values +
		` ON CONFLICT (key) DO UPDATE SET version = excluded.version, data = excluded.data,
		index0 = excluded.index0, index1 = excluded.index1, index2 = excluded.index2`
}

// store applies pending rows to the database.
func (c *conn) store(p pending) error {
	var values []driver.Value
	for _, r := range p.rows.Scan {
		var err error
		if !r.exists() {
			err = c.run("DELETE FROM items WHERE key = ?", r.key)
		} else if values = r.appendValues(values); len(values) == rowsPerStatement*columnCount {
			err, values = c.run(upsertMany, values...), values[:0]
		}
		if err != nil {
			return err
		}
	}
	for left := range slices.Chunk(values, columnCount) {
		if err := c.run(upsertOne, left...); err != nil {
			return err
		}
	}
	return nil
}
