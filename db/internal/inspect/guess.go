package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/sstable"
)

// guessStoreID returns the store that has the most bytes here.
func (s *store) guessStoreID() (id uint64) {
	bytes := map[uint64]int64{}
	for _, f := range s.files {
		bytes[f.StoreID] += f.bytes
		if bytes[f.StoreID] >= bytes[id] {
			id = f.StoreID
		}
	}
	return id
}

// guess stands in for a lost manifest with what the other files say of themselves.
func (s *store) guess(ctx context.Context) error {
	for _, f := range s.files {
		var err error
		if f.Ext == volume.TableExt {
			err = s.describe(ctx, f)
		} else {
			s.logs = append(s.logs, f)
		}
		if damage, ok := asDamage(err, f.path()); ok {
			damage.Detail += "; the whole file is left out, though a crash may merely have left it unfinished"
			s.report(damage, allKeys, true)
		} else if err != nil {
			return err
		}
	}
	s.guessPrefixes()
	return s.guessFlushedSeq(ctx)
}

// guessPrefixes takes the rule of the table that was written last.
func (s *store) guessPrefixes() {
	if len(s.tables) > 0 {
		s.manifest.Prefixes = slices.MaxFunc(s.tables, func(a, b table) int { return cmp.Compare(a.Num, b.Num) }).meta.Prefixes
	}
}

func (s *store) describe(ctx context.Context, f file) error {
	source := s.Volumes.TableFile(f.volume, f.Num)
	defer source.Close()
	meta, books, err := sstable.Describe(ctx, source, f.bytes)
	if err != nil {
		return err
	}
	meta.Span, meta.Samples = meta.Span.Clone(), nil // so as not to hold the summary
	for _, listed := range s.manifest.Tables() {     // an outdated manifest is still right about the tables that it has
		if listed.ID == meta.ID {
			s.tables = append(s.tables, table{f, listed.FileMeta(), listed.Span.Start})
			return nil
		}
	}
	s.tables = append(s.tables, table{f, &meta, nil})
	if len(books) > len(s.manifest.Books) { // a store only adds to them
		s.manifest.Books = books
	}
	if meta.SeqBase > 0 {
		const detail = "only the manifest knew when this ingested table was committed; writes made during the ingest may hide its values"
		s.report(wire.Damage{File: f.path(), Detail: detail}, meta.Span, true)
	}
	return nil
}

// guessFlushedSeq finds the last gap in the log that tables reach across. Frames before
// it were flushed long ago, and replaying them could bring deleted keys back. The
// tables' own last write will not do: a crash may have cut their flush short.
func (s *store) guessFlushedSeq(ctx context.Context) error {
	var inTables, last keys.Seq
	for _, t := range s.tables {
		inTables = max(inTables, t.meta.Newest())
	}
	type frame struct{ first, last keys.Seq }
	var frames []frame
	err := s.frames(ctx, func(_ file, first keys.Seq, b *batch.Batch) {
		frames = append(frames, frame{first, first + keys.Seq(b.Count) - 1})
	})
	slices.SortFunc(frames, func(a, b frame) int { return cmp.Compare(a.first, b.first) })
	for _, f := range frames {
		followsGap := f.first != last+1
		if followsGap && last < inTables {
			s.manifest.FlushedSeq = min(f.first-1, inTables)
		}
		last = f.last
	}
	return err
}
