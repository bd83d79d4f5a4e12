package sstable

import (
	"context"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/vfs"
)

const (
	// freeReadBytes is about what a volume's bandwidth allows for each of its operations.
	freeReadBytes = 32 << 10
	// maxReadBytes still fits one request once it is widened to whole sectors.
	maxReadBytes = vfs.MaxRequestBytes - 2*vfs.SectorBytes
)

// Scratch is memory that a series of point reads reuses.
type Scratch struct {
	stored, expanded, flattened []byte
	block                       []byte // in which Find last looked, unless that was flat
	entries                     entries
	blocks                      []Block
	held                        window
	flat                        cache.Shared
	from                        Tier // of the last entry found
}

// Release ends the life of the last entry found.
func (s *Scratch) Release() {
	s.held.release()
	s.flat.Release()
	s.block = nil
}

// Unpacked reports whether the last entry found came from a block that is cached with its values unpacked.
func (s *Scratch) Unpacked() bool { return s.flat.Bytes != nil }

// From returns the tier that had the last entry found.
func (s *Scratch) From() Tier { return s.from }

// Bytes returns the memory that s keeps between uses.
func (s *Scratch) Bytes() int { return cap(s.stored) + cap(s.expanded) + cap(s.flattened) }

// Locate returns the block that would hold key, or false if the filter rules it out.
// With the table's summary in memory, it makes at most one read.
func (r *Reader) Locate(ctx context.Context, key []byte, h KeyHash) (b Block, maybe bool, err error) {
	sections, err := r.sections(ctx)
	if err != nil {
		return b, false, err
	}
	i := sections.search(key)
	s := &sections[i]
	said := r.askCachedFilter(s, h, true)
	if said == absent {
		return b, false, nil
	}
	search := func(index []byte) { b = indexPage(index).blockFor(sections, i, key) }
	// Reading a filter costs what reading the block does, and pays only if the filter is then kept.
	skipsFilter := said != notCached || r.wordsToKeep() == 0
	if skipsFilter && r.viewCached(s.index, true, search) {
		return b, true, nil
	}
	maybe, err = r.readPages(ctx, s, h, search)
	return b, maybe, err
}

// MayHold asks the filter about key, if that needs no read beyond the summary.
func (r *Reader) MayHold(ctx context.Context, key []byte, h KeyHash) (maybe, known bool) {
	sections, err := r.sections(ctx)
	if err != nil {
		return false, false
	}
	said := r.askCachedFilter(&sections[sections.search(key)], h, false)
	return said == passesWhole, said == passesWhole || said == absent
}

// ReadFilter is MayHold, with a read of the filter's page if it is not in memory.
func (r *Reader) ReadFilter(ctx context.Context, key []byte, h KeyHash) (maybe bool, err error) {
	sections, err := r.sections(ctx)
	if err != nil {
		return false, err
	}
	s := &sections[sections.search(key)]
	if said := r.askCachedFilter(s, h, true); said == passesWhole || said == absent {
		return said == passesWhole, nil
	}
	return r.readPages(ctx, s, h, func([]byte) {})
}

// EntryBytes returns the mean size of the entries in key's block, or 0 if finding that would take a read.
func (r *Reader) EntryBytes(key []byte) int64 {
	sections := r.summary.Load()
	if sections == nil {
		return 0
	}
	var b Block
	i := sections.search(key)
	r.viewCached((*sections)[i].index, false, func(page []byte) {
		b = indexPage(page).blockFor(*sections, i, key)
	})
	return int64(b.size() / max(b.entries, 1))
}

// Joins reports whether one read should cover the blocks from first to last, and next too.
func (r *Reader) Joins(first, last, next Block) bool {
	return next == last || next.start-last.end <= int64(r.freeBytes()) && next.end-first.start <= maxReadBytes
}

// freeBytes returns how much a read may take in and still cost about one operation, once widened to whole sectors.
func (r *Reader) freeBytes() int {
	return min(freeReadBytes, max(r.file.OpBytes()-2*vfs.SectorBytes, 0))
}

// Cached reports whether b can probably be had without I/O.
func (r *Reader) Cached(b Block) bool { return r.inMemory(b) || r.file.IsCached(b.start, b.size()) }

