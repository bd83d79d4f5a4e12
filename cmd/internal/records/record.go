package records

import (
	"fmt"
	"time"
	"unicode"
	"unicode/utf8"
)

// Record is one entry of a store.
type Record struct {
	Key, Value []byte
	Deadline   time.Time // zero if the entry never expires
}

// Names of columns and fields. Those that change how a row is read have a
// prefix, so that a user's own column is not mistaken for one of them.
const (
	KeyField     = "key"
	ValueField   = "value"
	expiresField = "sluice_expires"
	escapedField = "sluice_escaped"
)

const (
	// maxRecordBytes holds the largest key and value that a store accepts.
	maxRecordBytes = 257 << 20

	// maxLineBytes holds that record in base64.
	maxLineBytes = (maxRecordBytes + 2) / 3 * 4

	// maxTextBytes is the longest key or value written as text. Longer ones are
	// written in base64, because escapes could make them outgrow maxLineBytes.
	maxTextBytes = 8 << 20

	// bufferBytes makes the cost of each system call negligible.
	bufferBytes = 256 << 10
)

// isText reports whether b can be written as text: it is UTF-8, and holds
// nothing that a terminal would obey other than tabs and line breaks.
func isText(b []byte) bool {
	if len(b) > maxTextBytes {
		return false
	}
	for i := 0; i < len(b); {
		if len(b)-i >= 8 && allPrintable(little.Uint64(b[i:])) {
			i += 8
			continue
		}
		c := b[i]
		printable := ' ' <= c && c <= '~'
		whitespace := c == '\t' || c == '\n' || c == '\r'
		if printable || whitespace {
			i++
			continue
		}
		r, size := utf8.DecodeRune(b[i:])
		if size == 1 || unicode.IsControl(r) {
			return false
		}
		i += size
	}
	return true
}

// allPrintable reports whether each of eight bytes is from ' ' to '~': below
// that, subtracting ' ' sets a byte's top bit, and above it, adding 1 does.
func allPrintable(word uint64) bool {
	const each = 0x0101010101010101
	return (word|(word-' '*each)|(word+each))&(0x80*each) == 0
}

// appendDeadline appends nothing for the zero time.
func appendDeadline(dst []byte, t time.Time) ([]byte, error) {
	if t.IsZero() {
		return dst, nil
	}
	dst, err := t.UTC().AppendText(dst)
	if err != nil {
		return nil, fmt.Errorf("only the binary format can hold the deadline %v: %w", t, err)
	}
	return dst, nil
}

func parseDeadline(text []byte) (time.Time, error) {
	if len(text) == 0 {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339Nano, string(text))
	if err != nil {
		return time.Time{}, fmt.Errorf("%s is %.40q; want a time such as 2031-05-06T07:08:09Z", expiresField, text)
	}
	return t, nil
}
