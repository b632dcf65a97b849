package sqlite

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
)

const (
	// pageBytes is for new databases. Each page of a flush costs two system calls, so larger ones are quicker for large items.
	pageBytes = 8192
	// checkpointBytes is the size at which SQLite copies its write-ahead log, the WAL, into the database.
	checkpointBytes = 8 << 20
	// maxWALBytes is the size past which the WAL is made to start over.
	maxWALBytes = 4 * checkpointBytes
)

// startWAL switches the database to a write-ahead log, with which reads go on during a flush.
func startWAL(writer *conn) error {
	before, err := writer.space()
	if err == nil && before.pages == 0 {
		// These can be chosen only while the file is empty.
		before.pageBytes = pageBytes
		err = writer.run(fmt.Sprintf("PRAGMA page_size = %d; PRAGMA auto_vacuum = %d", pageBytes, incrementalVacuum))
	}
	if err == nil {
		err = writer.run(fmt.Sprintf("PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d", checkpointBytes/before.pageBytes, maxWALBytes))
	}
	if err != nil {
		return err
	}
	var mode string
	err = writer.query("PRAGMA journal_mode = WAL", func(row []driver.Value) bool {
		mode = column[string](row, 0)
		return true
	})
	if err == nil && mode != "wal" {
		err = errors.New("its file system does not support a write-ahead log")
	}
	return err
}

// boundWAL keeps the WAL from growing without end. SQLite starts it over only at a moment
// when no read is using it, and under a steady overlap of reads there is none.
func (t *Table) boundWAL(writer *conn) {
	if t.files.walBytes() > maxWALBytes {
		// What a checkpoint fails to copy stays in the WAL for the next one.
		_ = t.checkpoint(writer, "PASSIVE")
	}
}

// checkpoint copies all of the WAL into the file, which is when SQLite cuts off the file's unused end.
func (t *Table) checkpoint(writer *conn, mode string) error {
	defer t.readers.release(t.readers.acquireAll()...)
	defer t.checker.release(t.checker.acquireAll()...)
	return writer.run("PRAGMA wal_checkpoint(" + mode + ")")
}

// copyWAL reports whether it could copy all of the WAL into the file. A full disk prevents that, as may a reader in another process.
func (c *conn) copyWAL() (copiedAll bool) {
	err := c.query("PRAGMA wal_checkpoint(PASSIVE)", func(values []driver.Value) bool {
		busy, frames, copied := column[int64](values, 0), column[int64](values, 1), column[int64](values, 2)
		copiedAll = busy == 0 && copied == frames
		return false
	})
	return err == nil && copiedAll
}

func (f *files) walBytes() int64 {
	info, err := os.Stat(f.database + walSuffix)
	if err != nil {
		return 0
	}
	return info.Size()
}
