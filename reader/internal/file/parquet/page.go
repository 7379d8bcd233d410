package parquet

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// page is a decoded data page. Its slices all have one entry for each pair of levels, nulls
// included, so any row is found without counting those before it.
type page struct {
	first, rows int // the rows that start in the page, counted in its row group
	size        int // pairs of levels
	// def is empty if every value is present, and rep if the leaf is not repeated.
	def, rep []byte
	// starts holds where each row of a repeated leaf starts.
	starts []uint32
	// values holds the values, unless codes gives their places in the dictionary.
	values *column.Vector
	codes  []uint32
	// narrow stands for codes in a cached page whose dictionary is small.
	narrow []uint16
}

func (p *page) free() {
	memory.Free(p.def)
	memory.Free(p.rep)
	memory.Free(p.starts)
	memory.Free(p.codes)
	column.Free(p.values)
	*p = page{}
}

// exact copies the page into memory of just its size, and returns that size too.
func (p *page) exact(dictionary *column.Vector) (*page, int) {
	kept := *p
	kept.def, kept.rep, kept.starts, kept.values = memory.Exact(p.def), memory.Exact(p.rep), memory.Exact(p.starts), keep(p.values)
	if len(p.codes) > 0 && dictionary.Len <= 1<<16 {
		kept.codes, kept.narrow = nil, make([]uint16, len(p.codes))
		for i, code := range p.codes {
			kept.narrow[i] = uint16(code)
		}
	} else {
		kept.codes = memory.Exact(p.codes)
	}
	return &kept, kept.bytes()
}

func (p *page) bytes() int {
	return len(p.def) + len(p.rep) + 2*len(p.narrow) + 4*(len(p.starts)+len(p.codes)) + p.values.Size()
}

// pageDecoder decodes the pages of one chunk.
type pageDecoder struct {
	leaf     *leaf
	codec    format.CompressionCodec
	inflated []byte
	valid    []byte
	// twins is nil unless the decoder shares pages, and chunk then is its own.
	twins *twins
	chunk *chunk
}

func (d *pageDecoder) free() {
	if d.twins != nil {
		d.twins.leave(d)
	}
	memory.Free(d.inflated)
	memory.Free(d.valid)
	d.inflated, d.valid = nil, nil
}

func (d *pageDecoder) inflate(stored []byte, size int) ([]byte, error) {
	if d.codec == format.Uncompressed {
		return stored, nil
	}
	if d.twins != nil && d.twins.take(d, stored, size) {
		return d.inflated, nil
	}
	d.inflated = memory.Resize(d.inflated[:0], size)
	if size == 0 {
		return d.inflated, nil
	}
	err := codecs[d.codec].Fill(d.inflated, stored)
	if d.twins != nil && err == nil {
		d.twins.offer(d, stored)
	}
	return d.inflated, err
}

func checkCRC(header *format.PageHeader, stored []byte) error {
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(stored) {
		return errors.New("a page fails its checksum")
	}
	return nil
}

// dictionary decodes a dictionary page. It gains a last, empty entry for the codes of nulls.
func (d *pageDecoder) dictionary(header *format.PageHeader, stored []byte) (*column.Vector, error) {
	if err := checkCRC(header, stored); err != nil {
		return nil, err
	}
	data, err := d.inflate(stored, int(header.UncompressedPageSize))
	if err != nil {
		return nil, err
	}
	values := column.New(d.leaf.typ)
	if err := d.decode(values, format.Plain, data, int(header.DictionaryPageHeader.V.NumValues)); err != nil {
		return nil, err
	}
	values.AppendZeros(1)
	return values, nil
}

// levels decodes a data page's levels into p, whose buffers it uses again, and returns its values.
func (d *pageDecoder) levels(p *page, header *format.PageHeader, stored []byte) ([]byte, error) {
	if err := checkCRC(header, stored); err != nil {
		return nil, err
	}
	p.size = pageValues(header)
	p.def, p.rep, p.starts, p.codes = p.def[:0], p.rep[:0], p.starts[:0], p.codes[:0]
	if p.values == nil {
		p.values = column.New(d.leaf.typ)
	}
	p.values.Reset()

	decode := d.levelsV1
	if header.Type == format.DataPageV2 {
		decode = d.levelsV2
	}
	data, err := decode(p, header, stored)
	if err == nil {
		p.findRows()
	}
	return data, err
}

