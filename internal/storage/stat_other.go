//go:build !linux && !darwin

package storage

import (
	"io/fs"
	"os"
)

func inodeOf(fs.FileInfo) (inode uint64, changed int64, known bool) { return 0, 0, false }

func statFresh(location string) (Entry, error) {
	info, err := os.Stat(location)
	if err != nil {
		return Entry{}, err
	}
	return entryOf(info), nil
}

func keepsFolderTimes(string) bool { return false }
