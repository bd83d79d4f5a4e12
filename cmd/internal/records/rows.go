package records

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"unicode"
)

// rowReader splits CSV or TSV into cells. A line with no quotes is cut where it
// lies, because encoding/csv copies each row twice and allocates for it.
type rowReader struct {
	layout layout
	lines  lineReader
	cells  [][]byte

	quoted *csv.Reader
	feed   rowFeed
	text   []byte // what the cells of a quoted row point into
}

func (l layout) newRowReader(in *bufio.Reader) *rowReader {
	r := &rowReader{layout: l, lines: lineReader{in: in}}
	r.quoted = csv.NewReader(&r.feed)
	r.quoted.Comma, r.quoted.TrimLeadingSpace = rune(l.delimiter), l.padded
	r.quoted.FieldsPerRecord, r.quoted.ReuseRecord = -1, true
	return r
}

// next returns a row, valid until the next call, and the line on which it
// or the error starts. After the last row the error is io.EOF.
func (r *rowReader) next() (row [][]byte, line int, err error) {
	text, err := r.lines.next()
	line, r.cells = r.lines.line, r.cells[:0]
	switch {
	case err != nil:
	case r.layout.noQuotes || bytes.IndexByte(text, '"') < 0:
		r.splitPlain(text)
	default:
		err = r.splitQuoted(text)
	}
	return r.cells, line, err
}

func (r *rowReader) splitPlain(line []byte) {
	line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	for more := true; more; {
		var cell []byte
		cell, line, more = bytes.Cut(line, []byte{r.layout.delimiter})
		if r.layout.padded {
			cell = bytes.TrimLeftFunc(cell, unicode.IsSpace)
		}
		r.cells = append(r.cells, cell)
	}
}

func (r *rowReader) splitQuoted(firstLine []byte) error {
	r.feed = rowFeed{lines: &r.lines, unread: firstLine}
	row, err := r.quoted.Read()
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		return fmt.Errorf("%w; write a quote as \"\" inside a quoted cell, "+
			"or add --no-quotes if the file does not quote its cells", parse.Err)
	}
	r.text = r.text[:0]
	for _, cell := range row {
		r.text = append(r.text, cell...)
		r.cells = append(r.cells, r.text[len(r.text)-len(cell):])
	}
	return err
}

// maxMultilineBytes bounds a row that spans lines, so that one stray quote
// cannot pull the rest of a file into memory. It holds the longest escaped text.
const maxMultilineBytes = 4 * maxTextBytes

var errOpenQuote = errors.New("a quoted cell runs on for many megabytes; its closing quote is probably missing")

// rowFeed hands a csv.Reader one line at a time, so that it takes none beyond its row.
type rowFeed struct {
	lines  *lineReader
	unread []byte // of the present line
	bytes  int    // handed over for this row
}

func (f *rowFeed) Read(b []byte) (n int, err error) {
	if len(f.unread) == 0 {
		if f.unread, err = f.lines.next(); err != nil {
			return 0, err
		}
		if f.bytes > maxMultilineBytes {
			return 0, errOpenQuote
		}
	}
	n = copy(b, f.unread)
	f.unread, f.bytes = f.unread[n:], f.bytes+n
	return n, nil
}
