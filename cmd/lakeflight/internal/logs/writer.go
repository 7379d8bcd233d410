// Package logs keeps the cost and the stalls of writing a log away from calls.
package logs

import (
	"io"
	"sync"
	"time"
)

const (
	// gather is how long lines wait for others, so that many share one system call.
	gather = 50 * time.Millisecond
	// maxWaiting bounds the bytes that wait for a slow reader.
	maxWaiting = 8 << 20
	closeWait  = 2 * time.Second
)

// Writer passes lines on in the background. It never blocks: if the reader stalls, lines are dropped and counted.
type Writer struct {
	out io.Writer
	// onDrop is told how many lines were lost, once there is room to say so.
	onDrop func(lines int)

	mu        sync.Mutex
	waiting   []byte
	dropped   int
	scheduled bool

	// flushing is held while out is written to, and guards spare.
	flushing sync.Mutex
	spare    []byte
}

// NewWriter returns a writer that must be closed.
func NewWriter(out io.Writer, onDrop func(lines int)) *Writer {
	return &Writer{out: out, onDrop: onDrop}
}

// Write takes one whole line.
func (w *Writer) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.waiting)+len(line) > maxWaiting {
		w.dropped++
	} else {
		w.waiting = append(w.waiting, line...)
	}
	if !w.scheduled {
		w.scheduled = true
		time.AfterFunc(gather, w.flush)
	}
	return len(line), nil
}

func (w *Writer) flush() {
	w.flushing.Lock()
	defer w.flushing.Unlock()
	w.mu.Lock()
	lines, dropped := w.waiting, w.dropped
	w.waiting, w.dropped, w.scheduled = w.spare[:0], 0, false
	w.mu.Unlock()
	if dropped > 0 {
		w.onDrop(dropped)
	}
	if w.spare = lines; len(lines) > 0 {
		_, _ = w.out.Write(lines) // there is nowhere to report it
	}
}

// Close writes what is waiting, unless the reader has stalled.
func (w *Writer) Close() {
	flushed := make(chan struct{})
	go func() {
		w.flush()
		w.flush() // the first may have logged a count of dropped lines
		close(flushed)
	}()
	select {
	case <-flushed:
	case <-time.After(closeWait):
	}
}
