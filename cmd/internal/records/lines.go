package records

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// lineReader yields the lines of a text, with their endings, and counts them.
type lineReader struct {
	in   *bufio.Reader
	long []byte // holds a line that does not fit in's buffer
	line int
}

// next returns the next line, which is valid until the next call, or io.EOF.
func (r *lineReader) next() ([]byte, error) {
	r.line++
	line, err := r.in.ReadSlice('\n')
	if err == bufio.ErrBufferFull {
		r.long = append(r.long[:0], line...)
		for err == bufio.ErrBufferFull {
			if len(r.long) > maxLineBytes {
				return nil, errLineTooLong
			}
			line, err = r.in.ReadSlice('\n')
			r.long = append(r.long, line...)
		}
		line = r.long
	}
	lastWithoutNewline := err == io.EOF && len(line) > 0
	if err == nil || lastWithoutNewline {
		return line, nil
	}
	return nil, err
}

var errLineTooLong = errors.New("the line is longer than any record that a store can hold")

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
