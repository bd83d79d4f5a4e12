package model

import (
	"encoding/binary"
	"slices"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/internal/keys"
)

// A key is a position from 0 to endOfKeys.
const endOfKeys = 1 << 62

// samplesPerTable is how many keys the manifest holds of each.
const samplesPerTable = 8

// stretch is the keys from one position up to another.
type stretch struct{ from, to uint64 }

func keyAt(position uint64) []byte { return binary.BigEndian.AppendUint64(nil, position) }

func stretchOf(span keys.Span) stretch {
	return stretch{binary.BigEndian.Uint64(span.Start), binary.BigEndian.Uint64(span.End)}
}

func (s stretch) span() keys.Span { return keys.Span{Start: keyAt(s.from), End: keyAt(s.to)} }

func (s stretch) width() float64 { return float64(max(s.to, s.from) - s.from) }

func (s stretch) within(other stretch) stretch {
	return stretch{max(s.from, other.from), min(s.to, other.to)}
}

// at returns the position that is a part of the way along s, and after its start.
func (s stretch) at(part float64) uint64 { return min(s.from+1+uint64(part*s.width()), s.to) }

func spanOf(t *compaction.Table) keys.Span { return t.Span }

// tables is the tree.
type tables struct {
	levels [][]*compaction.Table
	fences [][]byte
	bytes  int64 // of the files
	// trimmed holds, by number, the bytes of each file that lie before its table's span.
	trimmed map[uint64]int64

	lastNum           uint64
	bytesUntilRefence int64
}

// bytesIn returns what a row of tables holds in s.
func (t *tables) bytesIn(row []*compaction.Table, s stretch) (bytes float64) {
	from, to := keys.Overlapping(row, spanOf, s.span())
	for _, table := range row[from:to] {
		own := stretchOf(table.Span)
		bytes += float64(table.Bytes-t.trimmed[table.Num]) * own.within(s).width() / own.width()
	}
	return bytes
}

// cut returns tables that hold so many bytes in s, cut as the engine cuts them.
func (t *tables) cut(s stretch, bytes float64, minTableBytes int64, shadowing bool) (row []*compaction.Table) {
	if bytes < 1 {
		return nil
	}
	part := float64(compaction.TableBytes(t.bytes, minTableBytes)) / bytes
	for from := s.from; from < s.to; {
		to := from + stretch{0, s.to - s.from}.at(min(part, 1))
		for _, fence := range t.fences {
			if at := binary.BigEndian.Uint64(fence); at > from {
				to = min(to, at)
				break
			}
		}
		own := stretch{from, min(to, s.to)}
		t.lastNum++
		table := &compaction.Table{Num: t.lastNum, Span: own.span(), Bytes: max(int64(bytes*own.width()/s.width()), 1)}
		if shadowing {
			table.ShadowBytes = table.Bytes
		}
		row, from = append(row, table), own.to
	}
	return row
}

// add puts new tables in a level, which may be a new one on top.
func (t *tables) add(level int, row []*compaction.Table) {
	if level == len(t.levels) {
		t.levels = append(t.levels, nil)
	}
	t.levels[level] = compaction.Insert(t.levels[level], spanOf, row...)
	for _, table := range row {
		t.bytes += table.Bytes
		t.bytesUntilRefence -= table.Bytes
	}
}

// consume drops or trims a merge's inputs, up to a position.
func (t *tables) consume(plan *compaction.Plan, upTo uint64) {
	for i, level := 0, plan.High; level >= plan.Low; level-- {
		row := t.levels[level]
		if i == len(plan.Inputs) {
			return
		}
		first, _ := keys.Overlapping(row, spanOf, plan.Inputs[i][0].Span)
		if first == len(row) || row[first].Num != plan.Inputs[i][0].Num {
			continue
		}
		end := first
		for last := first + len(plan.Inputs[i]); end < last && stretchOf(row[end].Span).to <= upTo; end++ {
			t.bytes -= row[end].Bytes
			delete(t.trimmed, row[end].Num)
		}
		if end < first+len(plan.Inputs[i]) {
			row[end] = t.trim(row[end], upTo)
		}
		t.levels[level] = slices.Delete(row, first, end)
		i++
	}
}

func (t *tables) trim(table *compaction.Table, upTo uint64) *compaction.Table {
	own := stretchOf(table.Span)
	if upTo <= own.from {
		return table
	}
	left := stretch{upTo, own.to}.width() / own.width()
	t.trimmed[table.Num] = table.Bytes - int64(left*float64(table.Bytes-t.trimmed[table.Num]))
	return &compaction.Table{
		Num: table.Num, Span: stretch{upTo, own.to}.span(), Bytes: table.Bytes, Trimmed: true,
		DeadBytes: t.trimmed[table.Num], ShadowBytes: int64(left * float64(table.ShadowBytes)),
	}
}

// refence chooses the fences anew, about as often as the engine does.
func (t *tables) refence(minSliceBytes int64) {
	const refenceShare = 32
	if t.bytesUntilRefence > 0 {
		return
	}
	t.bytesUntilRefence = t.bytes / refenceShare
	var samples []compaction.Sample
	for _, table := range slices.Concat(t.levels...) {
		for i := range samplesPerTable {
			at := stretchOf(table.Span).at((float64(i) + 0.5) / samplesPerTable)
			samples = append(samples, compaction.Sample{Key: keyAt(at), Bytes: table.Bytes / samplesPerTable})
		}
	}
	t.fences = compaction.Refence(t.fences, samples, minSliceBytes)
}
