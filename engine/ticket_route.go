package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// Route returns what a load balancer should hash on for one of the read's tickets. A small table is read where
// it is looked up. In a large one, a ticket goes by the split whose largest file has the least hash. A new log or
// delete file leaves that as it is, and so does most of the drift in a ticket's range as the table grows.
func (r *Read) Route(t Ticket) string { return t.route(wire.Route(r.table.Name), r.reader.Snapshot()) }

func (t Ticket) route(table string, snapshot *plan.Snapshot) string {
	if isSmall(snapshot) {
		return table
	}
	least := uint64(math.MaxUint64)
	for _, split := range snapshot.Splits[t.First:t.End] {
		largest := slices.MaxFunc(snapshot.Parts[split.First:split.End], func(a, b plan.Part) int { return cmp.Compare(a.Length, b.Length) })
		hash := sha256.Sum256([]byte(largest.Path))
		least = min(least, binary.BigEndian.Uint64(hash[:]))
	}
	return fmt.Sprintf("%s/%x.%d", table, least, t.Share)
}

// isSmall reports whether one endpoint holds all of a snapshot.
func isSmall(snapshot *plan.Snapshot) bool {
	var total int64
	for i := 0; i < len(snapshot.Splits) && total <= endpointBytes; i++ {
		total += snapshot.Splits[i].Bytes
	}
	return total <= endpointBytes
}
