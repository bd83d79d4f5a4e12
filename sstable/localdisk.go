package sstable

import (
	"context"

	"github.com/sluice/sluice/cache/local"
	"github.com/sluice/sluice/vfs"
)

// UseLocalDisk adds that tier. It must be called before any table is read or written.
func (s *Source) UseLocalDisk(c *local.Client) { s.local = c }

// Forget says that a table, finished or not, has been deleted.
func (s *Source) Forget(meta *Meta) { s.local.Forget(meta.ID) }

func (r *Reader) localRange(at extent) local.Range {
	return local.Range{Table: r.meta.ID, Offset: at.start, Bytes: at.size()}
}

// readLocal returns nil if the local disk lacks the extent, which it may then load for the next reader.
func (r *Reader) readLocal(ctx context.Context, at extent, why Purpose) *vfs.Buffer {
	wanted := why == ForLookup
	buf := r.source.local.Read(ctx, r.localRange(at), wanted)
	if buf == nil && why != ForMerge {
		r.source.local.Missed(r.localRange(at), r.file, r.meta.Bytes, wanted)
	}
	return buf
}

// dropLocal reports whether damaged bytes may have come from the local disk.
func (r *Reader) dropLocal(at extent) bool {
	r.source.local.Drop(r.localRange(at))
	return r.source.local != nil
}
