package storage

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func inodeOf(info fs.FileInfo) (inode uint64, changed int64, known bool) {
	stat, known := info.Sys().(*syscall.Stat_t)
	if !known {
		return 0, 0, false
	}
	return stat.Ino, stat.Ctimespec.Nano(), true
}

// keepsFolderTimes reports whether a folder's time changes with its names.
func keepsFolderTimes(location string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(location, &stat) == nil && unix.ByteSliceToString(stat.Fstypename[:]) == "apfs"
}
