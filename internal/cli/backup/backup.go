// Package backup copies the data folder of an embedded server, which may be running.
//
// The copy is what a crash at one moment would have left. The database is read in one transaction.
// A blob is stored before anything refers to it, and deletions wait from before that transaction
// until the blobs are copied, so the copy has every blob that its database refers to.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/perdura/perdura/internal/store/blob/folder"
	"github.com/perdura/perdura/internal/store/table/sqlite"
)

// The names in a data folder that are not simply copied.
const (
	databaseName = "perdura.db"
	blobsName    = "blobs"
	lockName     = "perdura.lock"
)

// Refusal is the error for folders that cannot be used as they were named.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Make copies the data folder to target, which must not exist, and appears only once it is whole and durable.
// The copy is a data folder. With an error that is a *sqlite.IncompleteError it is made too, as of an earlier moment.
func Make(ctx context.Context, data, target string) error {
	data, dataErr := filepath.Abs(data)
	target, targetErr := filepath.Abs(target)
	if err := errors.Join(dataErr, targetErr); err != nil {
		return err
	}
	if err := check(data, target); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	partial, err := os.MkdirTemp(filepath.Dir(target), filepath.Base(target)+".partial-")
	if err != nil {
		return err
	}
	lacking, err := copyData(ctx, data, partial)
	if err == nil {
		err = folder.Rename(partial, target)
	}
	if err == nil && lacking != nil {
		err = fmt.Errorf("%s was made, but %w; steps that were recorded in those writes run again if you serve it", target, lacking)
	}
	return errors.Join(err, os.RemoveAll(partial))
}

func check(data, target string) error {
	if _, err := os.Stat(filepath.Join(data, databaseName)); errors.Is(err, fs.ErrNotExist) {
		return Refusal(fmt.Sprintf("%s is no data folder, as it has no %s; name one with --data", data, databaseName))
	}
	if _, err := os.Lstat(target); err == nil {
		return Refusal(target + " exists, and a backup overwrites nothing; name a new folder")
	}
	source, err := os.Stat(data)
	if err != nil {
		return err
	}
	if isWithin(target, source) {
		return Refusal(target + " is inside the data folder; name a folder outside it")
	}
	return nil
}

// isWithin reports whether an absolute path, which need not exist, leads into a folder.
func isWithin(path string, dir fs.FileInfo) bool {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if info, err := os.Stat(path); err == nil && os.SameFile(info, dir) {
		return true
	}
	parent := filepath.Dir(path)
	return parent != path && isWithin(parent, dir)
}

func copyData(ctx context.Context, data, target string) (lacking *sqlite.IncompleteError, err error) {
	release, err := folder.HoldDeletions(ctx, filepath.Join(data, blobsName))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, release()) }()

	err = sqlite.Copy(filepath.Join(data, databaseName), filepath.Join(target, databaseName))
	if err != nil && !errors.As(err, &lacking) {
		return nil, err
	}
	return lacking, folder.Copy(ctx, data, target, append(sqlite.FileNames(databaseName), lockName)...)
}
