//go:build !linux

package storage

import "os"

func beginRead(*os.File, int64, int64) {}

func beginFlush(*os.File, int64, int64) {}
