package records

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An escaped cell starts with one of these, which no spreadsheet takes for a formula.
const (
	textPrefix   = "'"       // then text, in which %XX stands for a byte
	base64Prefix = "base64:" // then any bytes
)

const (
	// formulaSigns start a formula, in their ASCII and full-width forms.
	formulaSigns = "=+-@＝＋－＠"

	// separators end a cell in one spreadsheet or another.
	separators = ",;\t\n\r"
)

var isSeparator = func() (set [256]bool) {
	for _, c := range separators {
		set[c] = true
	}
	return set
}()

// escapeMark is a row's entry in the column escapedField.
type escapeMark int

const (
	keyEscaped escapeMark = 1 << iota
	valueEscaped
)

var markNames = []string{keyEscaped: "key", valueEscaped: "value", keyEscaped | valueEscaped: "both"}

func parseEscapeMark(cell []byte) (escapeMark, error) {
	mark := slices.IndexFunc(markNames, func(name string) bool { return name == string(cell) })
	if mark < 0 {
		return 0, fmt.Errorf("%s is %.40q; want key, value, both or nothing", escapedField, cell)
	}
	return escapeMark(mark), nil
}

func needsEscape(text []byte, delimiter byte) bool {
	if startsFormula(text) || bytes.HasPrefix(text, []byte("\t")) {
		return true
	}
	for _, c := range []byte(separators) { // One vectorized search for each beats one pass byte by byte.
		for rest := text; ; {
			i := bytes.IndexByte(rest, c)
			if i < 0 {
				break
			}
			rest = rest[i+1:]
			if isHazard(c, rest, delimiter) {
				return true
			}
		}
	}
	return false
}

// isHazard reports whether a separator in a cell must be escaped. rest is what follows it.
func isHazard(separator byte, rest []byte, delimiter byte) bool {
	switch separator {
	case '\r': // CSV readers drop it.
		return true
	case delimiter: // Our quotes keep the cell whole.
		return false
	}
	// A spreadsheet that expects this separator ignores our quotes, and starts a cell here.
	return startsFormula(rest)
}

// startsFormula looks past the padding and quotes that a spreadsheet may strip.
func startsFormula(text []byte) bool {
	text = bytes.TrimLeftFunc(text, func(r rune) bool {
		isPadding := unicode.IsSpace(r) && r != '\n' && r != '\t'
		return isPadding || r == '"'
	})
	first, _ := utf8.DecodeRune(text)
	return strings.ContainsRune(formulaSigns, first)
}

func appendEscaped(dst, text []byte, delimiter byte) []byte {
	const digits = "0123456789ABCDEF"
	dst = append(dst, textPrefix...)
	for i, c := range text {
		hazard := isSeparator[c] && isHazard(c, text[i+1:], delimiter)
		if hazard || c == '%' {
			dst = append(dst, '%', digits[c>>4], digits[c&0xf])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// cellDecoder keeps the buffer for one column's escaped cells.
type cellDecoder struct{ data []byte }

// decode returns the bytes that a cell stands for, which are valid as long as
// the cell is and until the next call.
func (d *cellDecoder) decode(cell []byte, escaped bool) (_ []byte, err error) {
	switch {
	case !utf8.Valid(cell):
		return nil, errNotUTF8
	case !escaped:
		return cell, nil
	case bytes.HasPrefix(cell, []byte(base64Prefix)):
		d.data, err = decodeBase64(d.data, cell[len(base64Prefix):])
	case bytes.HasPrefix(cell, []byte(textPrefix)):
		d.data, err = appendUnescaped(d.data[:0], cell)
	default:
		err = fmt.Errorf("%s marks the cell %.40q, which starts with neither %s nor %s; clear the mark if you edited the cell",
			escapedField, cell, textPrefix, base64Prefix)
	}
	return d.data, err
}

func appendUnescaped(dst, cell []byte) (_ []byte, err error) {
	text := cell[len(textPrefix):]
	for {
		plain, rest, found := bytes.Cut(text, []byte("%"))
		dst = append(dst, plain...)
		if !found {
			return dst, nil
		}
		digits := rest[:min(2, len(rest))]
		dst, err = hex.AppendDecode(dst, digits)
		if err != nil || len(digits) < 2 {
			return nil, fmt.Errorf("the escaped cell %.40q has a %% without two hex digits", cell)
		}
		text = rest[2:]
	}
}
