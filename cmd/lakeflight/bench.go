package main

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/cmd/lakeflight/internal/measure"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/wire"
)

const (
	maxBenchKeys    = 1_000_000
	maxBenchClients = 1024
	// The sample has at least this many keys, so that small lookups do not all hit the same few pages.
	minSampleKeys = 200_000
)

var defaultBatches = map[string][]int64{"locate": {1, 1000, 100_000}, "fetch": {1, 1000}}

type benchCommand struct {
	connect connectFlags
	output  outputFlags
	request client.Request
	load    measure.Load
	only    []string
	batches []int64
	format  string

	command *cobra.Command
	table   string
	report  benchReport
}

func newBenchCommand() *cobra.Command {
	b := &benchCommand{format: "table"}
	command := &cobra.Command{
		Use:   "bench TABLE",
		Short: "Measure lookups and reads of a table",
		Long: `Measure lookups and reads of a table, with keys drawn from it. Nothing is changed: where a local table
has no index, a temporary one is built and timed.`,
		Example: `  lakeflight bench /data/trips
  lakeflight bench trips --server grpc://127.0.0.1:8815 --only locate --batch 1 --clients 16 --format json`,
		Args: oneTable,
		RunE: action(b.run),
	}
	b.connect.register(command)
	flags := command.Flags()
	flags.StringSliceVar((*[]string)(&b.request.On), "on", nil, onUsage)
	flags.StringSliceVar(&b.request.Columns, "columns", []string{"*"}, "`names` of the columns to fetch and read")
	registerVersion(command, &b.request)
	registerAccess(command, &b.request)
	flags.StringSliceVar(&b.only, "only", []string{"locate", "fetch", "read"}, "the `works` to measure")
	flags.Int64SliceVar(&b.batches, "batch", nil, "`numbers` of keys in a lookup (default: 1, 1000 and 100000; to fetch, 1 and 1000)")
	flags.IntVar(&b.load.Clients, "clients", 1, "`number` of warm calls at once")
	flags.DurationVar(&b.load.Duration, "duration", 2*time.Second, "how long each warm call is repeated")
	flags.Var(oneOf(&b.format, "table", "json"), "format", "table or json")
	flags.BoolVar(&b.output.noProgress, "no-progress", false, "show no progress bar")
	return command
}

func (b *benchCommand) check() error {
	works := []string{"locate", "fetch", "read"}
	for i, name := range b.only {
		at := fault.Match(name, works)
		if at < 0 {
			return usagef("--only takes locate, fetch and read, not %q", name)
		}
		b.only[i] = works[at]
	}
	switch {
	case slices.ContainsFunc(b.batches, func(keys int64) bool { return keys < 1 || keys > maxBenchKeys }):
		return usagef("--batch takes 1 to %d keys", maxBenchKeys)
	case b.load.Clients < 1 || b.load.Clients > maxBenchClients:
		return usagef("--clients takes 1 to %d", maxBenchClients)
	case b.load.Duration < 0:
		return usagef("--duration must not be negative")
	}
	return nil
}

func (b *benchCommand) run(command *cobra.Command, args []string) error {
	b.command, b.table = command, args[0]
	if err := b.check(); err != nil {
		return err
	}
	// An interrupted run still removes its temporary index.
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command.SetContext(ctx)
	looksUp := slices.Contains(b.only, "locate") || slices.Contains(b.only, "fetch")
	sample, indexed, err := b.prepare(looksUp)
	if err != nil {
		return err
	}
	if looksUp && !indexed && b.isLocal() && cmp.Or(b.request.Access, wire.AccessAuto) == wire.AccessAuto && len(b.request.Options) == 0 {
		if b.connect.indexDir, err = os.MkdirTemp("", "lakeflight-bench"); err != nil {
			return err
		}
		defer os.RemoveAll(b.connect.indexDir)
		if err := b.measure("index", 0, sample.Build(b.request)); err != nil {
			return err
		}
	}
	for _, work := range b.only {
		if err := b.measureWork(work, sample); err != nil {
			return err
		}
	}
	return b.report.print(b.format)
}

func (b *benchCommand) isLocal() bool { return !b.command.Flags().Changed("server") }

// prepare pins the version, draws keys if they are needed, and says whether an index covers them.
func (b *benchCommand) prepare(looksUp bool) (sample measure.Sample, indexed bool, err error) {
	c, err := b.connect.openTable(b.command, b.table)
	if err != nil {
		return sample, false, err
	}
	defer c.close()
	bar := b.output.startProgress("drawing keys", "")
	defer bar.stop()
	ctx := b.command.Context()
	b.request.Table = c.table
	if sample, err = measure.Count(ctx, c.Client, b.request); err != nil {
		return sample, false, err
	}
	b.request.Version, b.request.AsOf = sample.Version, ""
	table, err := c.DescribeWith(ctx, c.table, sample.Version, b.request.Options)
	b.report = benchReport{Table: c.table, Format: table.Format, Version: sample.Version, Rows: sample.Rows}
	if err != nil || !looksUp {
		return sample, false, err
	}
	if len(b.request.On) == 0 {
		if b.request.On = defaultKey(table); len(b.request.On) == 0 {
			return sample, false, fmt.Errorf("table %q has no key and %d indexes; name columns with --on, or give --only read", c.table, len(table.Indexes))
		}
	}
	size := 2 * slices.Max(append([]int64{minSampleKeys / 2}, b.batches...))
	if err := sample.Draw(ctx, c.Client, b.request, size); err != nil {
		return sample, false, err
	}
	for _, field := range sample.Keys.Schema().Fields() {
		b.report.On = append(b.report.On, field.Name)
	}
	return sample, slices.ContainsFunc(table.Indexes, func(index client.IndexState) bool {
		return index.State == wire.Ready && slices.Equal(slices.Sorted(slices.Values(index.On)), slices.Sorted(slices.Values(b.report.On)))
	}), nil
}

func (b *benchCommand) measureWork(work string, sample measure.Sample) error {
	request, batches := b.request, b.batches
	switch work {
	case "read":
		return b.measure(work, 0, sample.Read(request))
	case "locate":
		request.Columns = nil
	}
	if len(batches) == 0 {
		batches = defaultBatches[work]
	}
	var possible []int64
	for _, keys := range batches {
		possible = append(possible, min(keys, sample.Keys.NumRows()))
	}
	for _, keys := range slices.Compact(possible) {
		if err := b.measure(work, keys, sample.Lookup(request, keys)); err != nil {
			return err
		}
	}
	return nil
}

// measure times one call on a new connection, which for a local table is a new server, and then repeats it.
func (b *benchCommand) measure(work string, keys int64, call measure.Call) error {
	bar := b.output.startProgress("measuring: "+workTitle(work, keys), "")
	defer bar.stop()
	debug.FreeOSMemory() // so that the previous server's memory does not count in this one's peak
	c, err := b.connect.openTable(b.command, b.table)
	if err != nil {
		return err
	}
	defer c.close()
	first := "first"
	if b.isLocal() {
		first = "cold"
	}
	run := func(state string, load measure.Load) error {
		figures, err := measure.Run(b.command.Context(), c.Client, call, load)
		b.report.add(work, keys, state, figures)
		return err
	}
	if err := run(first, measure.Load{Clients: 1}); err != nil || work == "index" {
		return err
	}
	return run("warm", b.load)
}
