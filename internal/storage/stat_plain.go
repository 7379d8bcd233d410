//go:build !linux

package storage

import "os"

func statFresh(location string) (Entry, error) {
	info, err := os.Stat(location)
	if err != nil {
		return Entry{}, err
	}
	return entryOf(info), nil
}
