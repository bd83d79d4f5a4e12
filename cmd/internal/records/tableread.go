package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// readTable reads CSV and TSV, from the start of the file.
func readTable(in *bufio.Reader, l layout, put func(Record) error) error {
	if _, err := in.Discard(l.bodyOffset); err != nil {
		return err
	}
	parser := rowParser{layout: l}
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
	keyCell, valueCell cellDecoder
}

func (p *rowParser) parse(row [][]byte) (rec Record, err error) {
	if err := p.checkShape(row); err != nil {
		return rec, err
	}
	mark, err := parseEscapeMark(optionalCell(row, p.escaped))
	if err != nil {
		return rec, err
	}
	if rec.Key, err = p.keyCell.decode(row[p.key], mark&keyEscaped != 0); err != nil {
		return rec, err
	}
	if rec.Value, err = p.valueCell.decode(row[p.value], mark&valueEscaped != 0); err != nil {
		return rec, err
	}
	rec.Deadline, err = parseDeadline(optionalCell(row, p.expires))
	return rec, err
}

func (p *rowParser) checkShape(row [][]byte) error {
	switch {
	case len(row) <= max(p.key, p.value, p.expires, p.escaped):
		return fmt.Errorf("want %d cells separated by %q, found %d in %.40q", p.width, p.delimiter, len(row),
			bytes.Join(row, []byte{p.delimiter}))
	case len(row) > p.width && !allBlank(row[p.width:]):
		return fmt.Errorf("want %d cells, found %d; put quotes around a cell that holds %q", p.width, len(row), p.delimiter)
	case p.header != nil && len(row) >= p.width && slices.EqualFunc(row[:p.width], p.header, sameName):
		return errors.New("the header appears again; remove the line, or import the files one by one")
	}
	return nil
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
