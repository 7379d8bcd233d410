package orc

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/work"
)

// message encodes pairs of a field's id and its value.
func message(pairs ...any) (data []byte) {
	for pair := range slices.Chunk(pairs, 2) {
		id := protowire.Number(pair[0].(int))
		switch value := pair[1].(type) {
		case string:
			data = protowire.AppendString(protowire.AppendTag(data, id, protowire.BytesType), value)
		case []byte:
			data = protowire.AppendBytes(protowire.AppendTag(data, id, protowire.BytesType), value)
		case kind:
			data = protowire.AppendVarint(protowire.AppendTag(data, id, protowire.VarintType), uint64(value))
		default:
			data = protowire.AppendVarint(protowire.AppendTag(data, id, protowire.VarintType), uint64(value.(int)))
		}
	}
	return data
}

func unhex(text string) []byte { return must(hex.DecodeString(strings.ReplaceAll(text, " ", ""))) }

// literals encodes up to 128 integers in version 1.
func literals(signed bool, values ...int64) []byte {
	data := []byte{byte(-len(values))}
	for _, value := range values {
		if signed {
			value = int64(protowire.EncodeZigZag(value))
		}
		data = protowire.AppendVarint(data, uint64(value))
	}
	return data
}

type rawStream struct {
	column, kind int
	data         []byte
}

// handmade is a file of one stripe and one top-level column, whose types start at column 1.
type handmade struct {
	rows    int
	types   [][]byte
	streams []rawStream
	// encoding is that of every column.
	encoding []byte
	// These are added to their messages, and so override what is there.
	stripeFooter, footer, postscript []byte
	// chunk turns bytes into a stream.
	chunk func([]byte) []byte
}

func scalar(k kind, rows int, streams ...rawStream) handmade {
	return handmade{rows: rows, types: [][]byte{message(1, k)}, streams: streams}
}

func data(stored []byte) rawStream      { return rawStream{1, streamData, stored} }
func secondary(stored []byte) rawStream { return rawStream{1, streamSecondary, stored} }
func lengths(values ...int64) rawStream {
	return rawStream{1, streamLength, literals(false, values...)}
}

func (h handmade) with(change func(*handmade)) handmade {
	change(&h)
	return h
}

func (h handmade) bytes() []byte {
	if h.chunk == nil {
		h.chunk = bytes.Clone
	}
	file, stripeFooter := []byte(magic), message(2, "")
	for _, s := range h.streams {
		stored := h.chunk(s.data)
		file, stripeFooter = append(file, stored...), append(stripeFooter, message(1, message(1, s.kind, 2, s.column, 3, len(stored)))...)
	}
	footer := message(4, message(1, kindStruct, 2, 1, 3, "c"), 6, h.rows)
	for _, t := range h.types {
		stripeFooter, footer = append(stripeFooter, message(2, h.encoding)...), append(footer, message(4, t)...)
	}
	stripeFooter = h.chunk(append(stripeFooter, h.stripeFooter...))
	footer = h.chunk(slices.Concat(footer, message(3, message(1, len(magic), 3, len(file)-len(magic), 4, len(stripeFooter), 5, h.rows)), h.footer))
	postscript := slices.Concat(message(1, len(footer), 4, "\x00\x0c"), h.postscript, message(8000, magic))
	return slices.Concat(file, stripeFooter, footer, postscript, []byte{byte(len(postscript))})
}

func (h handmade) read(t *testing.T, env *work.Env, unit arrow.TimeUnit) ([]string, error) {
	f, err := open(env, h.bytes())
	if err != nil {
		return nil, err
	}
	columns, err := read(t.Context(), f, seeded(1), everyRow(f.Rows()), unit, false)
	if err != nil {
		return nil, err
	}
	return columns[0], nil
}

// The examples are those of ORC's specification.
func TestEachKindOfRun(t *testing.T) {
	patched := []int64{2030, 2000, 2020, 1000000}
	for value := int64(2040); value <= 2190; value += 10 {
		patched = append(patched, value)
	}
	for _, c := range []struct {
		stored   string
		version2 bool
		want     []int64
	}{
		{"61 00 07", false, slices.Repeat([]int64{7}, 100)},
		{"00 ff 64 fb 02 03 06 07 0b", false, []int64{100, 99, 98, 2, 3, 6, 7, 11}},
		{"0a 27 10", true, slices.Repeat([]int64{10000}, 5)},
		{"5e 03 5c a1 ab 1e de ad be ef", true, []int64{23713, 43806, 57005, 48879}},
		{"8e 13 2b 21 07 d0 1e 00 14 70 28 32 3c 46 50 5a 64 6e 78 82 8c 96 a0 aa b4 be fc e8", true, patched},
		{"c6 09 02 02 22 42 42 46", true, []int64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29}},
	} {
		s := streamOf(t, unhex(c.stored))
		got := make([]int64, len(c.want))
		if integerRuns(s, c.version2, false).read(got); s.err != nil || s.fill(1) || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v", c.stored, got, s.err)
		}
	}
}

