package hudi

import (
	"context"
	"slices"
)

// From table version 8, Java puts a log in the file slice that was the newest when its write completed. If a compaction
// was planned while the write ran, it "overtakes" the write: the log belongs to the compaction's slice, and time travel
// to before the plan lacks the write in the compacted file groups.

// compactionPlan is what we use of a requested compaction.
type compactionPlan struct {
	Operations []struct {
		Partition string `json:"partitionPath" avro:"partitionPath"`
		FileID    string `json:"fileId" avro:"fileId"`
	} `json:"operations" avro:"operations"`
}

// laterCompactions returns, by group, the first pending compaction after a version that can have overtaken one of its writes.
func (s *state) laterCompactions(ctx context.Context, v view) (map[groupID]string, error) {
	first := map[groupID]string{}
	for _, time := range slices.Backward(v.times) {
		in := v.writes[time]
		if time <= v.name || time > v.lastCompletion || in.action != "compaction" || in.plan == "" {
			continue
		}
		var plan compactionPlan
		if err := s.readInstant(ctx, in.plan, &plan); err != nil {
			return nil, err
		}
		for _, operation := range plan.Operations {
			first[groupID{operation.Partition, operation.FileID}] = time
		}
	}
	return first, nil
}

// nextSlice returns when a group's first slice after a version starts, or "". The files are in order.
func nextSlice(v view, files []*dataFile, planned string) string {
	for _, file := range files {
		in := v.writes[file.time]
		if failed := in != nil && in.file == "" && !in.service; !file.isLog && !failed && file.time > v.name && (planned == "" || file.time < planned) {
			return file.time
		}
	}
	return planned
}

// completedAfter reports whether a log's write completed once a slice had been started.
func completedAfter(ctx context.Context, v view, archive *history, log *dataFile, slice string) (bool, error) {
	var completed string
	var err error
	if in := v.writes[log.time]; in != nil {
		completed = in.completed
	} else {
		completed, err = archive.completion(ctx, log.time)
	}
	return len(completed) == len(slice) && completed >= slice, err
}
