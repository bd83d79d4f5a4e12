package records

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	noColumn      = -1
	byteOrderMark = "\uFEFF"

	// maxTitleLines is more than reports put above a header. Looking further
	// would risk taking a row of data for one.
	maxTitleLines = 10
)

// layout says where the records are in a CSV or TSV file.
type layout struct {
	delimiter byte
	noQuotes  bool
	padded    bool // a space follows each delimiter, and is no part of the cell

	header                  []string // nil if the columns have no names
	width                   int      // columns, up to the last that has a name
	keys                    []int    // their positions
	value, expires, escaped int      // the same, or noColumn

	titleLines     int // above the header, and not blank
	linesAboveBody int
	bodyOffset     int
}

// delimiters returns those that the file may have, the likeliest first. They vary with the locale.
func (o ReadOptions) delimiters() []byte {
	switch {
	case o.Delimiter != 0:
		return []byte{o.Delimiter}
	case o.Format == TSV:
		return []byte("\t,;|")
	}
	return []byte(",\t;|")
}

// findLayout looks in head for the first line that names the wanted columns. That line also settles the delimiter.
func findLayout(head []byte, opts ReadOptions) (layout, error) {
	if opts.NoHeader || len(opts.Columns) > 0 {
		return headerlessLayout(head, opts)
	}
	l, wanted := layout{noQuotes: opts.NoQuotes}, opts.wantedColumns()
	notFound := fmt.Errorf("the file is empty; want a header with %s", describeColumns(wanted))
	for line := range bytes.Lines(head) {
		l.linesAboveBody++
		l.bodyOffset += len(line)
		for _, l.delimiter = range opts.delimiters() {
			row, _, err := l.newRowReader(bufio.NewReader(bytes.NewReader(line))).next()
			if err != nil || !hasColumns(row, wanted) {
				continue
			}
			if len(row) == 1 && l.delimiter != opts.delimiters()[0] {
				continue // Any delimiter that the line lacks would make it one column.
			}
			if err := l.setHeader(row, opts); err != nil {
				return layout{}, atLine(l.linesAboveBody, err)
			}
			l.padded = l.isPadded(row[:l.width])
			return l, nil
		}
		line = bytes.TrimSpace(line)
		if len(line) == 0 {
			continue
		}
		l.titleLines++
		if l.titleLines == 1 {
			notFound = atLine(l.linesAboveBody, fmt.Errorf(
				"want a header with %s, found %.80q; name other columns with --key and --value, keep whole rows with --row, or add --no-header%s",
				describeColumns(wanted), line, opts.keyHint()))
		}
		if l.titleLines > maxTitleLines {
			break
		}
	}
	return layout{}, notFound
}

func describeColumns(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) == 1 {
		return "the column " + quoted[0]
	}
	return "the columns " + strings.Join(quoted, " and ")
}

// setHeader takes a row that has the wanted columns.
func (l *layout) setHeader(row [][]byte, opts ReadOptions) error {
	for len(row) > 1 && isBlank(row[len(row)-1]) {
		row = row[:len(row)-1]
	}
	for _, cell := range row {
		l.header = append(l.header, string(trimName(cell)))
	}
	l.width = len(row)

	for _, name := range append(opts.wantedColumns(), expiresField, escapedField) {
		if i := findColumn(row, name); i != noColumn && hasColumn(row[i+1:], name) {
			return fmt.Errorf("two columns are named %q", name)
		}
	}
	for i, name := range l.header {
		if opts.Row == RowAsJSON && slices.Contains(l.header[:i], name) {
			return fmt.Errorf("two columns are named %q, which one JSON object cannot hold; rename one, or give --row csv", name)
		}
	}
	for _, name := range opts.keyNames() {
		l.keys = append(l.keys, findColumn(row, name))
	}
	l.value, l.expires, l.escaped = noColumn, findColumn(row, expiresField), findColumn(row, escapedField)
	if opts.Row == "" {
		l.value = findColumn(row, opts.valueName())
	}
	return nil
}

// isPadded reports whether a space follows each delimiter in row.
func (l *layout) isPadded(row [][]byte) bool {
	if len(row) < 2 || l.delimiter == '\t' { // Trimming would swallow tabs.
		return false
	}
	return !slices.ContainsFunc(row[1:], func(cell []byte) bool { return !bytes.HasPrefix(cell, []byte(" ")) })
}

func findColumn(header [][]byte, name string) int {
	return slices.IndexFunc(header, func(cell []byte) bool { return sameName(cell, name) })
}

func hasColumn(header [][]byte, name string) bool { return findColumn(header, name) != noColumn }

func hasColumns(header [][]byte, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !hasColumn(header, name) })
}

func trimName(cell []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(cell, []byte(byteOrderMark)))
}

func sameName(cell []byte, name string) bool {
	return bytes.EqualFold(trimName(cell), []byte(strings.TrimSpace(name)))
}
