package records

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// escapeMark is a row's entry in the column escapedField.
type escapeMark struct{ key, value bool }

var (
	markNames = map[escapeMark]string{{}: "", {key: true}: "key", {value: true}: "value", {true, true}: "both"}
	marks     = map[string]escapeMark{"": {}, "key": {key: true}, "value": {value: true}, "both": {true, true}}
)

// tableWriter writes CSV and TSV.
type tableWriter struct{ out *csv.Writer }

func newTableWriter(out *bufio.Writer, delimiter rune) tableWriter {
	w := tableWriter{csv.NewWriter(out)}
	w.out.Comma = delimiter
	_ = w.out.Write([]string{KeyField, ValueField, expiresField, escapedField}) // Finish repeats any error.
	return w
}

func (w tableWriter) Write(rec Record) error {
	deadline, err := formatDeadline(rec.Deadline)
	if err != nil {
		return err
	}
	key, keyEscaped := escapeCell(rec.Key, w.out.Comma)
	value, valueEscaped := escapeCell(rec.Value, w.out.Comma)
	if isBlank(key) { // Or the row might be skipped as a blank one.
		key, keyEscaped = textPrefix+key, true
	}
	return w.out.Write([]string{key, value, deadline, markNames[escapeMark{keyEscaped, valueEscaped}]})
}

func (w tableWriter) Finish() error {
	w.out.Flush()
	return w.out.Error()
}

// readTable reads CSV and TSV, from the start of the file.
func readTable(in *bufio.Reader, l layout, put func(Record) error) error {
	if _, err := in.Discard(l.bodyOffset); err != nil {
		return err
	}
	var rec Record
	for rows := l.newRowReader(in); ; {
		row, line, err := rows.next()
		if err == io.EOF {
			return nil
		}
		if !allBlank(row) && err == nil {
			if err = l.decode(row, &rec); err == nil {
				err = put(rec)
			}
		}
		if err != nil {
			return atLine(l.linesAboveBody+line, err)
		}
	}
}

// decode fills rec from a row, reusing its slices.
func (l layout) decode(row []string, rec *Record) (err error) {
	if err := l.checkShape(row); err != nil {
		return err
	}
	markName := optionalCell(row, l.escaped)
	mark, ok := marks[markName]
	if !ok {
		return fmt.Errorf("%s is %.40q; want key, value, both or nothing", escapedField, markName)
	}
	if rec.Key, err = appendCell(rec.Key[:0], row[l.key], mark.key); err != nil {
		return err
	}
	if rec.Value, err = appendCell(rec.Value[:0], row[l.value], mark.value); err != nil {
		return err
	}
	rec.Deadline, err = parseDeadline(optionalCell(row, l.expires))
	return err
}

func (l layout) checkShape(row []string) error {
	switch {
	case len(row) <= max(l.key, l.value, l.expires, l.escaped):
		return fmt.Errorf("want %d cells separated by %q, found %d in %.40q", l.width, l.delimiter, len(row),
			strings.Join(row, string(l.delimiter)))
	case len(row) > l.width && !allBlank(row[l.width:]):
		return fmt.Errorf("want %d cells, found %d; put quotes around a cell that holds %q", l.width, len(row), l.delimiter)
	case l.header != nil && len(row) >= l.width && slices.EqualFunc(row[:l.width], l.header, sameName):
		return errors.New("the header appears again; remove the line, or import the files one by one")
	}
	return nil
}

func optionalCell(row []string, column int) string {
	if column == noColumn {
		return ""
	}
	return strings.TrimSpace(row[column])
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

func allBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return !isBlank(cell) })
}
