package sqlite

import (
	"bytes"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/table/tabletest"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func openAt(tb testing.TB, path string) *Table {
	tb.Helper()
	db, err := Open(path)
	must(tb, err)
	tb.Cleanup(func() { must(tb, db.Close()) })
	return db
}

func tempPath(tb testing.TB) string {
	tb.Helper()
	return filepath.Join(tb.TempDir(), "perdura.db")
}

func openTemp(tb testing.TB) *Table {
	tb.Helper()
	return openAt(tb, tempPath(tb))
}

func openMemory(tb testing.TB) *Table {
	tb.Helper()
	db, err := OpenMemory()
	must(tb, err)
	tb.Cleanup(func() { must(tb, db.Close()) })
	return db
}

// inEachMode runs a test for a file and for memory.
func inEachMode(t *testing.T, test func(t *testing.T, open func(testing.TB) *Table)) {
	t.Helper()
	t.Run("File", func(t *testing.T) { test(t, openTemp) })
	t.Run("Memory", func(t *testing.T) { test(t, openMemory) })
}

const partition = "p"

func create(sort string, dataBytes int) table.Write {
	item := table.Item{Key: table.Key{Partition: partition, Sort: sort}, Data: make([]byte, dataBytes)}
	return table.Put(item, table.Absent)
}

func wantSorts(t *testing.T, db *Table, want ...string) {
	t.Helper()
	var got []string
	for item, err := range table.Items(t.Context(), db, table.Range{Partition: partition}) {
		must(t, err)
		got = append(got, item.Key.Sort)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the table holds %q, want %q", got, want)
	}
}

func TestConformance(t *testing.T) {
	inEachMode(t, func(t *testing.T, open func(testing.TB) *Table) {
		db := open(t)
		t.Run("Pending", func(t *testing.T) {
			tabletest.Run(t, func(*testing.T) table.Table { return db })
		})
		for _, every := range []int64{1, 3, 10} {
			t.Run(fmt.Sprint("FlushEvery", every), func(t *testing.T) {
				tabletest.Run(t, func(*testing.T) table.Table { return &oftenFlushed{Table: db, every: every} })
			})
		}
	})
}

// oftenFlushed flushes after every few writes, so that reads find both stored and pending rows.
type oftenFlushed struct {
	*Table
	every  int64
	writes atomic.Int64
}

func (o *oftenFlushed) Write(ctx context.Context, writes ...table.Write) error {
	err := o.Table.Write(ctx, writes...)
	if err == nil && o.writes.Add(1)%o.every == 0 {
		return o.flush()
	}
	return err
}

func TestReopenAtAnOddPath(t *testing.T) {
	t.Chdir(t.TempDir())
	path := filepath.Join("my data #1", "100%25 é&a=b.db")
	db := openAt(t, path)
	must(t, db.Write(t.Context(), create("a", 10)))
	must(t, db.Close())

	if info, err := os.Stat(path); err != nil || info.Size() == 0 || info.Size() > 200_000 {
		t.Errorf("Stat = %+v, %v; want a small database", info, err)
	}
	wantSorts(t, openAt(t, path), "a")
}

func TestMemoryTablesAreSeparate(t *testing.T) {
	must(t, openMemory(t).Write(t.Context(), create("a", 10)))
	wantSorts(t, openMemory(t))
}

func TestKeysMayHoldNUL(t *testing.T) {
	db := openMemory(t)
	must(t, db.Write(t.Context(), create("a\x00c", 10), create("a\x00b", 10), create("a", 10)))
	wantSorts(t, db, "a", "a\x00b", "a\x00c")
}

func TestFlushesAreSynced(t *testing.T) {
	const query = "SELECT synchronous, journal_mode FROM pragma_synchronous, pragma_journal_mode"
	const full = 2
	var got []driver.Value
	must(t, openTemp(t).writer.use(t.Context(), func(c *conn) error {
		return c.query(query, func(row []driver.Value) bool {
			got = slices.Clone(row)
			return false
		})
	}))
	if want := []driver.Value{int64(full), "wal"}; !slices.Equal(got, want) {
		t.Errorf("the settings are %v, want %v", got, want)
	}
}

func TestOpenRefusesAndKeepsOtherFiles(t *testing.T) {
	database := func(application, version int) func(string) error {
		return func(path string) error {
			c, err := connect(path)
			must(t, err)
			const script = "CREATE TABLE other (a); PRAGMA application_id = %d; PRAGMA user_version = %d"
			return errors.Join(c.run(fmt.Sprintf(script, application, version)), c.close())
		}
	}
	for message, makeFile := range map[string]func(path string) error{
		"use a newer Perdura":    database(applicationID, loggedVersion+1),
		"not a Perdura database": database(0, schemaVersion),
		"not a database":         func(path string) error { return os.WriteFile(path, []byte("Some notes\n"), 0o600) },
	} {
		dir := t.TempDir()
		must(t, makeFile(filepath.Join(dir, "file")))
		before, err := fs.ReadFile(os.DirFS(dir), "file")
		must(t, err)

		if _, err := Open(filepath.Join(dir, "file")); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("Open = %v, want %q", err, message)
		}
		if after, err := fs.ReadFile(os.DirFS(dir), "file"); err != nil || !bytes.Equal(before, after) {
			t.Errorf("%s: Open changed the file (%v)", message, err)
		}
	}
}

func TestCallsAfterClose(t *testing.T) {
	inBubbles(t, func(t *testing.T, db *Table) {
		must(t, db.Close())

		ctx, write := t.Context(), create("a", 10)
		_, getErr := db.Get(ctx, write.Item.Key)
		_, queryErr := db.Query(ctx, table.Range{Partition: partition})
		_, indexErr := db.QueryIndex(ctx, 0, table.Range{Partition: partition})
		for i, err := range []error{getErr, queryErr, indexErr, db.Write(ctx, write), db.Purge(ctx, []table.Key{write.Item.Key})} {
			if !errors.Is(err, errClosed) {
				t.Errorf("call %d = %v, want %v", i, err, errClosed)
			}
		}
	})
}

func TestOverlappingReadsCannotGrowTheWALForever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := openTemp(t)
		// One read ends only after the next has begun, and each outlasts a flush.
		beginRead := func() (end func()) {
			done := make(chan struct{})
			go func() {
				c, _ := db.readers.acquire(t.Context())
				defer db.readers.release(c)
				_ = c.query("SELECT 1 FROM sqlite_schema", func([]driver.Value) bool {
					<-done
					return false
				})
			}()
			synctest.Wait()
			return func() { close(done) }
		}

		var peak int64
		endRead := beginRead()
		for i := range maxWALBytes/300_000 + 10 {
			written := make(chan error)
			go func() { written <- errors.Join(db.Write(t.Context(), create(strconv.Itoa(i), 300_000)), db.flush()) }()
			synctest.Wait()
			endPrevious := endRead
			endRead = beginRead()
			endPrevious()
			must(t, <-written)
			peak = max(peak, db.files.walBytes())
		}
		endRead()

		if size := db.files.walBytes(); peak <= maxWALBytes || size > maxWALBytes {
			t.Errorf("the WAL reached %d bytes and has %d, want it to pass %d and shrink", peak, size, maxWALBytes)
		}
	})
}
