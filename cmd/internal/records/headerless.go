package records

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// sampleRows is enough to tell a delimiter from a character that some cells hold.
const sampleRows = 50

// headerlessLayout returns the layout of a file whose first row is data.
func headerlessLayout(head []byte, opts ReadOptions) (layout, error) {
	l := layout{delimiter: opts.delimiters()[0], noQuotes: opts.NoQuotes, expires: noColumn, escaped: noColumn}
	if !opts.reshapes() && len(opts.Keys) == 0 && opts.Value == "" {
		l.width, l.keys, l.value = 2, []int{0}, 1
		return l, nil
	}
	if err := l.chooseDelimiter(head, opts); err != nil {
		return layout{}, err
	}
	var err error
	if len(opts.Columns) > 0 {
		err = l.nameColumns(opts)
	} else {
		err = l.numberColumns(l.sampleWidths(head), opts)
	}
	return l, err
}

// sampleWidths returns how many cells each of the first rows has.
func (l layout) sampleWidths(head []byte) (widths []int) {
	if end := bytes.LastIndexByte(head, '\n'); end >= 0 && len(head) == bufferBytes {
		head = head[:end] // The last line is cut short.
	}
	rows := l.newRowReader(bufio.NewReader(bytes.NewReader(head)))
	for len(widths) < sampleRows {
		row, _, err := rows.next()
		if err != nil {
			break
		}
		if !allBlank(row) {
			widths = append(widths, len(row))
		}
	}
	return widths
}

// chooseDelimiter takes the one delimiter that splits the first rows evenly. Failing that, it takes
// the one that splits any row, so that reading names the line that differs.
func (l *layout) chooseDelimiter(head []byte, opts ReadOptions) error {
	var even, uneven []byte
	for _, delimiter := range opts.delimiters() {
		trial := *l
		trial.setDelimiter(delimiter, head)
		widths := trial.sampleWidths(head)
		if len(widths) == 0 || slices.Max(widths) == 1 {
			continue
		}
		want := cmp.Or(len(opts.Columns), widths[0])
		if slices.Min(widths) == want && slices.Max(widths) == want {
			even = append(even, delimiter)
		} else {
			uneven = append(uneven, delimiter)
		}
	}
	candidates := even
	if len(even) == 0 {
		candidates = uneven
	}
	switch {
	case len(candidates) == 0: // The file has one column.
	case len(candidates) == 1, opts.Format == TSV && candidates[0] == '\t':
		l.setDelimiter(candidates[0], head)
	default:
		return fmt.Errorf("with no header, the cells could be separated by %q or by %q; say which with --delimiter", candidates[0], candidates[1])
	}
	return nil
}

// setDelimiter also notes whether the file puts a space after it, as people do who type one.
func (l *layout) setDelimiter(delimiter byte, head []byte) {
	following := func(text string) int { return bytes.Count(head, append([]byte{delimiter}, text...)) }
	spaces := following(" ")
	neutral := following(`"`) + following("\n") + following("\r")
	l.delimiter = delimiter
	l.padded = delimiter != '\t' && spaces > neutral && spaces+neutral == following("")
}

func (l *layout) nameColumns(opts ReadOptions) error {
	var header [][]byte
	for _, name := range opts.Columns {
		header = append(header, []byte(strings.TrimSpace(name)))
	}
	if wanted := opts.wantedColumns(); !hasColumns(header, wanted) {
		return fmt.Errorf("--columns must have %s; name others with --key and --value, or keep whole rows with --row%s", describeColumns(wanted), opts.keyHint())
	}
	return l.setHeader(header, opts)
}

// numberColumns takes the first row's width for the table's.
func (l *layout) numberColumns(widths []int, opts ReadOptions) error {
	if len(widths) > 0 {
		l.width = widths[0]
	}
	names := slices.Clone(opts.Keys)
	if len(names) == 0 {
		names = []string{"1"}
	}
	keyCount := len(names)
	if opts.Row == "" {
		names = append(names, cmp.Or(opts.Value, "2"))
	}
	var positions []int
	for _, name := range names {
		number, err := strconv.Atoi(name)
		if err != nil || number < 1 {
			return fmt.Errorf("with no header a column goes by its number, from 1, not %q; or name them all with --columns%s", name, opts.keyHint())
		}
		l.width = max(l.width, number) // A row that lacks the column is then too short.
		positions = append(positions, number-1)
	}
	l.keys, l.value = positions[:keyCount], noColumn
	if opts.Row == "" {
		l.value = positions[keyCount]
	}
	return nil
}