// values decodes what levels returned into p.
func (d *pageDecoder) values(p *page, header *format.PageHeader, data []byte, dictionary *column.Vector) error {
	encoding := header.DataPageHeader.V.Encoding
	if header.Type == format.DataPageV2 {
		encoding = header.DataPageHeaderV2.V.Encoding
	}
	present := p.size
	if len(p.def) > 0 {
		if present = bytes.Count(p.def, []byte{d.leaf.maxDef}); present == p.size {
			p.def = p.def[:0]
		}
	}
	if encoding == format.RLEDictionary || encoding == format.PlainDictionary { //nolint:staticcheck // deprecated for writers, and common in files
		return d.dictionaryCodes(p, data, present, dictionary)
	}
	if err := d.decode(p.values, encoding, data, present); err != nil {
		return err
	}
	if present < p.size {
		p.values.Spread(d.validity(p))
		p.values.Valid = p.values.Valid[:0] // the levels say it
	}
	return nil
}

func (d *pageDecoder) dictionaryCodes(p *page, data []byte, present int, dictionary *column.Vector) error {
	switch {
	case present == 0:
		p.values.AppendZeros(p.size)
		return nil
	case dictionary == nil:
		return errors.New("the dictionary page is missing")
	case len(data) == 0:
		return io.ErrUnexpectedEOF
	}
	null := uint32(dictionary.Len - 1)
	p.codes = memory.Resize(p.codes, p.size)
	if err := decodeRuns(p.codes[:present], data[1:], int(data[0]), null); err != nil {
		return err
	}
	if present < p.size {
		column.Spread(p.codes, present, d.validity(p), null)
	}
	return nil
}

func (d *pageDecoder) validity(p *page) []byte {
	if d.leaf.maxDef == 1 {
		return p.def
	}
	d.valid = memory.Resize(d.valid[:0], p.size)
	for i, def := range p.def {
		d.valid[i] = atLeast(def, d.leaf.maxDef)
	}
	return d.valid
}

func atLeast(level, least byte) byte {
	if level >= least {
		return 1
	}
	return 0
}

func (p *page) findRows() {
	if p.rows = p.size; len(p.rep) == 0 {
		return
	}
	p.starts = memory.Resize(p.starts, p.size)
	p.rows = 0
	for i, rep := range p.rep {
		p.starts[p.rows] = uint32(i)
		p.rows += int(1 - atLeast(rep, 1))
	}
	p.starts = p.starts[:p.rows]
}

// levelsV1 decodes the levels of a page that compresses them with its values, and returns the values.
func (d *pageDecoder) levelsV1(p *page, header *format.PageHeader, stored []byte) ([]byte, error) {
	data, err := d.inflate(stored, int(header.UncompressedPageSize))
	section := func(dst []byte, greatest byte, encoding format.Encoding) []byte {
		if err != nil || greatest == 0 {
			return dst
		}
		dst = memory.Resize(dst, p.size)
		var runs []byte
		switch encoding {
		case format.BitPacked:
			data, err = decodePackedLevels(dst, data, greatest)
		case format.RLE:
			if runs, data, err = cutPrefixed(data); err == nil {
				err = decodeLevels(dst, runs, greatest)
			}
		default:
			err = fault.New(fault.Unsupported, "Parquet encoding %s of levels is not supported", encoding)
		}
		return dst
	}
	p.rep = section(p.rep, d.leaf.maxRep, header.DataPageHeader.V.RepetitionLevelEncoding)
	p.def = section(p.def, d.leaf.maxDef, header.DataPageHeader.V.DefinitionLevelEncoding)
	return data, err
}

// levelsV2 decodes the levels of a page that stores them bare, and returns the values.
func (d *pageDecoder) levelsV2(p *page, header *format.PageHeader, stored []byte) ([]byte, error) {
	v2 := &header.DataPageHeaderV2.V
	repEnd := int(v2.RepetitionLevelsByteLength)
	defEnd := repEnd + int(v2.DefinitionLevelsByteLength)
	if repEnd < 0 || defEnd < repEnd || defEnd > min(len(stored), int(header.UncompressedPageSize)) {
		return nil, io.ErrUnexpectedEOF
	}
	if d.leaf.maxRep > 0 {
		p.rep = memory.Resize(p.rep, p.size)
		if err := decodeLevels(p.rep, stored[:repEnd], d.leaf.maxRep); err != nil {
			return nil, err
		}
	}
	if d.leaf.maxDef > 0 {
		p.def = memory.Resize(p.def, p.size)
		if err := decodeLevels(p.def, stored[repEnd:defEnd], d.leaf.maxDef); err != nil {
			return nil, err
		}
	}
	if compressed, set := v2.IsCompressed.Get(); set && !compressed {
		return stored[defEnd:], nil
	}
	return d.inflate(stored[defEnd:], int(header.UncompressedPageSize)-defEnd)
}

func pageValues(header *format.PageHeader) int {
	switch header.Type {
	case format.DataPage:
		return int(header.DataPageHeader.V.NumValues)
	case format.DataPageV2:
		return int(header.DataPageHeaderV2.V.NumValues)
	case format.DictionaryPage:
		return int(header.DictionaryPageHeader.V.NumValues)
	}
	return 0
}
