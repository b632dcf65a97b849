package sqlite

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"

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

// openLog goes on with the commit log that the database needs, or else gives it a new one.
// After a crash it writes nothing, so it works on a full disk.
func openLog(writer *conn, path string) (*commitlog.Log, pending, error) {
	mark, err := writer.readMark()
	if err != nil {
		return nil, pending{}, err
	}
	if mark == nil {
		log, err := createLog(writer, path)
		return log, newPending(), err
	}
	log, records, err := commitlog.Recover(path, mark.id, mark.flushed)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, commitlog.ErrDamaged) {
		return nil, pending{}, fmt.Errorf("its latest writes are in a commit log that cannot be used (%w); "+
			"put the log's files back, or do without those writes by serving a copy made with `perdura backup`", err)
	}
	if err != nil {
		return nil, pending{}, err
	}
	recovered, err := replay(mark.flushed, records)
	if err != nil {
		return nil, pending{}, errors.Join(err, log.Close())
	}
	return log, recovered, nil
}

func createLog(writer *conn, path string) (*commitlog.Log, error) {
	id := commitlog.ID(rand.Uint32()) //nolint:gosec // This source is seeded by the system, and is not predictable.
	log, err := commitlog.Create(path, id)
	if err != nil {
		return nil, err
	}
	if err := writer.writeMark(id); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}