// Hold reads the blocks from first to last into s, unless it has them, for calls of Find.
func (r *Reader) Hold(ctx context.Context, first, last Block, s *Scratch) error {
	if s.held.holds(r, first) && s.held.holds(r, last) {
		return nil
	}
	s.held.release()
	s.held = window{reader: r, extent: extent{first.start, last.end}}
	s.held.fill(ctx, ForLookup)
	if err := s.held.err; err != nil {
		s.held.release() // the next lookup may have a context that has not ended
		return err
	}
	r.source.reads[s.held.from].Add(1)
	return nil
}

// Find returns key's newest version in b that is no later than seq. The entry is
// valid until s is next used. It makes one read at most, or two if a cache had damaged the block.
func (r *Reader) Find(ctx context.Context, b Block, key []byte, seq keys.Seq, s *Scratch) (keys.Entry, bool, error) {
	s.flat.Release()
	if s.flat = r.flat(b); s.Unpacked() {
		s.from = Memory
		r.source.reads[Memory].Add(1)
		e, found := flatBlock(s.flat.Bytes).find(key, seq)
		return e, found, nil
	}
	stored, from, err := r.pointBlock(ctx, b, s)
	s.from = from
	if err != nil {
		return keys.Entry{}, false, err
	}
	block, err := r.expand(b, stored, &s.expanded)
	if err != nil {
		return keys.Entry{}, false, err
	}
	s.block = block
	e, found, ok := findEntry(block, key, seq, r.meta.SeqBase)
	if !ok {
		return e, false, r.damage(b.extent, "malformed block")
	}
	compressed := kindOf(stored) != keys.Raw
	slowToDecode := compressed || found && codec.Large(e.Payload)
	fromRAM := from == Memory || from == PageCache
	if fromRAM && slowToDecode && r.source.decoded.Wants(compressed) && s.entries.decode(block, r.meta.SeqBase) {
		r.keepFlat(b, s.entries.list, &s.flattened)
	}
	return e, found, nil
}

// pointBlock returns b as stored, and the tier that had it.
func (r *Reader) pointBlock(ctx context.Context, b Block, s *Scratch) (stored []byte, from Tier, err error) {
	if s.held.holds(r, b) {
		stored, err = s.held.block(ctx, b)
		return stored, s.held.from, err
	}
	// The record cache keeps what was wanted, so a block earns nothing here unless
	// its one value is too large for that.
	large := int64(b.size()) > r.pieceBytes()
	stored, from, ok := r.nearby(b, large, &s.stored)
	if !ok {
		if other := r.claim(b); other == nil {
			defer r.unclaim(b)
		} else {
			select {
			case <-other:
			case <-ctx.Done():
				return nil, Volume, ctx.Err()
			}
			stored, from, ok = r.nearby(b, large, &s.stored)
		}
	}
	if ok {
		r.source.reads[from].Add(1)
		return stored, from, nil
	}
	return r.readPointBlock(ctx, b, large, s)
}

func (r *Reader) readPointBlock(ctx context.Context, b Block, large bool, s *Scratch) (stored []byte, from Tier, err error) {
	s.blocks = append(s.blocks[:0], b)
	if r.fillsSpareRoom() { // with bandwidth that would go unused
		free := r.freeBytes()
		s.blocks, err = (&outline{reader: r}).following(ctx, s.blocks[:0], b.position, keys.Forward, keys.Span{}, reach{bytes: free, maxBytes: free})
		if err != nil {
			return nil, Volume, err
		}
	}
	if err := r.Hold(ctx, b, s.blocks[len(s.blocks)-1], s); err != nil {
		return nil, Volume, err
	}
	if large {
		s.held.keep(s.blocks, cache.Probation)
	} else {
		s.held.keep(s.blocks, cache.Passing)
	}
	stored, err = s.held.block(ctx, b)
	return stored, s.held.from, err
}

// claim lets concurrent misses on a block share one read. It returns nil if the
// caller is first, and must unclaim; or else a channel that closes when the first is done.
func (r *Reader) claim(b Block) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	done, busy := r.reading[b.start]
	if busy && done == nil {
		done = make(chan struct{})
	}
	if r.reading == nil {
		r.reading = map[int64]chan struct{}{}
	}
	r.reading[b.start] = done
	return done
}

func (r *Reader) unclaim(b Block) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if done := r.reading[b.start]; done != nil {
		close(done)
	}
	delete(r.reading, b.start)
}
