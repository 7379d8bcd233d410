package storage

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// notifier is an inotify instance with a watch on each of some files. The kernel queues an event before the write
// that caused it returns, so an empty queue shows that none has finished. A watch on the folder would cost less, but
// would miss a write through a hard link in another.
type notifier struct {
	handle  inotifyHandle
	cleanup runtime.Cleanup
}

type inotifyHandle struct {
	descriptor int
	watches    int64
}

// watchesInUse counts those of all notifiers.
var watchesInUse atomic.Int64

// watchQuota leaves half of the user's watches to other programs.
func watchQuota() int64 {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return limit / 2
}

// startNotifier returns nil unless it can watch all the files.
func startNotifier(folders []*diskFolder) *notifier {
	inodes, quota := map[string]struct{}{}, watchQuota()
	for _, f := range folders {
		if !notifiesOfEveryWrite(f.store.Location(f.dir)) {
			return nil
		}
		for _, e := range f.files {
			if inodes[e.Tag] = struct{}{}; int64(len(inodes)) > quota {
				return nil
			}
		}
	}
	descriptor, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	n := &notifier{handle: inotifyHandle{descriptor, int64(len(inodes))}}
	n.cleanup = runtime.AddCleanup(n, inotifyHandle.close, n.handle)
	if watchesInUse.Add(n.handle.watches) > quota || n.watch(folders) != nil {
		n.close()
		return nil
	}
	return n
}

func (n *notifier) watch(folders []*diskFolder) error {
	// A write through a memory map shows only when the file is closed.
	const events = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_MOVE_SELF | unix.IN_DELETE_SELF
	for _, f := range folders {
		dir := f.store.Location(f.dir) + "/"
		for _, e := range f.files {
			if _, err := unix.InotifyAddWatch(n.handle.descriptor, dir+e.Name, events|unix.IN_DONT_FOLLOW); err != nil {
				return err
			}
		}
	}
	return nil
}

// quiet reports whether no file has been touched since it was watched.
func (n *notifier) quiet() bool {
	defer runtime.KeepAlive(n)
	queued, err := unix.IoctlGetInt(n.handle.descriptor, unix.TIOCINQ)
	return err == nil && queued == 0
}

func (n *notifier) close() {
	n.cleanup.Stop()
	n.handle.close()
	runtime.KeepAlive(n)
}

func (h inotifyHandle) close() {
	_ = unix.Close(h.descriptor)
	watchesInUse.Add(-h.watches)
}

// notifiesOfEveryWrite reports whether a folder is on a file system that only this kernel writes to.
func notifiesOfEveryWrite(location string) bool {
	const zfsMagic = 0x2fc12fc1
	var stat unix.Statfs_t
	if unix.Statfs(location, &stat) != nil {
		return false
	}
	switch uint32(stat.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
		return true
	}
	return false
}
