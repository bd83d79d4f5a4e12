package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

// readTable reads CSV and TSV, from the start of the file.
func readTable(in *bufio.Reader, l layout, opts ReadOptions, put func(Record) error) error {
	if _, err := in.Discard(l.bodyOffset); err != nil {
		return err
	}
	parser := newRowParser(l, opts)
	for rows := l.newRowReader(in); ; {
		row, line, err := rows.next()
		if err == io.EOF {
			return nil
		}
		if err == nil && !allBlank(row) {
			var rec Record
			if rec, err = parser.parse(row); err == nil {
				err = put(rec)
			}
		}
		if err != nil {
			return atLine(l.linesAboveBody+line, err)
		}
	}
}

// rowParser makes a record of one row, and reuses its buffers for the next.
type rowParser struct {
	layout
	leastCells int
	form       RowForm // "" if the value is one cell
	joiner     keyJoiner

	keyParts           [][]byte
	wholeRow           []byte
	keyCell, valueCell cellDecoder
}

func newRowParser(l layout, opts ReadOptions) *rowParser {
	p := &rowParser{layout: l, form: opts.Row, joiner: newKeyJoiner(opts)}
	p.leastCells = 1 + max(slices.Max(l.keys), l.value, l.expires, l.escaped)
	if opts.Row != "" {
		p.leastCells = l.width
	}
	return p
}

func (p *rowParser) parse(row [][]byte) (rec Record, err error) {
	if err := p.checkShape(row); err != nil {
		return rec, err
	}
	mark, err := parseEscapeMark(optionalCell(row, p.escaped))
	if err != nil {
		return rec, err
	}
	if rec.Key, err = p.parseKey(row, mark&keyEscaped != 0); err != nil {
		return rec, err
	}
	if rec.Value, err = p.parseValue(row, mark&valueEscaped != 0); err != nil {
		return rec, err
	}
	rec.Deadline, err = parseDeadline(optionalCell(row, p.expires))
	return rec, err
}

func (p *rowParser) parseKey(row [][]byte, escaped bool) ([]byte, error) {
	if escaped && len(p.keys) > 1 {
		return nil, fmt.Errorf("%s marks the key, which must then be one column", escapedField)
	}
	p.keyParts = p.keyParts[:0]
	for _, column := range p.keys {
		p.keyParts = append(p.keyParts, row[column])
	}
	key, err := p.joiner.join(p.keyParts)
	if err != nil {
		return nil, err
	}
	return p.keyCell.decode(key, escaped)
}

func (p *rowParser) parseValue(row [][]byte, escaped bool) ([]byte, error) {
	if p.form == "" {
		return p.valueCell.decode(row[p.value], escaped)
	}
	row = row[:p.width]
	for _, cell := range row {
		if !utf8.Valid(cell) {
			return nil, errNotUTF8
		}
	}
	if p.form == RowAsCSV {
		p.wholeRow = appendCSVRow(p.wholeRow[:0], row)
		return p.wholeRow, nil
	}
	var err error
	p.wholeRow, err = appendJSONRow(p.wholeRow[:0], p.header, row)
	return p.wholeRow, err
}

func (p *rowParser) checkShape(row [][]byte) error {
	switch {
	case len(row) < p.leastCells:
		return fmt.Errorf("want %d cells separated by %q, found %d in %.40q", p.width, p.delimiter, len(row),
			bytes.Join(row, []byte{p.delimiter}))
	case len(row) > p.width && !allBlank(row[p.width:]):
		return fmt.Errorf("want %d cells, found %d; put quotes around a cell that holds %q%s", p.width, len(row), p.delimiter, p.titleHint())
	case p.isHeader(row):
		return errors.New("the header appears again; remove the line, or import the files one by one")
	}
	return nil
}

func (p *rowParser) titleHint() string {
	if p.header != nil {
		return ""
	}
	return ", and remove any title above the rows"
}

func (p *rowParser) isHeader(row [][]byte) bool {
	if p.header == nil || len(row) < p.width {
		return false
	}
	return slices.EqualFunc(row[:p.width], p.header, sameName)
}

func optionalCell(row [][]byte, column int) []byte {
	if column == noColumn {
		return nil
	}
	return bytes.TrimSpace(row[column])
}

func isBlank(cell []byte) bool { return len(bytes.TrimSpace(cell)) == 0 }

func allBlank(cells [][]byte) bool {
	return !slices.ContainsFunc(cells, func(cell []byte) bool { return !isBlank(cell) })
}
