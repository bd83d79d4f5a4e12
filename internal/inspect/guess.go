package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/manifest"
	"github.com/sluice/sluice/internal/volume"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/wal"
)

// guess stands in for a lost manifest with what the other files say of themselves.
func (s *store) guess(ctx context.Context) error {
	s.manifest = &manifest.Manifest{}
	votes := map[uint64]int{}
	for _, f := range s.files {
		var err error
		if f.ext == volume.TableExt {
			err = s.describe(ctx, f)
		} else if err = voteForStoreID(ctx, f, votes); err == nil {
			s.logs = append(s.logs, f)
		}
		if damage, ok := asDamage(err, f.path()); ok {
			damage.Detail += "; the whole file is left out, though a crash may merely have left it unfinished"
			s.report(damage, allKeys, true)
		} else if err != nil {
			return err
		}
	}
	for id, n := range votes {
		if n > votes[s.manifest.StoreID] {
			s.manifest.StoreID = id
		}
	}
	return s.guessFlushedSeq(ctx)
}

func (s *store) describe(ctx context.Context, f file) error {
	source := s.Volumes.TableFile(f.volume, f.num)
	defer source.Close()
	meta, books, err := sstable.Describe(ctx, source, f.bytes)
	if err != nil {
		return err
	}
	meta.Span, meta.Samples = meta.Span.Clone(), nil // so as not to hold the summary
	s.tables = append(s.tables, table{f, &meta})
	if len(books) > len(s.manifest.Books) { // a store only adds to them
		s.manifest.Books = books
	}
	if meta.SeqBase > 0 {
		s.report(wire.Damage{File: f.path(), Detail: "only the manifest knew when this ingested table was committed; writes made during the ingest may hide its values"}, meta.Span, true)
	}
	return nil
}

// voteForStoreID counts the frame headers of a log file for the store that each names.
func voteForStoreID(ctx context.Context, f file, votes map[uint64]int) error {
	log, err := f.volume.FS.Open(ctx, f.path())
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // it was only read
	for from := int64(0); from < f.bytes; from += vfs.MaxRequestBytes {
		buf, err := vfs.ReadRange(ctx, log, from, int(min(f.bytes-from, vfs.MaxRequestBytes)))
		if err != nil {
			return err
		}
		for at := 0; at+vfs.SectorBytes <= len(buf.Bytes); at += vfs.SectorBytes {
			if id, ok := wal.StoreIDOf(buf.Bytes[at:], f.num, from+int64(at)); ok {
				votes[id]++
			}
		}
		buf.Release()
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
	var frames [][2]keys.Seq
	err := s.frames(ctx, func(_ file, first keys.Seq, b *batch.Batch) {
		frames = append(frames, [2]keys.Seq{first, first + keys.Seq(b.Count) - 1})
	})
	slices.SortFunc(frames, func(a, b [2]keys.Seq) int { return cmp.Compare(a[0], b[0]) })
	for _, f := range frames {
		if f[0] != last+1 && last < inTables {
			s.manifest.FlushedSeq = min(f[0]-1, inTables)
		}
		last = f[1]
	}
	return err
}
