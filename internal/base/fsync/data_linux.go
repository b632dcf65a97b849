package fsync

import (
	"errors"
	"os"
	"syscall"
)

// Data makes a file's contents and size durable. Unlike File.Sync, it does not wait for the timestamps.
func Data(file *os.File) error {
	for {
		if err := syscall.Fdatasync(int(file.Fd())); !errors.Is(err, syscall.EINTR) {
			return os.NewSyscallError("fdatasync", err)
		}
	}
}
