package server

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/internal/diskcache"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/work"
)

const defaultCacheDisk = 10 << 30

// openDiskCache returns nil if there is to be none. A folder that the operator did not choose need not be usable,
// and a full disk is no reason to stop.
func openDiskCache(config Config, env *work.Env) (*diskcache.Cache, error) {
	if config.CacheDisk < 0 {
		return nil, nil
	}
	log, dir := cmp.Or(config.Logger, slog.Default()), config.CacheDir
	var disk *diskcache.Cache
	var err error
	if dir == "" {
		dir, err = os.UserCacheDir()
		dir = filepath.Join(dir, "lakeflight")
	}
	if err == nil {
		disk, err = engine.NewDiskCache(env, dir, cmp.Or(config.CacheDisk, defaultCacheDisk), log)
	}
	if err != nil && (config.CacheDir == "" || errors.Is(err, syscall.ENOSPC)) {
		log.Warn("there is no disk cache; give a --cache-dir that can be written, or --cache-disk 0", "error", err)
		return nil, nil
	} else if err != nil {
		return nil, fault.New(fault.Invalid, "--cache-dir cannot be used: %w", err)
	}
	return disk, nil
}
