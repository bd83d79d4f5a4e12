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
	hits      int64 // not yet added to the Source's, which all readers share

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

// fetch returns b as stored, and whether it came from the cache.
func (f *fetcher) fetch(b Block, dir keys.Direction, skip int) (stored []byte, hit bool, err error) {
	r := f.reader
	f.hot = f.plan.Bulk && r.proven(b)
	switch {
	case f.held.holds(r, b):
	case f.ahead != nil && f.ahead.holds(r, b):
		<-f.ahead.done
		f.ahead.cancel()
		w, blocks := f.ahead.window, f.ahead.blocks
		f.ahead = nil
		f.hold(w, blocks, dir)
	case !f.plan.Bulk && r.cachedBlock(b, f.short(), &f.stored):
		f.countHit(b)
		return f.stored, true, nil
	default:
		f.dropAhead()
		var w window
		if w, f.blocks, err = f.planRead(f.blocks[:0], b.position, dir, skip); err != nil {
			return nil, false, err
		}
		if len(f.blocks) == 0 { // a seek outside the bounds
			w, f.blocks = window{reader: r, extent: b.extent}, append(f.blocks, b)
		}
		w.fill(f.ctx)
		f.hold(w, f.blocks, dir)
	}
	f.passed += b.size()
	stored, err = f.held.block(b)
	return stored, false, err
}

func (f *fetcher) countHit(b Block) {
	f.hits++
	f.passed += b.size()
}

// hold takes over a finished read, caches it, and looks ahead.
func (f *fetcher) hold(w window, blocks []Block, dir keys.Direction) {
	f.held.release()
	if f.held = w; w.err != nil {
		return
	}
	if f.plan.Progress != nil {
		f.plan.Progress.Add(int64(w.size()))
	}
	if !f.plan.Bulk {
		f.reader.source.reads[Volume].Add(1)
	}
	switch r := f.reader; {
	case f.short() && f.plan.Resident:
		r.keepBlocks(blocks, w.buf.Bytes, w.start, cache.Hot)
	case f.short():
		r.keepBlocks(blocks, w.buf.Bytes, w.start, cache.Probation)
	case !f.plan.Bulk && r.source.cache.HasRoom():
		r.keepBlocks(blocks, w.buf.Bytes, w.start, cache.Passing)
	}
	if f.short() && f.plan.Extra {
		f.reader.Toll.Add(1)
		f.reader.source.TollReads.Add(1)
	}
	streaming := f.nextBytes == f.plan.ReadBytes && !f.short()
	f.nextBytes = min(max(f.nextBytes, w.size()*readGrowth), f.plan.ReadBytes)
	if streaming && f.plan.ReadAhead {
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
	go func() {
		defer close(ahead.done)
		ahead.fill(ctx)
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
