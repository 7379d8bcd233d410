package engine

import (
	"log/slog"

	"github.com/lakeflight/lakeflight/internal/diskcache"
	"github.com/lakeflight/lakeflight/internal/process"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// NewDiskCache returns one for Env.Disk, which must be closed. It comes after Env.Limit.
func NewDiskCache(env *work.Env, dir string, size int64, log *slog.Logger) (*diskcache.Cache, error) {
	return diskcache.New(diskcache.Config{
		Dir: dir, Size: size, Build: process.Build(), Memory: env.Cache, Backlog: env.Backlog, Log: log,
		Spare: func(dir string) int64 { return storage.Spare(dir, env.MinFreeDisk) },
	})
}
