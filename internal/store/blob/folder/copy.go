package folder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/perdura/perdura/internal/base/fsync"
)

const (
	lockRetryDelay = 10 * time.Millisecond
	// parallelCopies lets the disk overlap syncs.
	parallelCopies = 16
)

// deletionLock is a lock on a store's folder itself. Deletions share it, in whichever process.
func deletionLock(dir string) *flock.Flock {
	return flock.New(dir, flock.SetFlag(os.O_RDONLY))
}

// HoldDeletions makes every deletion from the store in dir wait, until release is called or this process ends.
func HoldDeletions(ctx context.Context, dir string) (release func() error, err error) {
	lock := deletionLock(dir)
	if _, err := lock.TryLockContext(ctx, lockRetryDelay); err != nil {
		return nil, fmt.Errorf("lock blob folder %s: %w", dir, err)
	}
	return lock.Unlock, nil
}

// Copy durably copies what dir holds into the folder target, but for the given names at its top and the
// unfinished objects of any store within it. It follows links, and passes over what is deleted meanwhile.
func Copy(ctx context.Context, dir, target string, except ...string) error {
	c := copier{}
	c.files, ctx = errgroup.WithContext(ctx)
	c.files.SetLimit(parallelCopies)
	walkErr := c.copyFolder(ctx, dir, target, except)
	// A failed file ends the walk, so its error is the cause.
	if err := c.files.Wait(); err != nil {
		return err
	}
	if walkErr != nil {
		return walkErr
	}
	for _, made := range c.folders {
		if err := fsync.Folder(made); err != nil {
			return err
		}
	}
	return nil
}

type copier struct {
	files   *errgroup.Group
	folders []string
}

func (c *copier) copyFolder(ctx context.Context, dir, target string, except []string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return unlessAbsent(err)
	}
	if err := os.MkdirAll(target, folderMode); err != nil {
		return err
	}
	c.folders = append(c.folders, target)

	for _, entry := range entries {
		if entry.Name() == scratchName || slices.Contains(except, entry.Name()) {
			continue
		}
		from, to := filepath.Join(dir, entry.Name()), filepath.Join(target, entry.Name())
		info, err := os.Stat(from)
		switch {
		case err != nil:
			err = unlessAbsent(err)
		case info.IsDir():
			err = c.copyFolder(ctx, from, to, nil)
		case info.Mode().IsRegular():
			c.files.Go(func() error { return copyFile(from, to) })
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	file, err := os.Open(from) //nolint:gosec // The operator chooses the folder.
	if err != nil {
		return unlessAbsent(err)
	}
	defer file.Close()
	return writeSyncedFile(to, file)
}

func unlessAbsent(err error) error {
	if isAbsent(err) {
		return nil
	}
	return err
}

// Rename durably gives a folder another name, and fails if that is taken.
func Rename(dir, target string) error {
	if err := os.Rename(dir, target); err != nil {
		return err
	}
	return fsync.Folder(filepath.Dir(target))
}
