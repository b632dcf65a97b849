// Package sqlite is the embedded table adapter.
//
// A write is durable once it is in the commit log, where concurrent writes share a record and its sync (group.go, write.go).
// Its rows are then pending: they are kept in memory, where reads find them (view.go, read.go), until a flush
// moves a megabyte of them into the SQLite database in one transaction (flush.go). A transaction for each
// commit would cost several times the CPU. A read neither waits for a sync nor sees a write before it is durable.
//
// The package uses no timers, has goroutines only while there is work for them, and works inside testing/synctest.
package sqlite

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/perdura/perdura/internal/store/table"
)

// Table is a table.Table in one SQLite database.
type Table struct {
	// Flushes use the writer, the conditions of writes the checker, and reads the readers.
	// In memory, these are one pool of one connection.
	writer, checker, readers pool
	// files is nil in memory.
	files *files

	view  atomic.Pointer[view]
	queue writeQueue
	// committing is held to replace the view, and guards record and the commit log.
	committing sync.Mutex
	record     []byte

	// flushing is held during a flush, which may take committing.
	flushing    sync.Mutex
	flushBytes  int64
	flushFailed atomic.Bool

	closed atomic.Bool
	close  func() error
}

var _ table.Table = (*Table)(nil)

// Open opens the database file at path. It creates the file and its folder if need be,
// private to the user. It refuses a file made by another program or by a newer Perdura.
// Nothing else may write to the file while it is open.
func Open(path string) (*Table, error) {
	t, err := openFiles(path)
	if err != nil {
		return nil, fmt.Errorf("open database %s: %w", path, err)
	}
	return t, nil
}

// OpenMemory returns an empty table that lasts until Close.
func OpenMemory() (*Table, error) {
	c, err := connect(":memory:", createSchema)
	if err != nil {
		return nil, fmt.Errorf("open database in memory: %w", err)
	}
	only := newPool(c)
	t := newTable(newPending(), func(*Table) error { return only.close() })
	t.writer, t.checker, t.readers = only, only, only
	return t, nil
}

// newTable returns a table without connections. Its Close calls release once no commit is under way.
func newTable(rows pending, release func(*Table) error) *Table {
	t := &Table{flushBytes: defaultFlushBytes}
	t.view.Store(newView(rows))
	t.close = sync.OnceValue(func() error {
		t.committing.Lock()
		t.closed.Store(true)
		t.committing.Unlock()
		return release(t)
	})
	return t
}

// Close waits for the calls that are using the database. Later calls return an error.
// Closing again is harmless.
func (t *Table) Close() error {
	return t.close()
}

func (t *Table) usable(ctx context.Context) error {
	if t.closed.Load() {
		return errClosed
	}
	return ctx.Err()
}
