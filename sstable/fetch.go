package sstable

import (
	"context"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/keys"
)

// fetcher gets a cursor its blocks, from the cache or in reads that grow with the scan.
type fetcher struct {
	ctx  context.Context
	plan Plan
	outline

	wanted    int // entries still expected
	nextBytes int // the least size of the next read
	passed    int // bytes since Restart
	hot       bool
	hits      int64 // in the store's memory, not yet added to the Source's count

	held   window
	ahead  *readAhead
	stored []byte
	blocks []Block
}

type readAhead struct {
	window
	blocks []Block
	cancel context.CancelFunc
	done   chan struct{}
}

// Restart forgets how far the scan has come, as when its user seeks elsewhere.
func (f *fetcher) Restart() {
	f.wanted, f.nextBytes, f.passed = f.plan.Entries, 0, 0
	if f.plan.Bulk {
		f.nextBytes = f.plan.ReadBytes
	}
}

func (f *fetcher) close() {
	f.dropAhead()
	f.held.release()
	if f.hits > 0 {
		f.reader.source.reads[Memory].Add(f.hits)
	}
	f.outline, f.ctx, f.hits = outline{}, nil, 0
}

func (f *fetcher) short() bool {
	return !f.plan.Bulk && f.passed < shortScanBytes
}

func (f *fetcher) purpose() Purpose {
	switch {
	case f.plan.Bulk:
		return ForMerge
	case f.short():
		return ForLookup
	}
	return ForLongScan
}

// fetch returns b as stored, and whether it came to a user's scan from memory or the page cache.
func (f *fetcher) fetch(b Block, dir keys.Direction, skip int) (stored []byte, cached bool, err error) {
	r := f.reader
	f.hot = f.plan.Bulk && r.proven(b)
	switch {
	case f.held.holds(r, b):
	case f.ahead != nil && f.ahead.holds(r, b):
		f.takeAhead(dir)
	case !f.plan.Bulk && r.cachedBlock(b, f.short(), &f.stored):
		f.countHit(b)
		return f.stored, true, nil
	case !f.plan.Bulk && f.holdCached(b, dir, skip):
	default:
		if err := f.readFrom(b, dir, skip); err != nil {
			return nil, false, err
		}
	}
	f.passed += b.size()
	stored, err = f.held.block(f.ctx, b)
	return stored, !f.plan.Bulk && f.held.from == PageCache, err
}

func (f *fetcher) countHit(b Block) {
	f.hits++
	f.passed += b.size()
}

// holdCached is readFrom, if the page cache has the blocks. There a second read costs
// little, so it takes no more than the scan expects to use.
func (f *fetcher) holdCached(b Block, dir keys.Direction, skip int) bool {
	if b.size() > maxReadBytes {
		return false
	}
	want := reach{entries: f.wanted + skip/2, maxBytes: min(cachedReadBytes, f.plan.ReadBytes)}
	if f.wanted <= 0 {
		want.bytes = f.passed
	}
	var err error
	if f.blocks, err = f.following(f.ctx, f.blocks[:0], b.position, dir, f.plan.Bounds, want); err != nil {
		return false
	}
	if len(f.blocks) == 0 { // a seek outside the bounds
		f.blocks = append(f.blocks, b)
	}
	w := windowOver(f.reader, f.blocks)
	if !w.tryFill() {
		return false
	}
	f.held.release()
	f.held = w
	f.reader.source.reads[PageCache].Add(1)
	return true
}

// readFrom reads b, and as many blocks beyond it as the scan is likely to want.
func (f *fetcher) readFrom(b Block, dir keys.Direction, skip int) (err error) {
	f.dropAhead()
	var w window
	if w, f.blocks, err = f.planRead(f.blocks[:0], b.position, dir, skip); err != nil {
		return err
	}
	if len(f.blocks) == 0 { // a seek outside the bounds
		w, f.blocks = window{reader: f.reader, extent: b.extent}, append(f.blocks, b)
	}
	w.fill(f.ctx, f.purpose())
	f.hold(w, f.blocks, dir)
	return nil
}

// takeAhead waits for the read in flight, and holds it.
func (f *fetcher) takeAhead(dir keys.Direction) {
	ahead := f.ahead
	f.ahead = nil
	<-ahead.done
	ahead.cancel()
	f.hold(ahead.window, ahead.blocks, dir)
}

// hold takes over a finished read, caches it, and looks ahead.
func (f *fetcher) hold(w window, blocks []Block, dir keys.Direction) {
	f.held.release()
	f.held = w
	if w.err != nil {
		return
	}
	if f.plan.Progress != nil {
		f.plan.Progress.Add(int64(w.size()))
	}
	if !f.plan.Bulk {
		f.reader.source.reads[w.from].Add(1)
	}
	switch {
	case f.short() && f.plan.Resident:
		w.keep(blocks, cache.Hot)
	case f.short():
		w.keep(blocks, cache.Probation)
	case !f.plan.Bulk && f.reader.fillsSpareRoom():
		w.keep(blocks, cache.Passing)
	}
	if f.short() && f.plan.Extra && w.from == Volume {
		f.reader.ExtraReads.Add(1)
		f.reader.source.ExtraReads.Add(1)
	}
	streaming := f.nextBytes == f.plan.ReadBytes && !f.short()
	f.nextBytes = min(max(f.nextBytes, w.size()*readGrowth), f.plan.ReadBytes)
	if streaming && f.plan.ReadAhead && w.from != PageCache {
		f.startAhead(blocks[len(blocks)-1].after(dir), dir, 0)
	}
}

// startAhead begins a read without waiting for it. An error shows when its blocks are needed.
func (f *fetcher) startAhead(at position, dir keys.Direction, skip int) {
	f.dropAhead()
	w, blocks, _ := f.planRead(nil, at, dir, skip)
	if len(blocks) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(f.ctx)
	ahead := &readAhead{w, blocks, cancel, make(chan struct{})}
	f.ahead = ahead
	why := f.purpose()
	go func() {
		defer close(ahead.done)
		ahead.fill(ctx, why)
	}()
}

func (f *fetcher) dropAhead() {
	if f.ahead != nil {
		f.ahead.cancel()
		<-f.ahead.done
		f.ahead.release()
		f.ahead = nil
	}
}
