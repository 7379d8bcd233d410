package storage

import (
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func inodeOf(info fs.FileInfo) (inode uint64, changed int64, known bool) {
	stat, known := info.Sys().(*syscall.Stat_t)
	if !known {
		return 0, 0, false
	}
	return stat.Ino, stat.Ctim.Nano(), true
}

// statFresh makes NFS ask its server. A plain stat may be answered from what it knew a minute ago.
func statFresh(location string) (Entry, error) {
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, location, unix.AT_STATX_FORCE_SYNC, unix.STATX_BASIC_STATS, &stat); err != nil {
		return Entry{}, err
	}
	e := Entry{
		Name: filepath.Base(location), Dir: stat.Mode&unix.S_IFMT == unix.S_IFDIR, Size: int64(stat.Size),
		Modified: time.Unix(stat.Mtime.Sec, int64(stat.Mtime.Nsec)),
	}
	e.stamp(stat.Ino, stat.Ctime.Sec*int64(time.Second)+int64(stat.Ctime.Nsec))
	return e, nil
}

// keepsFolderTimes reports whether a folder's time changes with its names. A mounted bucket or share makes
// its folders' times up.
func keepsFolderTimes(location string) bool {
	var stat unix.Statfs_t
	if unix.Statfs(location, &stat) != nil {
		return false
	}
	switch uint32(stat.Type) {
	case unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC:
		return false
	}
	return true
}
