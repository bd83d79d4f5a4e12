package records

import (
	"bytes"
	"encoding/json/jsontext"
)

// appendCSVRow appends cells with commas between them, in quotes only where they need them.
func appendCSVRow(dst []byte, cells [][]byte) []byte {
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		if !bytes.ContainsAny(cell, ",\"\r\n") {
			dst = append(dst, cell...)
			continue
		}
		dst = append(dst, '"')
		dst = append(dst, bytes.ReplaceAll(cell, []byte(`"`), []byte(`""`))...)
		dst = append(dst, '"')
	}
	return dst
}

// appendJSONRow appends an object of strings, or with no names an array.
// Numbers stay strings, so that 007 and 1.10 keep their digits.
func appendJSONRow(dst []byte, names []string, cells [][]byte) (_ []byte, err error) {
	brackets := "{}"
	if names == nil {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		if names != nil {
			if dst, err = jsontext.AppendQuote(dst, names[i]); err != nil {
				return nil, errNotUTF8
			}
			dst = append(dst, ':')
		}
		if dst, err = jsontext.AppendQuote(dst, cell); err != nil {
			return nil, errNotUTF8
		}
	}
	return append(dst, brackets[1]), nil
}
