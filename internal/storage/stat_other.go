//go:build !linux && !darwin

package storage

import "io/fs"

func inodeOf(fs.FileInfo) (inode uint64, changed int64, known bool) { return 0, 0, false }

func keepsFolderTimes(string) bool { return false }
