package sqlite

import (
	"database/sql/driver"
	"fmt"

	"github.com/perdura/perdura/internal/store/commitlog"
)

// logMark says which commit log a database needs, and the number of the last of its records that the database has.
// It is the one row of the table commit_log, which exists from Open until a Close that has flushed everything.
type logMark struct {
	id      commitlog.ID
	flushed int64
}

// readMark returns nil for a database that holds all of its items.
func (c *conn) readMark() (mark *logMark, err error) {
	logged := false
	err = c.query("PRAGMA user_version", func(values []driver.Value) bool {
		logged = column[int64](values, 0) == loggedVersion
		return false
	})
	if err != nil || !logged {
		return nil, err
	}
	err = c.query("SELECT id, flushed FROM commit_log", func(values []driver.Value) bool {
		mark = &logMark{id: commitlog.ID(column[int64](values, 0)), flushed: column[int64](values, 1)} //nolint:gosec // It was an ID.
		return false
	})
	return mark, err
}

func (c *conn) writeMark(id commitlog.ID) error {
	const script = `CREATE TABLE commit_log (id INTEGER NOT NULL, flushed INTEGER NOT NULL);
		INSERT INTO commit_log VALUES (%d, 0);
		PRAGMA user_version = %d`
	return c.transact(func() error { return c.run(fmt.Sprintf(script, id, loggedVersion)) })
}

func (c *conn) removeMark() error {
	return c.transact(func() error {
		return c.run(fmt.Sprintf("DROP TABLE commit_log; PRAGMA user_version = %d", schemaVersion))
	})
}

// storeLogged stores pending rows and moves the mark past them, in one transaction.
func (c *conn) storeLogged(p pending) error {
	return c.transact(func() error {
		if err := c.store(p); err != nil {
			return err
		}
		return c.run("UPDATE commit_log SET flushed = ?", p.commit)
	})
}
