//go:build race

package memory

// poisonByte makes negative offsets, huge row numbers and text that is not UTF-8.
const poisonByte = 0xdb

// poison makes a use after Free give wrong values at once, and not only once the pool hands the buffer out
// again. The write also lets the race detector see another goroutine that still reads the buffer.
func poison(buffer []byte) { Fill(buffer, poisonByte) }
