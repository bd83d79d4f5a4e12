package model

import (
	"math"
	"slices"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/pressure"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
)

const (
	// A record of a 16-byte key and a 1 KiB value that compresses to half takes this much in a table, and in a memtable.
	recordBytes, memtableRecordBytes = 545, 590
	// usable is the part of the bandwidth that the limiter hands out.
	usable = 0.97
	// flushShare is what flushes get of the bandwidth beside a merge, by the limiter's weights.
	flushShare = 10.0 / 11
	// scanShare is the part of the operations that scans take, where there are any.
	scanShare = 3
)

type machine struct{ memoryBytes, bytesPerSec, iops int64 }

// workload is what the writers write, as fast as they are let.
type workload struct {
	overwrites bool // the keys of a store that is already there, evenly; or else new keys
	timeSeries bool // ascending keys, which expire when the store has reached its size
	scans      bool
}

// store is a modelled store at one moment.
type store struct {
	machine
	workload
	tables
	size    int64 // of the live data, once it is all there
	limits  *pressure.Limits
	merges  []*merge
	writing bool

	seconds      float64
	writtenBytes float64 // by the users
	unflushed    float64
	lastFlushed  uint64 // the end of the keys of a time series that are in tables
	measures
}

// merge is a running merge, in the middle of a step.
type merge struct {
	plan                 *compaction.Plan
	step                 stretch
	outputBytes          float64
	costBytes, doneBytes float64 // read and written
	began                float64
}

func newStore(m machine, w workload, size int64) *store {
	s := &store{machine: m, workload: w, size: size, tables: tables{trimmed: map[uint64]int64{}}, writing: true}
	if w.overwrites {
		all := stretch{0, endOfKeys}
		s.add(0, s.cut(all, float64(size), s.minTableBytes(), false))
		s.refence(memplan.MinSlice.Of(s.memoryBytes))
		s.levels = nil // it is cut again, now that there are fences and a size
		row := s.cut(all, float64(size), s.minTableBytes(), false)
		s.bytes = 0
		s.add(0, row)
	}
	return s
}

func (s *store) minTableBytes() int64 { return memplan.MinTable.Of(s.memoryBytes) }

func (s *store) running() (plans []*compaction.Plan) {
	for _, m := range s.merges {
		plan := *m.plan
		plan.Done = m.doneBytes / m.costBytes * m.step.width() / stretchOf(plan.Span).width()
		plans = append(plans, &plan)
	}
	return plans
}

// review asks the policy and the picker, and starts the merges that they choose.
func (s *store) review() *compaction.Tree {
	s.markExpired()
	t := &compaction.Tree{
		Levels: s.levels, Fences: s.fences, Running: s.running(),
		GarbageFloor: s.memoryBytes, SmallTableBytes: s.minTableBytes() / 8,
		MinStepBytes:  pressure.MinStepBytes(s.bytes, s.memoryBytes),
		FilteredBytes: pressure.FilteredBytes(s.bytes, s.bytes/recordBytes, s.memoryBytes),
	}
	s.limits = pressure.Decide(&pressure.Store{
		Volumes: []pressure.Volume{{FreeBytes: 10 * s.size, BytesPerSec: s.bytesPerSec, IOPS: s.iops, TakesTables: true, TakesLog: true}},
		Tree:    pressure.TreeOf(t, s.bytes), Recent: s.activity(t), Processors: 2, MemoryBytes: s.memoryBytes,
	})
	s.limits.Steer(t)
	for plan := compaction.Pick(t); plan != nil; plan = compaction.Pick(t) {
		plan = plan.From(plan.Span.Start, nil) // a copy, since the levels are changed in place
		s.merges = append(s.merges, s.beginStep(plan))
		t.Running = append(t.Running, plan)
	}
	return t
}

func (s *store) activity(t *compaction.Tree) pressure.Activity {
	a := pressure.Activity{Measured: true, WritersWaited: s.writing}
	if len(s.merges) > 0 {
		a.MergeBytesPerSec = s.bytesPerSec / 2
	}
	if s.scans && t.Runs() > 0 {
		a.Scans, a.BlockMisses = 1, s.iops/scanShare
		a.ExtraReads = a.BlockMisses - a.BlockMisses/int64(t.Runs())
	}
	return a
}

// timeAt returns the key that a time series has reached after so many bytes.
func (s *store) timeAt(bytes float64) uint64 {
	const mostSizes = 8 // that a run writes
	return uint64(max(bytes, 0) / float64(s.size) / mostSizes * endOfKeys)
}

func (s *store) unexpired() stretch {
	if !s.timeSeries {
		return stretch{0, endOfKeys}
	}
	return stretch{s.timeAt(s.writtenBytes - float64(s.size)), endOfKeys}
}

func (s *store) markExpired() {
	live := s.unexpired()
	for _, level := range s.levels {
		for _, table := range level {
			own := stretchOf(table.Span)
			if own.from >= live.from {
				break
			}
			table.DeadBytes = table.Bytes - int64(s.bytesIn([]*compaction.Table{table}, live))
		}
	}
}

