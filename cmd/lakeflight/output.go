package main

import (
	"encoding/json"
	"io"
	"os"
	"text/tabwriter"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lakeflight/lakeflight/cmd/lakeflight/internal/render"
)

// outputFlags belong to every command whose result is rows.
type outputFlags struct {
	format     string // empty for the default
	noProgress bool
}

func (f *outputFlags) register(command *cobra.Command) {
	command.Flags().Var(choice{&f.format, render.Formats, "format"}, "format", "table, csv, json, xlsx, arrow or parquet (default: table on a terminal, else csv)")
	command.Flags().BoolVar(&f.noProgress, "no-progress", false, "show no progress bar")
	command.PreRunE = func(*cobra.Command, []string) error {
		if render.Format(f.format).Binary() && isTerminal(os.Stdout) {
			return usagef("--format %s is binary; redirect it to a file or a pipe", f.format)
		}
		return nil
	}
}

// write streams rows to standard output, and counts them on the bar.
func (f *outputFlags) write(rows array.RecordReader, spread string, bar *progress) (err error) {
	out, format, options := &output{w: os.Stdout}, render.CSV, render.Options{Spread: spread}
	if isTerminal(os.Stdout) {
		format, out.bar = render.Table, bar
		options.Width, _, _ = term.GetSize(int(os.Stdout.Fd()))
	}
	if f.format != "" {
		format = render.Format(f.format)
	}
	defer func() {
		if out.err != nil {
			err = out.err
		}
	}()

	writer, err := render.New(out, format, rows.Schema(), options)
	if err != nil {
		return err
	}
	if err := copyRows(writer, rows, bar); err != nil {
		render.Discard(writer)
		return err
	}
	return writer.Close()
}

func copyRows(writer render.Writer, rows array.RecordReader, bar *progress) error {
	for rows.Next() {
		if err := writer.Write(rows.RecordBatch()); err != nil {
			return err
		}
		bar.add(rows.RecordBatch().NumRows())
	}
	return rows.Err()
}

// output remembers why a write failed, since the Parquet writer does not always wrap the cause.
type output struct {
	w   io.Writer
	bar *progress // shares the screen, so it must go before the first byte; or nil
	err error
}

func (o *output) Write(p []byte) (int, error) {
	o.bar.stop()
	n, err := o.w.Write(p)
	if o.err == nil {
		o.err = err
	}
	return n, err
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printAligned prints lines whose cells have tabs between them.
func printAligned(text string) error {
	aligned := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(aligned, text); err != nil {
		return err
	}
	return aligned.Flush()
}
