package records

import (
	"bufio"

	"encoding/json/jsontext"
)

type jsonWriter struct {
	out  *bufio.Writer
	line []byte
}

func (w *jsonWriter) Write(rec Record) (err error) {
	line := AppendJSONField(append(w.line[:0], '{'), KeyField, rec.Key)
	line = AppendJSONField(append(line, ','), ValueField, rec.Value)
	if !rec.Deadline.IsZero() {
		if line, err = appendDeadline(append(line, `,"`+expiresField+`":"`...), rec.Deadline); err != nil {
			return err
		}
		line = append(line, '"')
	}
	w.line = append(line, "}\n"...)
	_, err = w.out.Write(w.line)
	return err
}

func (w *jsonWriter) Finish() error { return w.out.Flush() }

// AppendJSONField appends "name":"text", or "name_base64":"..." if data is not text.
func AppendJSONField(dst []byte, name string, data []byte) []byte {
	dst = append(append(dst, '"'), name...)
	if isText(data) {
		dst, _ = jsontext.AppendQuote(append(dst, `":`...), data) // It fails only on invalid UTF-8.
		return dst
	}
	dst = append(dst, base64Suffix+`":"`...)
	return append(appendBase64(dst, data), '"')
}
