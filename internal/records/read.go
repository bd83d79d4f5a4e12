package records

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadOptions describes a file. The zero value reads whatever NewWriter wrote.
type ReadOptions struct {
	Format     Format
	Key, Value string            // names of the columns or fields; KeyField and ValueField if empty
	Charset    encoding.Encoding // of text with no byte order mark; nil is UTF-8
	NoHeader   bool              // CSV and TSV: every row is a key and a value
	NoQuotes   bool              // CSV and TSV: a quotation mark is an ordinary character
}

// Summary says what Read found.
type Summary struct {
	Records    int64
	TitleLines int // skipped above the header
}

// Read calls put for each record in r, and stops at the first error, to which
// it adds the place in the file. A record's slices are valid during the call.
func Read(r io.Reader, opts ReadOptions, put func(Record) error) (Summary, error) {
	opts.Key, opts.Value = cmp.Or(opts.Key, KeyField), cmp.Or(opts.Value, ValueField)
	var summary Summary
	count := func(rec Record) error {
		summary.Records++
		return put(rec)
	}

	raw, head, err := peek(r)
	if err != nil {
		return summary, err
	}
	if opts.Format == Binary || bytes.HasPrefix(head, []byte(binaryMagic)) {
		err = readBinary(raw, count)
		return summary, err
	}

	charset := cmp.Or(opts.Charset, encoding.Nop)
	text, head, err := peek(transform.NewReader(raw, unicode.BOMOverride(charset.NewDecoder())))
	if err != nil {
		return summary, err
	}
	if firstLine, _, _ := bytes.Cut(head, []byte("\n")); bytes.IndexByte(firstLine, 0) >= 0 {
		return summary, errNotText
	}
	if endsLinesWithCR(head) {
		if text, head, err = peek(transform.NewReader(text, crToNewline{})); err != nil {
			return summary, err
		}
	}

	if opts.Format == JSONLines || opts.Format == Auto && looksLikeJSONLines(head) {
		err = readJSONLines(text, opts, count)
		return summary, err
	}
	layout, err := findLayout(head, opts)
	if err != nil {
		return summary, err
	}
	summary.TitleLines = layout.titleLines
	err = readTable(text, layout, count)
	return summary, err
}

var (
	errNotText = errors.New("line 1: not text: unpack a compressed file, save a workbook as CSV, " +
		"or name the encoding, as in --charset utf-16le")
	errNotUTF8 = errors.New("the text is not UTF-8: name its encoding, as in --charset windows-1252")
)

// peek buffers r and returns its first bytes, which are valid until the next read.
func peek(r io.Reader) (*bufio.Reader, []byte, error) {
	buffered := bufio.NewReaderSize(r, bufferBytes)
	head, err := buffered.Peek(bufferBytes)
	if err == io.EOF {
		err = nil
	}
	return buffered, head, err
}

// endsLinesWithCR recognizes what spreadsheets save as "Macintosh" text.
func endsLinesWithCR(head []byte) bool {
	i := bytes.IndexAny(head, "\r\n")
	return i >= 0 && head[i] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(head[i:], "\r"), []byte("\n"))
}

type crToNewline struct{ transform.NopResetter }

func (crToNewline) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = transform.Nop.Transform(dst, src, atEOF)
	for i, c := range dst[:nDst] {
		if c == '\r' {
			dst[i] = '\n'
		}
	}
	return nDst, nSrc, err
}

// looksLikeJSONLines is true of an empty file too, which only that format allows.
func looksLikeJSONLines(head []byte) bool {
	head = bytes.TrimSpace(head)
	return len(head) == 0 || head[0] == '{'
}
