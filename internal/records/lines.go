package records

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// lineScanner yields the lines of a text, without their endings, and counts them.
type lineScanner struct {
	*bufio.Scanner
	line int
}

func newLineScanner(r io.Reader) *lineScanner {
	s := bufio.NewScanner(r)
	s.Buffer(nil, maxLineBytes)
	return &lineScanner{Scanner: s}
}

// next returns the next line, which is valid until the next call, or io.EOF.
func (s *lineScanner) next() ([]byte, error) {
	s.line++
	more := s.Scan()
	switch err := s.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, errLineTooLong
	case err != nil:
		return nil, err
	case !more:
		return nil, io.EOF
	}
	return s.Bytes(), nil
}

var errLineTooLong = errors.New("the line is longer than any record that a store can hold")

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
