// Package fsync makes what was written to files and folders durable.
package fsync

import (
	"errors"
	"os"
	"runtime"
)

// Folder makes a folder's entries durable. Windows has no such call.
func Folder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path) //nolint:gosec // The stores make the path.
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// File makes all of a file durable, whichever process wrote it.
func File(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0) //nolint:gosec // The stores make the path.
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