// streamOf gives its bytes a few at a time.
func streamOf(t *testing.T, stored []byte) *stream {
	src := storage.NewReader(fake.FileOf(stored), storage.Range{Length: int64(len(stored))}, storage.Data)
	return (&source{ctx: t.Context(), src: src, readAhead: 3}).stream(span{0, src.Length})
}

func TestEveryWidthUnpacks(t *testing.T) {
	r := seeded(1)
	for _, width := range widths {
		for n := 1; n <= 19; n++ {
			want, packed := make([]int64, n), make([]byte, (n*width+7)/8)
			for bit := range n * width {
				value := r.IntN(2)
				want[bit/width] = want[bit/width]<<1 | int64(value)
				packed[bit/8] |= byte(value) << (7 - bit%8)
			}
			got := make([]int64, n)
			if streamOf(t, packed).unpack(got, width); !slices.Equal(got, want) {
				t.Fatalf("%d values of %d bits: got %v, want %v", n, width, got, want)
			}
		}
	}
}

func chunkOf(stored []byte, flag int) []byte {
	header := len(stored)<<1 | flag
	return append([]byte{byte(header), byte(header >> 8), byte(header >> 16)}, stored...)
}

func withBrotli(h *handmade) {
	h.postscript = message(2, 6, 3, 100)
	h.chunk = func(plain []byte) []byte {
		var stored bytes.Buffer
		w := brotli.NewWriter(&stored)
		if must(w.Write(plain[1:])); w.Close() != nil {
			panic("brotli")
		}
		return slices.Concat(chunkOf(plain[:1], 1), chunkOf(nil, 1), chunkOf(stored.Bytes(), 0))
	}
}

func timestamps(zone string, seconds, nanos []int64) handmade {
	h := scalar(kindTimestamp, len(seconds), data(literals(true, seconds...)), secondary(literals(false, nanos...)))
	h.stripeFooter = message(3, zone)
	return h
}

func decimals(digits []byte, scales ...int64) handmade {
	h := scalar(kindDecimal, len(scales), data(digits), secondary(literals(true, scales...)))
	h.types[0] = message(1, kindDecimal, 5, 38, 6, 2)
	return h
}

func TestRareForms(t *testing.T) {
	env := fake.Env(t, 1<<26)
	check := func(h handmade, want ...any) {
		t.Helper()
		got, err := h.read(t, env, arrow.Nanosecond)
		if wantValues(t, got, want...); err != nil {
			t.Error(err)
		}
	}
	check(scalar(kindInt, 3, data(literals(true, 1, -300, 70000))).with(withBrotli), 1, -300, 70000)
	check(scalar(kindChar, 3, data([]byte(" a    bc ")), lengths(3, 3, 3)), " a", "", "bc")
	// Surplus digits round half away from zero.
	check(decimals(literals(true, 1005, -1005, 1004, 7, -7)[1:], 3, 3, 3, -20, 0), 101, -101, 100, "7"+strings.Repeat("0", 22), -700)
	// Negative nanoseconds count back from the second.
	check(timestamps("", []int64{-epoch, -epoch - 1}, []int64{-5 << 3, -5<<3 | 7}), -5, -1500000000)
	check(timestamps("UTC", []int64{math.MaxInt64/int64(1e9) - epoch}, []int64{math.MaxInt64 % int64(1e9) << 3}), math.MaxInt64)

	_, err := timestamps("UTC", []int64{math.MaxInt64/int64(1e9) - epoch}, []int64{(math.MaxInt64%int64(1e9) + 1) << 3}).read(t, env, arrow.Nanosecond)
	wantError(t, err, fault.Unsupported, "out of range")
	got, _ := timestamps("UTC", []int64{253402300799 - epoch}, []int64{999_999_999 << 3}).read(t, env, arrow.Millisecond)
	wantValues(t, got, 253402300799999)
}

func TestATimestampIsAWallClockOrAnInstant(t *testing.T) {
	// Half a year after the epoch, New York keeps summer time.
	const elapsed, hour = 181 * secondsPerDay, 3600
	f := must(open(fake.Env(t, 1<<26), timestamps("America/New_York", []int64{elapsed}, []int64{0}).with(func(h *handmade) { h.footer = message(8, 1000) }).bytes()))
	for instants, want := range map[bool]int{false: epoch + elapsed + hour, true: epoch + elapsed + 5*hour} {
		f.Instants = instants
		wantValues(t, must(read(t.Context(), f, seeded(1), everyRow(1), arrow.Second, true))[0], want)
	}
}

// The model walks back through the Julian calendar a day at a time.
func TestRebasingKeepsTheDate(t *testing.T) {
	year, month, day := 1582, time.October, 4
	for hybrid := int64(firstGregorianDay - 1); year > -500; hybrid-- {
		proleptic := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
		number := proleptic.Unix() / secondsPerDay
		if got := (rebase{false, true}).day(hybrid); got != number || proleptic.Day() == day && (rebase{true, false}).day(number) != hybrid {
			t.Fatalf("%s: got day %d, want %d", fmt.Sprint(year, month, day), got, number)
		}
		if day--; day == 0 {
			if month--; month == 0 {
				year, month = year-1, time.December
			}
			day = time.Date(2000+year&3, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
		}
	}
}
