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
