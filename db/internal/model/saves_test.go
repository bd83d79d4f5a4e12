package model

import (
	"fmt"
	"math/rand/v2"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/sstable"
)

// saves counts what the real manifest writes for the modelled tables.
type saves struct {
	manifest     *manifest.Manifest
	described    map[*compaction.Table]*manifest.Table
	random       *rand.Rand
	firstFlush   int
	writtenBytes int64 // by all but the first save, which holds everything
}

func newSaves(flushes int) *saves {
	return &saves{described: map[*compaction.Table]*manifest.Table{}, random: rand.New(rand.NewPCG(1, 1)), firstFlush: flushes}
}

func (s *saves) save(t *tables) {
	next := new(manifest.Manifest)
	if s.manifest != nil {
		next = s.manifest.Clone()
	}
	next.Fences, next.Levels = t.fences, make([][]*manifest.Table, len(t.levels))
	for i, level := range t.levels {
		for _, table := range level {
			next.Levels[i] = append(next.Levels[i], s.describe(table))
		}
	}
	if bytes := next.ModelUpdate(); s.manifest != nil {
		s.writtenBytes += bytes
	}
	s.manifest = next
}

func (s *saves) describe(table *compaction.Table) *manifest.Table {
	if described := s.described[table]; described != nil {
		return described
	}
	hex := func(position uint64) []byte { return fmt.Appendf(nil, "%016x", position) }
	own, seq := stretchOf(table.Span), table.Num<<20
	meta := sstable.Meta{
		ID: s.random.Uint64(), Bytes: table.Bytes, IndexOffset: table.Bytes, SummaryOffset: table.Bytes, Entries: table.Bytes/recordBytes + 1,
		Span: keys.Span{Start: hex(own.from), End: hex(own.to)}, MinSeq: seq, MaxSeq: seq,
	}
	for i := range samplesPerTable {
		meta.Samples = append(meta.Samples, hex(own.at((float64(i)+0.5)/samplesPerTable)))
	}
	s.described[table] = &manifest.Table{Meta: meta, Num: table.Num, CleanSeq: seq, ShadowBytes: table.ShadowBytes}
	return s.described[table]
}
