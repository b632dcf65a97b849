package sqlite

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perdura/perdura/internal/store/table"
)

// crash returns the path of a copy of an idle table's files, which is what a kill would leave.
func crash(t *testing.T, db *Table) string {
	t.Helper()
	folder := t.TempDir()
	must(t, os.CopyFS(folder, os.DirFS(filepath.Dir(db.files.database))))
	return filepath.Join(folder, filepath.Base(db.files.database))
}

// crashed returns the files of a table in which "flushed" and "deleted" were flushed, and the rest was not.
func crashed(t *testing.T) string {
	t.Helper()
	db, deleted := openTemp(t), create("deleted", 10)
	must(t, db.Write(t.Context(), create("flushed", 10), deleted))
	must(t, db.flush())
	must(t, db.Write(t.Context(), table.Delete(deleted.Item.Key, deleted.Item.Version)))
	must(t, db.Write(t.Context(), create("pending", 10)))
	must(t, db.Write(t.Context(), create("last", 10)))
	return crash(t, db)
}

func markOf(t *testing.T, path string) *logMark {
	t.Helper()
	c, err := connect(uriOf(path))
	must(t, err)
	mark, err := c.readMark()
	must(t, err)
	must(t, c.close())
	return mark
}

func TestPendingRowsSurviveCrashes(t *testing.T) {
	db := openAt(t, crashed(t))
	wantSorts(t, db, "flushed", "last", "pending")

	indexed := create("then", 10)
	indexed.Item.Indexes[2] = table.Key{Partition: "index", Sort: "place"}
	must(t, db.Write(t.Context(), indexed))
	db = openAt(t, crash(t, db))

	wantSorts(t, db, "flushed", "last", "pending", "then")
	got, err := db.Get(t.Context(), indexed.Item.Key)
	must(t, err)
	if want := indexed.Item; got.Version != want.Version || got.Indexes != want.Indexes || !bytes.Equal(got.Data, want.Data) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCloseLeavesOneFileThatNeedsNoLog(t *testing.T) {
	path := crashed(t)
	if markOf(t, path) == nil {
		t.Error("a release that knows of no commit log would open the database without its latest writes")
	}
	must(t, openAt(t, path).Close())

	if files, err := os.ReadDir(filepath.Dir(path)); err != nil || len(files) != 1 || markOf(t, path) != nil {
		t.Errorf("the folder has %v (%v), and the mark is %v", files, err, markOf(t, path))
	}
	wantSorts(t, openAt(t, path), "flushed", "last", "pending")
}

func TestACloseThatCannotFlushKeepsTheLog(t *testing.T) {
	path := tempPath(t)
	db, err := Open(path)
	must(t, err)
	limitPages(t, db, 10)
	must(t, db.Write(t.Context(), create("large", 300_000)))

	if err := db.Close(); err == nil {
		t.Error("Close reports no error")
	}
	wantSorts(t, openAt(t, path), "large")
}

func TestAnUnusableLogIsRefusedAndACopyDoesWithoutIt(t *testing.T) {
	damage := func(log string) error {
		contents, err := os.ReadFile(log)
		must(t, err)
		return os.WriteFile(log, bytes.Replace(contents, []byte("pending"), []byte("PENDING"), 1), 0o600)
	}
	for _, c := range []struct {
		spoil func(log string) error
		left  []string
	}{
		{os.Remove, []string{"deleted", "flushed"}},
		{damage, []string{"flushed"}},
	} {
		path, target := crashed(t), tempPath(t)
		must(t, c.spoil(path+logSuffix+"0"))

		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "perdura backup") {
			t.Errorf("Open = %v, want a refusal with the way out", err)
		}
		if _, isIncomplete := errors.AsType[*IncompleteError](Copy(path, target)); !isIncomplete {
			t.Error("Copy does not say that writes are lacking")
		}
		wantSorts(t, openAt(t, target), c.left...)
	}
}

func TestALostWALIsMadeUpForByTheLog(t *testing.T) {
	path := crashed(t)
	must(t, os.Remove(path+walSuffix))
	wantSorts(t, openAt(t, path), "flushed", "last", "pending")
}

func TestADatabaseWithoutTheFilesBesideItIsRefused(t *testing.T) {
	path := crashed(t)
	for _, name := range FileNames(path)[1:] {
		must(t, os.Remove(name))
	}
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "perdura.db-log0 is missing") {
		t.Errorf("Open = %v", err)
	}
}

func TestALostOrReplacedDatabaseIsRefusedAndNothingIsChanged(t *testing.T) {
	older := tempPath(t)
	must(t, openAt(t, older).Close())
	for _, replace := range []func(path string) error{
		func(string) error { return nil },
		func(path string) error { return os.WriteFile(path, nil, 0o600) },
		func(path string) error { return os.Rename(older, path) },
	} {
		path := crashed(t)
		must(t, os.Rename(path, path+".away"))
		must(t, replace(path))

		if _, err := Open(path); !errors.Is(err, errNotTheLogsDatabase) {
			t.Errorf("Open = %v, want a refusal", err)
		}
		if err := Copy(path, tempPath(t)); !errors.Is(err, errNotTheLogsDatabase) {
			t.Errorf("Copy = %v, want a refusal", err)
		}
		must(t, os.Rename(path+".away", path))
		wantSorts(t, openAt(t, path), "flushed", "last", "pending")
	}
}

func TestACrashDuringCloseLeavesFilesThatOpen(t *testing.T) {
	db := openTemp(t)
	must(t, db.Write(t.Context(), create("a", 10)))
	must(t, db.flush())
	must(t, db.files.log.SetNeeded(false))
	resumed := openAt(t, crash(t, db))
	wantSorts(t, resumed, "a")
	if logged, err := readLog(resumed.files.database); err != nil || !logged.Needed() {
		t.Errorf("the resumed log is not marked as needed: %v", err)
	}

	path := crash(t, db)
	c, err := connect(uriOf(path), (*conn).removeMark)
	must(t, err)
	must(t, c.close())
	wantSorts(t, openAt(t, path), "a")
}
