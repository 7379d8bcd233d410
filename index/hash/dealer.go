package hash

import (
	"encoding/binary"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// handBytes of records are dealt together, so that the cache misses at their buckets overlap.
const handBytes = 2 << 10

// dealer is one goroutine's way into a sorter.
type dealer struct {
	sorter *sorter
	hand   []byte
	held   []heldRecord
	open   [][]byte // the last chunk of each bucket
	spill  storage.Scratch
}

type heldRecord struct{ bucket, length int }

func (d *dealer) add(key []byte, row uint64) error {
	at := len(d.hand)
	hand := memory.Resize(d.hand, at+binary.MaxVarintLen64+len(key)+8)
	keyAt := at + binary.PutUvarint(hand[at:], uint64(len(key)))
	if !column.CopyShort(hand, keyAt, key, 0, len(key)) {
		copy(hand[keyAt:], key)
	}
	le.PutUint64(hand[keyAt+len(key):], row)
	d.hand = hand[:keyAt+len(key)+d.sorter.rowBytes]
	d.held = append(d.held, heldRecord{bucket: int(keyset.Hash(key) >> d.sorter.shift), length: len(d.hand) - at})
	if len(d.hand) < handBytes {
		return nil
	}
	return d.deal()
}

func (d *dealer) deal() error {
	var sum uint64
	for _, record := range d.held {
		if data := d.open[record.bucket]; data != nil {
			sum += uint64(data[:cap(data)][len(data)+memory.Slack-1])
		}
	}
	memory.Touched(sum)
	from := 0
	for _, record := range d.held {
		data := d.open[record.bucket]
		if cap(data)-len(data) < record.length+memory.Slack {
			if err := d.store(record.bucket); err != nil {
				return err
			}
			data = memory.Resize([]byte(nil), max(record.length, d.sorter.chunkBytes))[:0]
		}
		at := len(data)
		data = data[:at+record.length]
		if !column.CopyShort(data, at, d.hand, from, record.length) {
			copy(data[at:], d.hand[from:])
		}
		d.open[record.bucket], from = data, from+record.length
	}
	d.hand, d.held = d.hand[:0], d.held[:0]
	return nil
}

func (d *dealer) store(bucket int) error {
	data := d.open[bucket]
	if d.open[bucket] = nil; len(data) == 0 {
		return nil
	}
	return d.sorter.store(bucket, data, &d.spill)
}

func (d *dealer) flush() error {
	err := d.deal()
	for bucket := 0; err == nil && bucket < len(d.open); bucket++ {
		err = d.store(bucket)
	}
	return err
}