// merged returns what a plan reads and writes within a stretch of keys.
func (s *store) merged(plan *compaction.Plan, step stretch) (inputBytes, outputBytes float64) {
	allKeys := float64(s.size) * step.width() / endOfKeys
	missed := 1.0 // the part of the keys that no input has
	for _, inputs := range plan.Inputs {
		level := s.current(plan, inputs)
		bytes := s.bytesIn(level, step)
		inputBytes += bytes
		outputBytes += s.bytesIn(level, step.within(s.unexpired()))
		missed *= 1 - min(bytes/allKeys, 1)
	}
	if s.overwrites {
		outputBytes = allKeys * (1 - missed)
	}
	return inputBytes, outputBytes
}

// current returns the tree's own description of one row of a plan's inputs.
func (s *store) current(plan *compaction.Plan, inputs []*compaction.Table) []*compaction.Table {
	for _, level := range s.levels[plan.Low:min(plan.High+1, len(s.levels))] {
		if first, _ := keys.Overlapping(level, spanOf, inputs[0].Span); first < len(level) && level[first].Num == inputs[0].Num {
			return level[first : first+len(inputs)]
		}
	}
	panic("a merge's inputs have left its levels")
}

func (s *store) beginStep(plan *compaction.Plan) *merge {
	m := &merge{plan: plan, step: stretchOf(plan.Span), began: s.seconds}
	// The bytes are spread evenly, so the first table or so tells how far a step reaches.
	sample := stretch{m.step.from, m.step.at(min(float64(s.limits.StepBytes)/float64(plan.Bytes), 1))}
	input, output := s.merged(plan, sample)
	if reach := float64(s.limits.StepBytes) / max(output, input/2, 1) * sample.width(); reach < m.step.width() {
		m.step.to = m.step.at(reach / m.step.width())
	}
	input, m.outputBytes = s.merged(plan, m.step)
	m.costBytes = max(input+m.outputBytes, 1)
	return m
}

func (s *store) endStep(m *merge) {
	s.noteStep(m)
	plan := m.plan
	row := s.cut(m.step.within(s.unexpired()), m.outputBytes, s.minTableBytes(), s.overwrites && !plan.Bottom)
	s.consume(plan, m.step.to)
	s.add(plan.Low, row)
	s.merges = slices.DeleteFunc(s.merges, func(other *merge) bool { return other == m })
	running := s.running()
	var rest *compaction.Plan
	if m.step.to < stretchOf(plan.Span).to {
		rest = plan.From(keyAt(m.step.to), func(t *compaction.Table) float64 {
			return stretch{m.step.to, stretchOf(t.Span).to}.width() / stretchOf(t.Span).width()
		})
		running = append(running, rest)
	}
	s.levels = compaction.Sink(s.levels, min(plan.Low+1, len(s.levels)), spanOf, running)
	if rest != nil {
		s.merges = append(s.merges, s.beginStep(rest))
	}
}

func (s *store) flush() {
	covered, bytes := stretch{0, endOfKeys}, s.unflushed
	if s.timeSeries {
		covered = stretch{s.timeAt(s.writtenBytes - s.unflushed), s.timeAt(s.writtenBytes)}
		covered.from = max(covered.from, s.lastFlushed)
		s.lastFlushed = covered.to
	}
	if s.overwrites { // some keys were written twice
		bytes = float64(s.size) * -math.Expm1(-s.unflushed/float64(s.size))
	}
	s.unflushed = 0
	s.noteFlush(bytes)
	top := len(s.levels)
	s.add(top, s.cut(covered, bytes, s.minTableBytes(), s.overwrites))
	s.levels = compaction.Sink(s.levels, top, spanOf, s.running())
	s.refence(memplan.MinSlice.Of(s.memoryBytes))
}

// advance runs until the next flush or step ends. It reports whether anything was going on.
func (s *store) advance() bool {
	t := s.review()
	memtables := pressure.Memtables{PoolLimitBytes: s.memoryBytes, Stores: 1, LoadingStores: 1}
	const stored = float64(recordBytes) / memtableRecordBytes
	flushBytes := float64(s.limits.MemtableBytes(memtables)) * stored

	bandwidth, writeRate := usable*float64(s.bytesPerSec), 0.0
	if s.writing {
		writeRate = min(s.limits.Rate(memtables)*stored, bandwidth)
	}
	if len(s.merges) > 0 {
		writeRate = min(writeRate, flushShare*bandwidth)
	}
	mergeRate := (bandwidth - writeRate) / float64(len(s.merges))

	seconds, first := (flushBytes-s.unflushed)/writeRate, (*merge)(nil)
	for _, m := range s.merges {
		if left := (m.costBytes - m.doneBytes) / mergeRate; !(left >= seconds) {
			seconds, first = left, m
		}
	}
	if writeRate == 0 && first == nil {
		return false
	}
	s.noteTree(t, seconds)
	s.seconds += seconds
	s.unflushed += writeRate * seconds
	s.writtenBytes += writeRate * seconds
	for _, m := range s.merges {
		m.doneBytes += mergeRate * seconds
	}
	if first != nil {
		s.endStep(first)
	} else {
		s.flush()
	}
	return true
}
