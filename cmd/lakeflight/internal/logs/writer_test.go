package logs

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
)

func TestLinesArriveWholeAndInOrder(t *testing.T) {
	var out bytes.Buffer
	w := NewWriter(&out, func(lines int) { t.Errorf("dropped %d lines", lines) })
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			for i := range 2000 {
				if fmt.Fprintln(w, writer, i); i%500 == 0 {
					w.flush()
				}
			}
		})
	}
	writers.Wait()
	w.Close()
	var next [4]int
	for line := range strings.Lines(out.String()) {
		writer := line[0] - '0'
		if line != fmt.Sprintln(writer, next[writer]) {
			t.Fatalf("got %q after %v", line, next)
		}
		next[writer]++
	}
	if next != [4]int{2000, 2000, 2000, 2000} {
		t.Errorf("got %v lines", next)
	}
}

func TestStalledReaderCostsLinesAndBlocksNobody(t *testing.T) {
	const lineBytes, lines = 1 << 10, 3 * maxWaiting >> 10
	reader, pipe := io.Pipe()
	dropped := 0
	w := NewWriter(pipe, func(n int) { dropped += n })
	for range lines {
		_, _ = w.Write(make([]byte, lineBytes))
	}
	go func() {
		w.flush()
		pipe.Close()
	}()
	read, _ := io.Copy(io.Discard, reader)
	if dropped == 0 || int(read)/lineBytes+dropped != lines {
		t.Errorf("of %d lines, %d were read and %d dropped", lines, read/lineBytes, dropped)
	}
}
