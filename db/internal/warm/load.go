package warm

import (
	"context"
	"errors"
	"io"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/vfs"
)

// loader puts a file's items into the cache, as a reader who found them in the tables would.
type loader struct {
	tree   *tree.Tree
	header header
	known  map[uint64]int // the header's tables, by id
	items  int            // that were still good

	version *tree.Version
	live    []*tree.Table // in the order of the header; nil where the version lacks one
	added   []tree.Run    // the version's tables that the header lacks
}

// load reads frames until one is unsound, or the file ends.
func (l *loader) load(ctx context.Context, in io.Reader) (err error) {
	frames := &frameReader{in: in}
	m := l.tree.Manifest()
	if l.header, err = frames.header(m.StoreID); err != nil {
		return err
	}
	if !l.header.books.begins(m.Books) {
		return errUnusable
	}
	l.known = map[uint64]int{}
	for place, id := range l.header.tables {
		l.known[id] = place
	}
	for {
		body, err := frames.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = l.loadFrame(ctx, body)
		}
		if err != nil {
			return err
		}
	}
}

func (l *loader) loadFrame(ctx context.Context, body []byte) error {
	state, moment, err := l.tree.Acquire()
	if err != nil {
		return err
	}
	defer state.Release()
	if state.Version != l.version && !l.match(state.Version) {
		return errUnusable
	}
	var it item
	for d := (&wire.Decoder{Rest: body}); len(d.Rest) > 0; {
		if err := it.decode(d, len(l.live)); err != nil {
			return err
		}
		if !l.allLive(it.tables) {
			continue
		}
		if it.record.Payload == nil {
			l.items++
			err = l.live[it.tables[0]].RestoreBlock(ctx, it.offset, it.block)
		} else {
			err = l.restoreRecord(ctx, &it, state, &moment)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// match compares a version's tables with the header's, and reports whether they share any.
func (l *loader) match(v *tree.Version) (shared bool) {
	l.version, l.live, l.added = v, make([]*tree.Table, len(l.header.tables)), nil
	for _, run := range v.Runs {
		var added tree.Run
		for _, table := range run.Tables {
			if place, ok := l.known[table.ID]; ok {
				l.live[place], shared = table, true
			} else {
				added.Tables = append(added.Tables, table)
			}
		}
		if len(added.Tables) > 0 {
			l.added = append(l.added, added)
		}
	}
	return shared
}

func (l *loader) allLive(places []int) bool {
	for _, place := range places {
		if l.live[place] == nil {
			return false
		}
	}
	return true
}

// restoreRecord caches a record whose tables are live, unless it has been overwritten or deleted.
func (l *loader) restoreRecord(ctx context.Context, it *item, state *tree.State, moment *tree.Moment) error {
	e := &it.record
	for _, place := range it.tables {
		// A merge that is under way has trimmed the key off, and may have dropped it with its tombstone.
		if !l.live[place].Span.Contains(e.Key) {
			return nil
		}
	}
	if moment.Deletes.Covering(e) != nil {
		return nil
	}
	for _, mem := range state.Mems {
		if _, found := mem.Get(e.Key, moment.Seq); found {
			return nil
		}
	}
	for i := range l.added {
		table := l.added[i].Holding(e.Key)
		if table == nil || table.Newest() < e.Seq {
			continue
		}
		if _, maybe, err := table.Locate(ctx, e.Key, sstable.Hash(e.Key)); err != nil || maybe {
			return err
		}
	}
	l.items++
	l.tree.Records.Fill(e, moment.Seq)
	return nil
}

// readBytes keeps a few requests at the device.
const readBytes = 4 * vfs.MaxRequestBytes

// fileReader is an io.Reader of the start of a file, in large requests.
type fileReader struct {
	ctx       context.Context
	file      vfs.File
	next, end int64
	buf       *vfs.Buffer
	unread    []byte
}

func (r *fileReader) Read(p []byte) (_ int, err error) {
	if len(r.unread) == 0 {
		r.release()
		size := min(r.end-r.next, readBytes)
		if size == 0 {
			return 0, io.EOF
		}
		if r.buf, err = vfs.ReadRange(r.ctx, r.file, r.next, int(size)); err != nil {
			return 0, err
		}
		r.next, r.unread = r.next+size, r.buf.Bytes
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *fileReader) release() {
	r.buf.Release()
	r.buf = nil
}
