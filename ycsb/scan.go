package ycsb

import (
	"bytes"
	"fmt"
)

// A scanCheck follows one scan. The scan must begin at its start key, ascend,
// and stop at its limit or else at the store's last key.
type scanCheck struct {
	phase        *phase
	limit, count int
	previous     key // the start key, until a record arrives
	err          error
}

func (s *scanCheck) begin(start key, limit int) {
	*s = scanCheck{phase: s.phase, limit: limit, previous: start}
}

func (s *scanCheck) record(key, value []byte) bool {
	switch order := bytes.Compare(key, s.previous[:]); {
	case s.count == 0 && order > 0:
		s.err = ErrNotFound
	case order < 0 || order == 0 && s.count > 0:
		s.err = fmt.Errorf("%w: key %q came after %q", ErrWrongData, key, s.previous[:])
	case s.count == s.limit:
		s.err = fmt.Errorf("%w: more than the %d records asked for", ErrWrongData, s.limit)
	default:
		s.err = s.phase.verify(key, value)
	}
	s.count++
	copy(s.previous[:], key)
	return s.err == nil
}

func (s *scanCheck) end() error {
	if s.err != nil || s.count == s.limit {
		return s.err
	}
	if s.count == 0 {
		return ErrNotFound
	}
	if last := s.phase.lastKey(); bytes.Compare(s.previous[:], last[:]) < 0 {
		return fmt.Errorf("%w: the scan ended after %d of %d records", ErrWrongData, s.count, s.limit)
	}
	return nil
}
