package fsync

import (
	"os"
	"syscall"
)

// Data makes a file's contents and size durable. Unlike File.Sync, it does not wait for the timestamps.
func Data(file *os.File) error {
	return os.NewSyscallError("fdatasync", syscall.Fdatasync(int(file.Fd())))
}
