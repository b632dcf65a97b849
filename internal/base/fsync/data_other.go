//go:build !linux

package fsync

import "os"

// Data makes a file's contents and size durable.
func Data(file *os.File) error {
	return file.Sync()
}
