package records

import (
	"bufio"
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// tableWriter writes CSV and TSV. A csv.Writer would need every cell copied to a string.
type tableWriter struct {
	out       *bufio.Writer
	delimiter byte
	row, cell []byte
}

func newTableWriter(out *bufio.Writer, delimiter byte) *tableWriter {
	header := strings.Join([]string{KeyField, ValueField, expiresField, escapedField}, string(delimiter))
	_, _ = out.WriteString(header + "\n") // Finish repeats any error.
	return &tableWriter{out: out, delimiter: delimiter}
}

func (w *tableWriter) Write(rec Record) (err error) {
	var mark escapeMark
	w.row = w.row[:0]
	if w.addCell(rec.Key, isBlank(rec.Key)) { // A blank key might get its row skipped as a blank one.
		mark |= keyEscaped
	}
	if w.addCell(rec.Value, false) {
		mark |= valueEscaped
	}
	if w.row, err = appendDeadline(w.row, rec.Deadline); err != nil {
		return err
	}
	w.row = append(append(append(w.row, w.delimiter), markNames[mark]...), '\n')
	_, err = w.out.Write(w.row)
	return err
}

func (w *tableWriter) Finish() error { return w.out.Flush() }

// addCell adds data and a delimiter to the row, and reports whether the cell is escaped.
func (w *tableWriter) addCell(data []byte, mustEscape bool) (escaped bool) {
	switch {
	case !isText(data):
		w.row, escaped = appendBase64(append(w.row, base64Prefix...), data), true
	case mustEscape || needsEscape(data, w.delimiter):
		w.cell = appendEscaped(w.cell[:0], data, w.delimiter)
		w.row, escaped = appendQuoted(w.row, w.cell, w.delimiter), true
	default:
		w.row = appendQuoted(w.row, data, w.delimiter)
	}
	w.row = append(w.row, w.delimiter)
	return escaped
}

// appendQuoted appends a cell, in the quotes of RFC 4180 if it needs them.
func appendQuoted(dst, cell []byte, delimiter byte) []byte {
	has := func(c byte) bool { return bytes.IndexByte(cell, c) >= 0 }
	first, _ := utf8.DecodeRune(cell)
	needsQuotes := unicode.IsSpace(first) || has(delimiter) || has('"') || has('\n')
	if !needsQuotes {
		return append(dst, cell...)
	}
	dst = append(dst, '"')
	for part := range bytes.SplitSeq(cell, []byte(`"`)) {
		dst = append(append(dst, part...), `""`...)
	}
	return dst[:len(dst)-1] // The last part ends the cell, with one quote.
}
