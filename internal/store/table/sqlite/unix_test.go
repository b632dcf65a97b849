//go:build unix

package sqlite

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
)

func TestFilesArePrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data", "perdura.db")
	must(t, openAt(t, path).Write(t.Context(), create("a", 10)))

	for _, name := range append(FileNames(path), filepath.Dir(path)) {
		info, err := os.Stat(name)
		must(t, err)
		if info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

// withFullDisk makes every write past a file's first megabyte fail while run runs.
func withFullDisk(t *testing.T, run func()) {
	t.Helper()
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }()
	run()
}

func TestFailedCommitFailsItsGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := tempPath(t)
		var db *Table
		withFullDisk(t, func() {
			db = openAt(t, path)
			wantGroupFailure(t, db)
		})

		must(t, db.Write(t.Context(), create("later", 10)))
		wantSorts(t, db, "later")
		must(t, db.Close())
		wantSorts(t, openAt(t, path), "later")
	})
}
