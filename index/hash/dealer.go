package hash

import (
	"encoding/binary"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// handBytes of records are dealt together, so that the cache misses at their buckets overlap.
const handBytes = 2 << 10

// dealer is one goroutine's way into a sorter.
type dealer struct {
	sorter *sorter
	hand   []byte
	held   []heldRecord
	open   []openChunk // the last of each bucket
}

type heldRecord struct {
	hash   uint64
	length int
}

type openChunk struct {
	data []byte
	hashRange
}

func newDealer(s *sorter) *dealer {
	d := &dealer{sorter: s, open: make([]openChunk, len(s.buckets))}
	for i := range d.open {
		d.open[i].hashRange = noHashes
	}
	return d
}

func (d *dealer) add(key []byte, row uint64, value []byte) error {
	at := len(d.hand)
	hand := memory.Resize(d.hand, at+2*binary.MaxVarintLen64+len(key)+8+len(value))
	keyAt := at + binary.PutUvarint(hand[at:], uint64(len(key)))
	if !column.CopyShort(hand, keyAt, key, 0, len(key)) {
		copy(hand[keyAt:], key)
	}
	le.PutUint64(hand[keyAt+len(key):], row)
	if d.hand = hand[:keyAt+len(key)+d.sorter.rowBytes]; d.sorter.valued {
		d.hand = append(binary.AppendUvarint(d.hand, uint64(len(value))), value...)
	}
	d.held = append(d.held, heldRecord{keyset.Hash(key), len(d.hand) - at})
	if len(d.hand) < handBytes {
		return nil
	}
	return d.deal()
}

func (d *dealer) bucket(hash uint64) int { return int((hash - d.sorter.low) >> uint(d.sorter.shift)) }

func (d *dealer) deal() error {
	var sum uint64
	for _, record := range d.held {
		if data := d.open[d.bucket(record.hash)].data; data != nil {
			sum += uint64(data[:cap(data)][len(data)+memory.Slack-1])
		}
	}
	memory.Touched(sum)
	from := 0
	for _, record := range d.held {
		if err := d.put(record.hash, d.hand, from, record.length); err != nil {
			return err
		}
		from += record.length
	}
	d.hand, d.held = d.hand[:0], d.held[:0]
	return nil
}

// put copies a record to its bucket.
func (d *dealer) put(hash uint64, records []byte, from, length int) error {
	bucket := d.bucket(hash)
	c := &d.open[bucket]
	if cap(c.data)-len(c.data) < length+memory.Slack {
		if length > d.sorter.chunkBytes { // every bucket could come to hold one so large
			return d.sorter.store(bucket, memory.Append(nil, records[from:from+length]...), hashRange{hash, hash})
		}
		if err := d.store(bucket); err != nil {
			return err
		}
		c.data = memory.Resize([]byte(nil), d.sorter.chunkBytes)[:0]
	}
	at := len(c.data)
	data := c.data[:at+length]
	if !column.CopyShort(data, at, records, from, length) {
		copy(data[at:], records[from:])
	}
	c.data = c.data[:at+length]
	c.widen(hashRange{hash, hash})
	return nil
}

func (d *dealer) store(bucket int) error {
	c := &d.open[bucket]
	data := c.data
	if c.data = nil; len(data) == 0 {
		return nil
	}
	return d.sorter.store(bucket, data, c.hashRange)
}

func (d *dealer) flush() error {
	err := d.deal()
	for bucket := 0; err == nil && bucket < len(d.open); bucket++ {
		err = d.store(bucket)
	}
	return err
}
