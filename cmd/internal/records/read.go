package records

import (
	"bufio"
	"bytes"
	"cmp"
	"io"

	"golang.org/x/text/encoding"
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

	text, head, err := asText(raw, head, opts.Charset)
	if err != nil {
		return summary, err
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

// peek buffers r and returns its first bytes, which are valid until the next read.
func peek(r io.Reader) (*bufio.Reader, []byte, error) {
	buffered := bufio.NewReaderSize(r, bufferBytes)
	head, err := buffered.Peek(bufferBytes)
	if err == io.EOF {
		err = nil
	}
	return buffered, head, err
}

// looksLikeJSONLines is true of an empty file too, which only that format allows.
func looksLikeJSONLines(head []byte) bool {
	head = bytes.TrimSpace(head)
	return len(head) == 0 || head[0] == '{'
}
