package records

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"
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
	padded    bool // the header has a space after each delimiter, so the rows do too

	header                       []string // nil if the file has none
	width                        int      // columns, up to the last that has a name
	key, value, expires, escaped int      // their positions

	titleLines     int // above the header, and not blank
	linesAboveBody int
	bodyOffset     int
}

// findLayout looks in head for the first line that names the key and value
// columns. That line also settles the delimiter, which varies with the locale.
func findLayout(head []byte, opts ReadOptions) (layout, error) {
	l := layout{delimiter: opts.Format.delimiter(), noQuotes: opts.NoQuotes}
	if opts.NoHeader {
		l.width, l.key, l.value, l.expires, l.escaped = 2, 0, 1, noColumn, noColumn
		return l, nil
	}
	notFound := fmt.Errorf("the file is empty; want a header with the columns %q and %q", opts.Key, opts.Value)
	for line := range bytes.Lines(head) {
		l.linesAboveBody++
		l.bodyOffset += len(line)
		for _, l.delimiter = range []byte{opts.Format.delimiter(), ',', '\t', ';', '|'} {
			row, _, err := l.newRowReader(bufio.NewReader(bytes.NewReader(line))).next()
			if err == nil && hasColumn(row, opts.Key) && hasColumn(row, opts.Value) {
				err := l.setHeader(row, opts)
				return l, err
			}
		}
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		if l.titleLines++; l.titleLines == 1 {
			notFound = atLine(l.linesAboveBody, fmt.Errorf(
				"want a header with the columns %q and %q, found %.80q; name other columns with --key and --value, or add --no-header",
				opts.Key, opts.Value, line))
		}
		if l.titleLines > maxTitleLines {
			break
		}
	}
	return layout{}, notFound
}

func (l *layout) setHeader(row [][]byte, opts ReadOptions) error {
	for len(row) > 1 && isBlank(row[len(row)-1]) {
		row = row[:len(row)-1]
	}
	for _, name := range row {
		l.header = append(l.header, string(name))
	}
	l.width = len(row)
	unpadded := func(name []byte) bool { return !bytes.HasPrefix(name, []byte(" ")) }
	l.padded = len(row) > 1 && !slices.ContainsFunc(row[1:], unpadded) && l.delimiter != '\t' // Trimming would swallow tabs.
	for _, column := range []struct {
		name     string
		position *int
	}{{opts.Key, &l.key}, {opts.Value, &l.value}, {expiresField, &l.expires}, {escapedField, &l.escaped}} {
		i := findColumn(row, column.name)
		if i != noColumn && hasColumn(row[i+1:], column.name) {
			return atLine(l.linesAboveBody, fmt.Errorf("two columns are named %q", column.name))
		}
		*column.position = i
	}
	return nil
}

func findColumn(header [][]byte, name string) int {
	return slices.IndexFunc(header, func(cell []byte) bool { return sameName(cell, name) })
}

func hasColumn(header [][]byte, name string) bool { return findColumn(header, name) != noColumn }

func sameName(cell []byte, name string) bool {
	return bytes.EqualFold(bytes.TrimSpace(bytes.TrimPrefix(cell, []byte(byteOrderMark))), []byte(strings.TrimSpace(name)))
}
