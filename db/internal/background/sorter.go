package background

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

const (
	// Unsorted input fills one buffer of this part of the memory while another is written.
	sortBufferShare, maxSortBufferBytes = 4, 512 << 20
	// Its runs are all cut at the same keys, into this many parts, or no merge of them would be short of the whole.
	sortParts = 12
	// maxIngestRuns leaves room under compaction.MaxRuns for the runs that urgent merges leave.
	maxIngestRuns = compaction.MaxRuns - compaction.UrgentRuns
)

// sorter turns writes, which it numbers from 1, into sorted runs of tables.
type sorter struct {
	w       *Worker
	ctx     context.Context
	version *tree.Version
	intake  *intake // nil if it only deletes

	count   keys.Seq
	runs    [][]*tree.Table // oldest first
	deletes rangedel.Set

	fences  [][]byte // the store's, and those chosen from the first full buffer
	sorted  *output
	buffer  *memtable.Memtable
	spilled chan spill // not nil while a buffer is being written
}

type spill struct {
	tables []*tree.Table
	err    error
}

func (s *sorter) newOutput() *output {
	out := s.w.newOutput(s.ctx, s.version, s.version.Runs, s.w.tree.Env.Arena.Limit()/sortBufferShare, nil)
	out.opts.SeqBase, out.intake = s.w.tree.Visible(), s.intake
	if s.fences != nil {
		out.fences = s.fences
	}
	return out
}

func (s *sorter) chooseFences() {
	s.buffer.Sort()
	s.fences = append([][]byte{}, s.version.Manifest.Fences...)
	for part := 1; part < sortParts; part++ {
		for e := range s.buffer.Part(part, sortParts) {
			s.fences = append(s.fences, bytes.Clone(e.Key))
			break
		}
	}
	slices.SortFunc(s.fences, bytes.Compare)
	s.fences = slices.DeleteFunc(s.fences, func(fence []byte) bool { return len(fence) == 0 }) // which would mean no end
}

// addSorted takes writes whose keys follow all before them. It cannot be mixed with addUnsorted.
func (s *sorter) addSorted(b *batch.Batch) error {
	for key, payload := range b.All() {
		if err := s.addNext(key, payload); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) addNext(key []byte, payload keys.Payload) error {
	if s.sorted == nil {
		s.sorted = s.newOutput()
		s.count++
	}
	return s.sorted.add(&keys.Entry{Key: key, Seq: s.count, Payload: payload}, compaction.Verdict{Keep: payload, Newest: true}, false)
}

// addUnsorted takes writes in any order.
func (s *sorter) addUnsorted(b *batch.Batch) error {
	arena := s.w.tree.Env.Arena
	if s.buffer == nil {
		s.buffer = memtable.New(arena, s.count)
	}
	if s.count = s.buffer.Add(b); s.buffer.Bytes() < min(arena.Limit()/sortBufferShare, maxSortBufferBytes) {
		return nil
	}
	if s.fences == nil {
		s.chooseFences()
	}
	return s.spill()
}

// spill starts to write the buffer as a run, once the one before is written.
func (s *sorter) spill() error {
	if err := s.collect(); err != nil || s.buffer == nil {
		return err
	}
	for f := range s.buffer.Deletes().All() {
		s.deletes = s.deletes.With(f)
	}
	buffer, out, sieve, done := s.buffer, s.newOutput(), lastWrites(), make(chan spill, 1)
	s.buffer, s.spilled = nil, done
	go func() {
		var err error
		for e := range buffer.All() {
			if err = out.add(e, sieve.Judge(e), false); err != nil {
				break
			}
		}
		buffer.Unref()
		tables, err := out.finish(err)
		done <- spill{tables, err}
	}()
	return nil
}

func (s *sorter) collect() error {
	if s.spilled == nil {
		return nil
	}
	done := <-s.spilled
	s.spilled = nil
	s.addRun(done.tables)
	return done.err
}

func (s *sorter) addRun(tables []*tree.Table) {
	if len(tables) > 0 {
		s.runs = append(s.runs, tables)
	}
}

// lastWrites keeps the last write to each key. Its clock stands at 0: expiry can wait for a merge.
func lastWrites() *compaction.Sieve {
	return &compaction.Sieve{Readers: []compaction.Reader{{Seq: keys.MaxSeq}}}
}

// finish makes the runs durable, and few enough.
func (s *sorter) finish() error {
	if out := s.sorted; out != nil {
		s.sorted = nil
		tables, err := out.finish(nil)
		s.addRun(tables)
		return err
	}
	if err := errors.Join(s.spill(), s.collect()); err != nil {
		return err
	}
	for at := 0; len(s.runs) > maxIngestRuns; at++ {
		if at >= len(s.runs)-1 {
			at = 0
		}
		end := min(at+compaction.MaxRuns, at+len(s.runs)-maxIngestRuns+1, len(s.runs))
		var inputs []tree.Run
		for _, tables := range s.runs[at:end] {
			setSeqBase(tables, 0)
			inputs = append(inputs, tree.Run{Tables: tables})
		}
		tables, err := s.w.rewrite(s.ctx, inputs, lastWrites(), s.newOutput(), new(atomic.Int64))
		if err != nil {
			return err
		}
		merged := slices.Concat(s.runs[at:end]...)
		if s.w.tree.Discard(merged...); s.intake != nil {
			s.intake.bytes.Add(-sumBytes(merged))
		}
		s.runs = slices.Replace(s.runs, at, end, tables)
	}
	return nil
}

func setSeqBase(tables []*tree.Table, base keys.Seq) {
	for _, t := range tables {
		t.SeqBase = base
	}
}

// discard gives up all that s still owns. Its context must have ended.
func (s *sorter) discard() {
	_ = s.collect()
	if s.sorted != nil {
		_, _ = s.sorted.finish(context.Canceled)
	}
	if s.buffer != nil {
		s.buffer.Unref()
	}
	s.w.tree.Discard(slices.Concat(s.runs...)...)
}
