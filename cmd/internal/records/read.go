package records

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// Summary says what Read found.
type Summary struct {
	Records    int64
	TitleLines int // skipped above the header
}

// Read calls put for each record in r, and stops at the first error, to which
// it adds the place in the file. A record's slices are valid during the call.
func Read(r io.Reader, opts ReadOptions, put func(Record) error) (Summary, error) {
	var summary Summary
	if err := opts.Validate(); err != nil {
		return summary, err
	}
	count := func(rec Record) error {
		summary.Records++
		return put(rec)
	}

	raw, head, err := peek(r)
	if err != nil {
		return summary, err
	}
	if opts.Format == Binary || bytes.HasPrefix(head, []byte(binaryMagic)) {
		if opts.reshapes() {
			return summary, errors.New("the binary format has no columns for --row, --columns or a second --key")
		}
		err = readBinary(raw, count)
		return summary, err
	}

	text, head, err := asText(raw, head, opts.Charset)
	if err != nil {
		return summary, err
	}
	if opts.Format == Auto && looksLikeJSONLines(head) {
		opts.Format = JSONLines
	}
	if opts.Format == JSONLines {
		err = readJSONLines(text, opts, count)
		return summary, err
	}
	layout, err := findLayout(head, opts)
	if err != nil {
		return summary, err
	}
	summary.TitleLines = layout.titleLines
	err = readTable(text, layout, opts, count)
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
