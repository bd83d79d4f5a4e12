package records

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	errNotText = errors.New("line 1: not text: unpack a compressed file, save a workbook as CSV, " +
		"or name the encoding, as in --charset utf-16le")
	errNotUTF8 = errors.New("the text is not UTF-8: name its encoding, as in --charset windows-1252")
)

// asText takes and returns what peek does. Its result is UTF-8 with no byte
// order mark, in lines that end with \n or \r\n.
func asText(in *bufio.Reader, head []byte, charset encoding.Encoding) (_ *bufio.Reader, _ []byte, err error) {
	// No byte order mark starts with ASCII, and a decoder with nothing to do would still copy everything three times.
	mayHaveMark := len(head) > 0 && head[0] >= utf8.RuneSelf
	if charset != nil || mayHaveMark {
		decoder := unicode.BOMOverride(cmp.Or(charset, encoding.Nop).NewDecoder())
		if in, head, err = peek(transform.NewReader(in, decoder)); err != nil {
			return nil, nil, err
		}
	}
	if firstLine, _, _ := bytes.Cut(head, []byte("\n")); bytes.IndexByte(firstLine, 0) >= 0 {
		return nil, nil, errNotText
	}
	if endsLinesWithCR(head) {
		return peek(transform.NewReader(in, crToNewline{}))
	}
	return in, head, nil
}

// endsLinesWithCR recognizes what spreadsheets save as "Macintosh" text.
func endsLinesWithCR(head []byte) bool {
	i := bytes.IndexAny(head, "\r\n")
	return i >= 0 && head[i] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(head[i:], "\r"), []byte("\n"))
}

type crToNewline struct{ transform.NopResetter }

func (crToNewline) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = transform.Nop.Transform(dst, src, atEOF)
	for i, c := range dst[:nDst] {
		if c == '\r' {
			dst[i] = '\n'
		}
	}
	return nDst, nSrc, err
}
