package reader

import (
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Workers returns how many goroutines should decode items of so many stored bytes in all. On an object
// store there are more than cores, so that some decode while others wait: the smaller the items, the more.
func (r *Reader) Workers(items int, bytes int64) int {
	workers := r.env.Workers
	if !r.reading.Remote() || items == 0 {
		return workers
	}
	const bytesInFlight, leastHeld, mostHeld = 128 << 20, 16 << 20, 96 << 20
	usual := bytes/int64(items) + 1
	extra := min(max(bytesInFlight/usual, int64(workers)), int64(storage.Parallel(r.snapshot.Store, workers)))
	return workers + int(min(extra, r.env.Budget.Size()/min(leastHeld+4*usual, mostHeld)))
}

// SplitWorkers is Workers for some splits.
func (r *Reader) SplitWorkers(splits []int) int { return r.Workers(len(splits), r.bytesOf(splits)) }

func (r *Reader) bytesOf(splits []int) (bytes int64) {
	for _, split := range splits {
		bytes += r.snapshot.Splits[split].Bytes
	}
	return bytes
}

// Divide cuts items into tasks, as work.Env.Divide does. On an object store it cuts only much larger ones,
// because a task that starts inside a row group has to fetch the start of that group too.
func (r *Reader) Divide(items []int, share work.Share, size func(item int) int64) []work.Task {
	if !r.reading.Remote() {
		return r.env.Divide(items, share, size)
	}
	const coarser = 64
	return r.env.Divide(items, share, func(item int) int64 { return size(item) / coarser })
}
