package records

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
)

// rowReader splits CSV or TSV into cells.
type rowReader interface {
	// next returns a row, valid until the next call, and the line on which it
	// or the error starts. After the last row the error is io.EOF.
	next() (row []string, line int, err error)
}

func (l layout) newRowReader(in io.Reader) rowReader {
	if l.noQuotes {
		return plainRows{newLineScanner(in), string(l.delimiter)}
	}
	limit := &rowLimit{in: in}
	r := csv.NewReader(limit)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = l.delimiter, -1, true
	r.TrimLeadingSpace = l.padded
	return &quotedRows{csv: r, limit: limit}
}

type plainRows struct {
	lines     *lineScanner
	delimiter string
}

func (r plainRows) next() ([]string, int, error) {
	line, err := r.lines.next()
	return strings.Split(string(line), r.delimiter), r.lines.line, err
}

type quotedRows struct {
	csv   *csv.Reader
	limit *rowLimit
	line  int
}

func (r *quotedRows) next() ([]string, int, error) {
	r.limit.bytes, r.limit.spansLines = 0, false
	row, err := r.csv.Read()
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, parse.StartLine, fmt.Errorf("%w; write a quote as \"\" inside a quoted cell, "+
			"or add --no-quotes if the file does not quote its cells", parse.Err)
	}
	if len(row) > 0 {
		r.line, _ = r.csv.FieldPos(0)
	} else {
		r.line++
	}
	return row, r.line, err
}

// maxMultilineBytes bounds a row that spans lines, so that one stray quote
// cannot pull the rest of a file into memory. It holds the longest escaped text.
const maxMultilineBytes = 4 * maxTextBytes

var errOpenQuote = errors.New("a quoted cell runs on for many megabytes; its closing quote is probably missing")

// rowLimit bounds what a csv.Reader takes in for one row.
type rowLimit struct {
	in         io.Reader
	bytes      int
	spansLines bool // a line ended after maxMultilineBytes
}

func (r *rowLimit) Read(b []byte) (int, error) {
	switch {
	case r.spansLines:
		return 0, errOpenQuote
	case r.bytes > maxLineBytes:
		return 0, errLineTooLong
	}
	n, err := r.in.Read(b)
	r.bytes += n
	r.spansLines = r.bytes > maxMultilineBytes && bytes.IndexByte(b[:n], '\n') >= 0
	return n, err
}
