package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/perdura/perdura/internal/store/blob/folder"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/table/sqlite"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, data string) (*sqlite.Table, *folder.Store) {
	t.Helper()
	db, err := sqlite.Open(filepath.Join(data, databaseName))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	blobs, err := folder.Open(filepath.Join(data, blobsName))
	must(t, err)
	return db, blobs
}

// Each writer keeps one item that names a blob. Like a run and the sweeper, it stores a blob before
// the item names it, and deletes it as soon as the item does not.
func TestACopyHasEveryBlobThatItRefersTo(t *testing.T) {
	const writers, copies = 4, 10
	data := t.TempDir()
	db, blobs := open(t, data)
	ctx, stop := context.WithCancel(t.Context())
	var started, running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for writer := range writers {
		started.Add(1)
		running.Go(func() {
			begun := sync.OnceFunc(started.Done)
			defer begun()
			item := table.Item{Key: table.Key{Partition: "p", Sort: fmt.Sprint(writer)}}
			for turn := 1; ctx.Err() == nil; turn++ {
				item.Data = fmt.Appendf(nil, "%d/%d/blob", writer, turn)
				write := table.Put(item, item.Version)
				item = write.Item
				err := errors.Join(blobs.Put(ctx, string(item.Data), item.Data), db.Write(ctx, write))
				begun()
				err = errors.Join(err, blobs.DeletePrefix(ctx, fmt.Sprintf("%d/%d/", writer, turn-1)))
				if err != nil && ctx.Err() == nil {
					t.Error(err)
					return
				}
			}
		})
	}
	started.Wait()

	for range copies {
		target := filepath.Join(t.TempDir(), "copy")
		must(t, Make(t.Context(), data, target))
		copiedDB, copiedBlobs := open(t, target)
		page, err := copiedDB.Query(t.Context(), table.Range{Partition: "p"})
		if err != nil || len(page.Items) != writers {
			t.Fatalf("the copy has %d items, want %d: %v", len(page.Items), writers, err)
		}
		for _, item := range page.Items {
			if got, err := copiedBlobs.Get(t.Context(), string(item.Data)); err != nil || string(got) != string(item.Data) {
				t.Errorf("the blob %s was copied as %q: %v", item.Data, got, err)
			}
		}
	}
}

func TestACopyIsPrivateAndHasTheOtherFiles(t *testing.T) {
	data, elsewhere, target := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "50% of #1?")
	open(t, data)
	must(t, os.Symlink(elsewhere, filepath.Join(data, "ingest")))
	for _, name := range []string{"master.key", lockName, "ingest/vectors", "blobs/.scratch/half"} {
		must(t, os.WriteFile(filepath.Join(data, name), []byte(name), 0o644))
	}

	must(t, Make(t.Context(), data, target))

	var names []string
	must(t, fs.WalkDir(os.DirFS(target), ".", func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		info, err := entry.Info()
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
		names = append(names, name)
		return nil
	}))
	if got, want := strings.Join(names, " "), ". blobs ingest ingest/vectors master.key perdura.db"; got != want {
		t.Errorf("the copy holds %s, want %s", got, want)
	}
}

func TestARefusalOrAFailureLeavesNothing(t *testing.T) {
	data, damaged, outside, links := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	open(t, data)
	must(t, os.Mkdir(filepath.Join(damaged, blobsName), 0o700))
	must(t, os.WriteFile(filepath.Join(damaged, databaseName), []byte("these are not pages"), 0o600))
	must(t, os.Symlink(filepath.Join(data, blobsName), filepath.Join(links, "link")))
	fresh := filepath.Join(outside, "copy")

	for _, c := range []struct{ data, target, want string }{
		{outside, fresh, "is no data folder"},
		{data, outside, "overwrites nothing"},
		{data, filepath.Join(data, "new", "copy"), "inside the data folder"},
		{data, filepath.Join(links, "link", "copy"), "inside the data folder"},
		{damaged, fresh, "not a database"},
	} {
		if err := Make(t.Context(), c.data, c.target); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("copying %s to %s gave %v, want %q", c.data, c.target, err, c.want)
		}
	}
	if left, err := os.ReadDir(outside); err != nil || len(left) > 0 {
		t.Errorf("these were left: %v, %v", left, err)
	}
}

func TestACopyThatLacksWritesIsMadeAndSaysSo(t *testing.T) {
	data, target := t.TempDir(), filepath.Join(t.TempDir(), "copy")
	db, _ := open(t, data)
	must(t, db.Write(t.Context(), table.Put(table.Item{Key: table.Key{Partition: "p", Sort: "s"}}, table.Absent)))
	must(t, os.Truncate(filepath.Join(data, databaseName+"-log0"), 0))

	if err := Make(t.Context(), data, target); err == nil || !strings.Contains(err.Error(), "was made, but the copy lacks the latest writes") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(filepath.Join(target, databaseName)); err != nil {
		t.Error(err)
	}
}
