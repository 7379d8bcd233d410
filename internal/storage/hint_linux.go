package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// beginRead asks the system to bring a range of a file into its cache, and does not wait.
func beginRead(file *os.File, offset, length int64) {
	_ = unix.Fadvise(int(file.Fd()), offset, length, unix.FADV_WILLNEED)
}

// beginFlush asks the system to write a range of a file to disk, and does not wait. Sync reports a failure.
func beginFlush(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
