package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/cmd/lakeflight/internal/measure"
	"github.com/lakeflight/lakeflight/cmd/lakeflight/internal/render"
	"github.com/lakeflight/lakeflight/internal/wire"
)

type benchReport struct {
	Table   string        `json:"table"`
	Format  string        `json:"format"`
	Version string        `json:"version"`
	Rows    int64         `json:"rows"`
	On      []string      `json:"on,omitempty"`
	Results []benchResult `json:"results"`
}

type benchResult struct {
	Work          string  `json:"work"`
	State         string  `json:"state"`
	Keys          int64   `json:"keys"`
	KeysPerSecond float64 `json:"keys_per_second"`
	RowsPerSecond float64 `json:"rows_per_second"`
	measure.Figures
}

func (r *benchReport) add(work string, keys int64, state string, f measure.Figures) {
	r.Results = append(r.Results, benchResult{work, state, keys, float64(keys) * f.CallsPerSecond, f.Rows * f.CallsPerSecond, f})
}

func (r *benchReport) print(format string) error {
	if format == "json" {
		return printJSON(r)
	}
	title := fmt.Sprintf("%s: %s, version %s, %s rows", r.Table, r.Format, r.Version, humanize.Comma(r.Rows))
	if len(r.On) > 0 {
		title += ", keys of " + strings.Join(r.On, ",")
	}
	text := render.Escape(title) + "\n\nwork\tstate\tcalls\tp50\tp95\tp99\tkeys/s\trows/s\tcpu/call\tfiles/call\tread/call\tpeak rss\taccess\n"
	for _, result := range r.Results {
		text += strings.Join(result.cells(), "\t") + "\n"
	}
	return printAligned(text)
}

func (r benchResult) cells() []string {
	keys, files, read := "-", "-", "-"
	if r.Keys > 0 {
		keys = rate(r.KeysPerSecond)
	}
	if r.Work != "index" { // a build reports no stats
		files, read = humanize.FtoaWithDigits(r.DataFilesRead, 2), humanize.IBytes(uint64(r.BytesRead+r.IndexBytesRead+r.MetadataBytesRead))
	}
	return []string{
		workTitle(r.Work, r.Keys), r.State, humanize.Comma(int64(r.Calls)), latency(r.P50), latency(r.P95), latency(r.P99),
		keys, rate(r.RowsPerSecond), latency(r.CPU), files, read, humanize.IBytes(uint64(r.PeakRSSBytes)), accessPaths(r.Access),
	}
}

func workTitle(work string, keys int64) string {
	if keys == 0 {
		return work
	}
	return work + " " + english.Plural(int(keys), "key", "")
}

func latency(seconds float64) string {
	if seconds >= 0.9995 {
		return fmt.Sprintf("%.2f s", seconds)
	}
	return fmt.Sprintf("%.3g ms", seconds*1000)
}

func rate(perSecond float64) string {
	if perSecond < 100 {
		return humanize.FtoaWithDigits(perSecond, 2)
	}
	return humanize.Comma(int64(perSecond))
}

func accessPaths(access client.Access) string {
	var used []string
	for i, splits := range []int{access.Index, access.NativeIndex, access.Scan} {
		if splits > 0 {
			used = append(used, []string{wire.AccessIndex, wire.AccessNativeIndex, wire.AccessScan}[i])
		}
	}
	return cmp.Or(strings.Join(used, ","), "-")
}
