package records

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An escaped cell starts with one of these, which no spreadsheet takes for a formula.
const (
	textPrefix   = "'"       // then text, in which %XX stands for a byte
	base64Prefix = "base64:" // then any bytes
)

// formulaSigns start a formula, in their ASCII and full-width forms.
const formulaSigns = "=+-@＝＋－＠"

// isSeparator holds the bytes that end a cell in one spreadsheet or another.
var isSeparator = [256]bool{',': true, ';': true, '\t': true, '\n': true, '\r': true}

// escapeCell returns the cell for data, and whether that is in an escaped form.
func escapeCell(data []byte, delimiter rune) (cell string, escaped bool) {
	if !isText(data) {
		return base64Prefix + base64.StdEncoding.EncodeToString(data), true
	}
	if !needsEscape(data, delimiter) {
		return string(data), false
	}
	out := []byte(textPrefix)
	for i, c := range data {
		if c == '%' || isHazard(data, i, delimiter) {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out), true
}

func needsEscape(text []byte, delimiter rune) bool {
	if startsFormula(text) || bytes.HasPrefix(text, []byte("\t")) {
		return true
	}
	for i, c := range text {
		if isSeparator[c] && isHazard(text, i, delimiter) {
			return true
		}
	}
	return false
}

// isHazard reports whether text[i] is a carriage return, which CSV readers
// drop, or would start a cell with a formula in a spreadsheet that expects
// another delimiter than ours, and so does not honour our quotes either.
func isHazard(text []byte, i int, delimiter rune) bool {
	c := text[i]
	return c == '\r' || isSeparator[c] && rune(c) != delimiter && startsFormula(text[i+1:])
}

// startsFormula looks past the padding and quotes that a spreadsheet may strip.
func startsFormula(text []byte) bool {
	text = bytes.TrimLeftFunc(text, func(r rune) bool { return r == '"' || r != '\n' && r != '\t' && unicode.IsSpace(r) })
	first, _ := utf8.DecodeRune(text)
	return strings.ContainsRune(formulaSigns, first)
}

// appendCell appends the bytes that a cell stands for.
func appendCell(dst []byte, cell string, escaped bool) ([]byte, error) {
	if !utf8.ValidString(cell) {
		return nil, errNotUTF8
	}
	if !escaped {
		return append(dst, cell...), nil
	}
	if text, ok := strings.CutPrefix(cell, textPrefix); ok {
		text, err := url.PathUnescape(text)
		if err != nil {
			return nil, fmt.Errorf("the escaped cell %.40q has a %% without two hex digits", cell)
		}
		return append(dst, text...), nil
	}
	if text, ok := strings.CutPrefix(cell, base64Prefix); ok {
		return base64.StdEncoding.AppendDecode(dst, []byte(text))
	}
	return nil, fmt.Errorf("%s marks the cell %.40q, which starts with neither %s nor %s; clear the mark if you edited the cell",
		escapedField, cell, textPrefix, base64Prefix)
}
