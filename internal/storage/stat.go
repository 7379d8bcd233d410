package storage

import (
	"io/fs"
	"strconv"
	"time"
)

func entryOf(info fs.FileInfo) Entry {
	e := Entry{Name: info.Name(), Dir: info.IsDir(), Size: info.Size(), Modified: info.ModTime()}
	if inode, changed, known := inodeOf(info); known {
		e.stamp(inode, changed)
	}
	return e
}

// stamp gives a file on disk its tag. Any program can put a modification time back, but not the time at
// which the inode last changed.
func (e *Entry) stamp(inode uint64, changed int64) {
	tag := strconv.AppendUint(append(make([]byte, 0, 32), '#'), inode, 36)
	e.Tag, e.changed = string(strconv.AppendInt(append(tag, '.'), changed, 36)), changed
}

// unsettled returns for how much longer a write could leave the entry's tag as it is. A disk's clock moves
// in ticks of up to 10 ms, or on some of a second.
func (e Entry) unsettled() time.Duration {
	tick := 10 * time.Millisecond
	if e.changed%int64(time.Second) == 0 {
		tick = time.Second
	}
	// A file server's clock may be a little ahead of ours. One that is far ahead shows nothing.
	if age := time.Since(time.Unix(0, e.changed)); age > -tick && age < tick {
		return tick - age
	}
	return 0
}
