package ingest

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/build"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/vfs"
)

const (
	// The runs of unsorted input are all cut at the same keys, into this many parts, or no merge of them would be short of the whole.
	sortParts = 12
	// maxRuns is the most that an ingest commits. More would slow every writer at once.
	maxRuns = compaction.CrowdedRuns
)

// sorter turns writes, which it numbers from 1, into sorted runs of tables.
type sorter struct {
	*Service
	ctx        context.Context
	version    *tree.Version // when it began; not held
	addsValues bool          // so it must stay out of the reserve
	hasAdds    bool

	count      keys.Seq
	runs       [][]*tree.Table // oldest first
	deletes    rangedel.Set
	tableBytes atomic.Int64
	pacedBytes atomic.Int64 // that the worker counts as incoming

	fences  [][]byte // the store's, and those chosen from the first full buffer
	sorted  *runWriter
	buffer  *memtable.Memtable
	spilled chan spill // not nil while a buffer is being written
}

type spill struct {
	tables []*tree.Table
	err    error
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
		s.sorted = s.newRun()
		s.count++
	}
	return s.sorted.add(&keys.Entry{Key: key, Seq: s.count, Payload: payload}, compaction.Verdict{Keep: payload, Newest: true})
}

// addUnsorted takes writes in any order.
func (s *sorter) addUnsorted(b *batch.Batch) error {
	arena := s.tree.Env.Arena
	if s.buffer == nil {
		s.buffer = memtable.New(arena, s.count)
	}
	s.count = s.buffer.Add(b)
	if s.buffer.Bytes() < memplan.SortBuffer.Of(arena.Limit()) {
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
	buffer, out, retention, done := s.buffer, s.newRun(), s.lastWrites(), make(chan spill, 1)
	s.buffer, s.spilled = nil, done
	go func() {
		var err error
		for e := range retention.Fold(buffer.All()) {
			if err = out.add(e, retention.Judge(e)); err != nil {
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
		s.setRuns(append(s.runs, tables))
	}
}

// setRuns keeps the store's count of incoming runs in step.
func (s *sorter) setRuns(runs [][]*tree.Table) {
	if change := min(len(runs), maxRuns) - min(len(s.runs), maxRuns); change != 0 {
		s.worker.AddIncomingRuns(change)
	}
	s.runs = runs
}

// lastWrites keeps what the writes so far leave of each key. Its clock stands at 0: expiry can wait for a merge.
func (s *sorter) lastWrites() *compaction.Retention {
	reader := compaction.Reader{Seq: keys.MaxSeq, Deletes: rangedel.Stack{s.deletes}}
	return &compaction.Retention{Readers: []compaction.Reader{reader}, HasAdds: s.hasAdds, Codec: s.tree.Env.Codec}
}

// finish makes the runs durable.
func (s *sorter) finish() error {
	if out := s.sorted; out != nil {
		s.sorted = nil
		tables, err := out.finish(nil)
		s.addRun(tables)
		return err
	}
	return errors.Join(s.spill(), s.collect())
}

// mergeDownTo merges as few of the runs as will leave n.
func (s *sorter) mergeDownTo(n int) error {
	for len(s.runs) > n {
		width := min(len(s.runs)-n+1, compaction.MaxRuns)
		from := s.smallestRow(width)
		if err := s.mergeRuns(from, from+width); err != nil {
			return err
		}
	}
	return nil
}

// smallestRow returns where so many neighbouring runs hold the fewest bytes, so that earlier merges are not repeated.
func (s *sorter) smallestRow(width int) (from int) {
	var bytes, least int64
	for i, run := range s.runs {
		bytes += build.SumBytes(run)
		if i >= width {
			bytes -= build.SumBytes(s.runs[i-width])
		}
		if i+1 == width || i >= width && bytes < least {
			from, least = i+1-width, bytes
		}
	}
	return from
}

func (s *sorter) mergeRuns(from, to int) error {
	var inputs []tree.Run
	for _, tables := range s.runs[from:to] {
		for _, t := range tables {
			t.SeqBase = 0 // so that they are read with the ingest's own numbers
		}
		inputs = append(inputs, tree.Run{Tables: tables})
	}
	merged := slices.Concat(s.runs[from:to]...)
	s.worker.Review()
	if s.addsValues && build.SumBytes(merged) > s.writes.Limits().ValueBytes {
		return vfs.ErrNoSpace
	}
	rewrite := build.NewRewrite(s.ctx, s.tree, inputs, s.lastWrites(), new(atomic.Int64))
	tables, _, err := rewrite.Step(s.newOutput(s.ctx), math.MaxInt64)
	rewrite.Close()
	if err != nil {
		return err
	}
	s.tree.Discard(merged...)
	s.setRuns(slices.Concat(s.runs[:from], [][]*tree.Table{tables}, s.runs[to:]))
	return nil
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
	s.tree.Discard(slices.Concat(s.runs...)...)
	s.forgetRuns()
}

// forgetRuns is for runs that have been committed or discarded.
func (s *sorter) forgetRuns() {
	s.worker.AddIncomingBytes(-s.pacedBytes.Swap(0))
	s.setRuns(nil)
}
