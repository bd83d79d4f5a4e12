package warm

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

// saver turns the cache's hot entries into a file.
type saver struct {
	tree    *tree.Tree
	version *tree.Version
	header  header
	places  map[*tree.Table]int
	owners  map[cache.Owner]*tree.Table
}

func newSaver(t *tree.Tree, v *tree.Version) *saver {
	s := &saver{
		tree: t, version: v, header: header{nonce: rand.Uint64()},
		places: map[*tree.Table]int{}, owners: map[cache.Owner]*tree.Table{},
	}
	// A record may have been packed with a book that is newer than v.
	s.header.books = sumBooks(t.Manifest().Books)
	for _, table := range v.ByNum {
		s.places[table], s.owners[table.CacheOwner()] = len(s.header.tables), table
		s.header.tables = append(s.header.tables, table.ID)
	}
	return s
}

// items yields what is worth saving, hottest first. Each is valid until the next.
func (s *saver) items(ctx context.Context) iter.Seq[*item] {
	records := s.tree.Records.Owner()
	owned := func(o cache.Owner) bool { return o == records || s.owners[o] != nil }
	return func(yield func(*item) bool) {
		var it item
		var buf []byte
		for hot := range s.tree.Env.Cache.Hot(ctx, owned) {
			it = item{tables: it.tables[:0]}
			if hot.Class == cache.Record {
				if record, ok := s.tree.Records.Current(hot, &buf); ok {
					it.record, it.tables = record, s.appendHolders(it.tables, &record)
				}
			} else if offset, ok := s.owners[hot.Owner].HotBlock(hot, &buf); ok {
				it.offset, it.block = offset, buf
				it.tables = append(it.tables, s.places[s.owners[hot.Owner]])
			}
			fits := len(it.record.Key)+len(it.record.Payload)+len(it.block) <= maxItemBytes
			if len(it.tables) > 0 && fits && !yield(&it) {
				return
			}
		}
	}
}

// appendHolders appends the places of the tables that may hold a cached record. There
// are none if it comes from a flush since the version, or if a merge may have dropped it.
func (s *saver) appendHolders(places []int, e *keys.Entry) []int {
	expired := e.Payload.Deadline() != 0 && s.tree.Clock.Horizon().Hides(e)
	newerBook := e.Payload.Kind() >= keys.FirstBook && uint64(e.Payload.Kind()-keys.FirstBook) >= s.header.books.count
	if expired || newerBook || e.Payload.Kind() < keys.Raw {
		return places
	}
	for i := range s.version.Runs {
		if t := s.version.Runs[i].Holding(e.Key); t != nil && t.Oldest() <= e.Seq && e.Seq <= t.Newest() {
			places = append(places, s.places[t])
		}
	}
	return places
}

// frames yields the file in pieces, of at most maxBytes in all, and counts the items in them.
// It yields nothing if there are under minItems.
func (s *saver) frames(ctx context.Context, maxBytes int64, minItems int, count *int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		const framing = lengthBytes + wire.ChecksumBytes
		pending := appendFrame(nil, s.header.encode(), s.tree.Manifest().StoreID)
		total, salt := int64(len(pending)), s.header.nonce
		var body []byte
		endFrame := func() bool {
			salt++
			pending, total = appendFrame(pending, body, salt), total+int64(len(body))+framing
			body = body[:0]
			if *count < minItems {
				return true
			}
			piece := pending
			pending = pending[:0]
			return yield(piece)
		}
		for it := range s.items(ctx) {
			longer := it.append(body)
			if total+int64(len(longer))+framing > maxBytes {
				break
			}
			body = longer
			*count++
			if len(body) >= frameBytes && !endFrame() {
				return
			}
		}
		endFrame()
	}
}

// writeFile makes the file at path from pieces, unless there are none. It needs no
// temporary name, since the first part of a file is as good as a smaller one.
func writeFile(ctx context.Context, fs vfs.FS, path string, pieces iter.Seq[[]byte]) (bytes int64, err error) {
	var file vfs.File
	var out *vfs.Writer
	for piece := range pieces {
		if file == nil {
			if file, err = fs.Create(ctx, path, vfs.SyncLater); err != nil {
				return 0, err
			}
			out = vfs.NewWriter(ctx, file, 0)
		}
		if _, err := out.Write(piece); err != nil {
			break // Finish repeats it
		}
	}
	if file == nil {
		return 0, ctx.Err()
	}
	if err = out.Finish(); err == nil {
		err = file.Sync(ctx)
	}
	return out.Offset(), errors.Join(err, file.Close())
}
