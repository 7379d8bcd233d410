package hudi

import (
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/avro"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/logmerge"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// blockOpener is the plan.Opener of a data block in a log, with what planning knows of the block.
type blockOpener struct {
	plan.Opener
	// schema is the writer's, in Avro's JSON.
	schema  string
	partial bool
}

// inLog reports whether a part is a log block, and not a base file.
func inLog(part *plan.Part) bool {
	_, ok := part.File.(blockOpener)
	return ok
}

// blocks returns a slice's base file, and then its log blocks in the order in which they apply.
func (s *state) blocks(ctx context.Context, v view, slice fileSlice, zone plan.Zone) ([]logmerge.Block, error) {
	planned := make([]logmerge.Block, 0, 1+len(slice.logs))
	if base := slice.base; base != nil {
		planned = append(planned, logmerge.Block{Part: plan.Part{Range: base.whole(), File: base.opener(zone)}})
	}
	logs, err := table.LoadAll(ctx, s.store, 1, slice.logs, func(ctx context.Context, file *dataFile) (*logFile, error) {
		log, err := readDataLog(ctx, s.env, s.store, file.listed())
		if err != nil {
			return nil, err
		}
		return log, s.checkTorn(v, file, log)
	})
	if err != nil {
		return nil, err
	}
	var blocks []*block
	for _, log := range logs {
		for i := range log.blocks {
			blocks = append(blocks, &log.blocks[i])
		}
	}
	sees := v.sees
	if s.config.completionTimes() { // the file's name has already decided
		sees = func(time string) bool { return time <= v.upTo }
	}
	target := slice.base
	if s.config.sortedRuns() { // these merge by key, whatever positions they have
		target = nil
	}
	for _, b := range effectiveBlocks(blocks, sees) {
		if err := s.checkGap(v, b.content.Path, b.instant); err != nil {
			return nil, err
		}
		out, err := s.planBlock(b, target)
		if err == nil && out.DeleteEncoding == deleteFile {
			err = s.checkDeleteFile(ctx, b)
		}
		if err != nil {
			return nil, fault.At(s.store.Location(b.content.Path), b.content.Offset, err)
		}
		if out.Records > 0 {
			planned = append(planned, out)
		}
	}
	return planned, nil
}

// checkTorn refuses a log in which a committed write lost a block, which Java would skip in silence. The torn blocks of
// failed writes are skipped.
func (s *state) checkTorn(v view, file *dataFile, log *logFile) error {
	for time, size := range file.written {
		if !v.sees(time) || log.tornAt < 0 || log.tornAt >= size {
			continue
		}
		if s.config.completionTimes() || !slices.ContainsFunc(log.blocks, func(b block) bool { return b.instant == time }) {
			return fault.New(fault.Corrupt, "%s is damaged at offset %d, in a block of commit %s", s.store.Location(file.path), log.tornAt, time)
		}
		// A torn block may be that of a retried task, but one that was written whole and is now damaged is a loss.
		if len(log.damaged) > 0 && log.damaged[0] < size {
			return fault.New(fault.Corrupt, "%s is damaged at offset %d, within what commit %s left", s.store.Location(file.path), log.damaged[0], time)
		}
	}
	return nil
}

// effectiveBlocks applies rollbacks and log compactions, and orders the blocks that remain by the
// first appearance of their instant.
func effectiveBlocks(blocks []*block, sees func(time string) bool) []*block {
	var order []string
	byInstant := map[string][]*block{}
	for _, b := range blocks {
		switch {
		case b.kind == commandBlock: // undoes only what came before it, since an instant can be used again
			delete(byInstant, b.target)
			order = slices.DeleteFunc(order, func(time string) bool { return time == b.target })
		case b.kind != changeBlock && sees(b.instant):
			if byInstant[b.instant] == nil {
				order = append(order, b.instant)
			}
			byInstant[b.instant] = append(byInstant[b.instant], b)
		}
	}
	// Going backwards, a compacted instant stands in the place of the last one that it replaces.
	replacedBy := map[string]string{}
	placed := map[string]bool{}
	var effective []*block
	for _, time := range slices.Backward(order) {
		final := time
		if later, replaced := replacedBy[time]; replaced {
			final = later
		}
		if compacted := byInstant[time][0].compacted; compacted != nil {
			for _, earlier := range compacted {
				replacedBy[earlier] = final
			}
			if slices.ContainsFunc(compacted, func(earlier string) bool { return earlier != time && byInstant[earlier] != nil }) {
				continue
			}
		}
		if !placed[final] {
			placed[final] = true
			for _, b := range slices.Backward(byInstant[final]) {
				effective = append(effective, b)
			}
		}
	}
	slices.Reverse(effective)
	return effective
}

func (s *state) planBlock(b *block, base *dataFile) (logmerge.Block, error) {
	out := logmerge.Block{Part: plan.Part{Range: b.content, FirstPosition: b.firstPosition, Records: b.records}, Change: true, Partial: b.partial}
	data := blockOpener{parquet.AsStored, b.schema.Value(), b.partial}
	switch {
	case b.kind == hfileBlock:
		data.Opener = avro.BlockOpener{Schema: data.schema, InHFile: true}
	case b.kind == deleteBlock && b.native:
		out.DeleteEncoding = deleteFile
	case b.kind == deleteBlock && (b.contentVersion < kryoKeys || b.contentVersion > avroDeletes):
		return out, fault.New(fault.Unsupported, "delete blocks of version %d are not supported", b.contentVersion)
	case b.kind == avroBlock && (b.contentVersion < 1 || b.contentVersion > 3):
		return out, fault.New(fault.Unsupported, "Avro blocks of version %d are not supported", b.contentVersion)
	case b.kind == deleteBlock:
		out.DeleteEncoding = b.contentVersion
	case b.kind == avroBlock:
		data.Opener = avro.BlockOpener{Schema: data.schema}
	}
	if !out.Deletes() {
		out.File = data
	}
	// Positions that were worked out against another base file, as during a compaction, mean nothing.
	if store, stored := s.store, b.positions; base != nil && b.positionsBase == base.time && stored.Length > 0 {
		parse := decodePositions
		if b.native {
			parse = decodeNativePositions
		}
		out.Targets = func(ctx context.Context) ([]uint32, error) {
			return table.ParseRange(ctx, store, stored, storage.Data, func(text []byte) ([]uint32, error) { return parse(text, out.Records) })
		}
	}
	return out, nil
}
