package commit

import (
	"slices"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
)

// fits reports whether the disk has room for b, which takes size.
func (p *Pipeline) fits(b *batch.Batch, size int64) bool {
	if b.HasPuts {
		return p.hasRoom(size)
	}
	return p.limits.backlog.Load()+size < p.limits.conditions.Load().DeleteRoomBytes || p.dropsTable(b)
}

// hasRoom reports whether the disk can take more bytes after the backlog and a log of it.
func (p *Pipeline) hasRoom(bytes int64) bool {
	return p.limits.backlog.Load()+p.limits.memtableBytes.Load()+bytes < p.limits.conditions.Load().RoomBytes
}

// dropsTable reports whether all that b does is to delete a range that covers a table.
func (p *Pipeline) dropsTable(b *batch.Batch) bool {
	for key, payload := range b.All() {
		span := keys.Span{Start: key, End: payload.Body()}
		return b.Count == 1 && payload.Kind() == keys.DeleteRange && slices.ContainsFunc(p.tree.Manifest().Tables(), func(t *manifest.Table) bool {
			return span.Contains(t.Span.Start) && (span.Contains(t.Span.End) || slices.Equal(span.End, t.Span.End))
		})
	}
	return false
}
