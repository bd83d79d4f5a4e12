package ingest

import (
	"runtime"
	"sync/atomic"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
)

// feed gathers writes into loads, packs those on every processor, and passes them on in order.
type feed struct {
	codec     *codec.Codec
	take      func(*batch.Batch) error
	loadBytes int
	hugeBytes int

	filling *load
	free    chan *load
	last    chan struct{} // closed once the latest load has been passed on
	err     atomic.Pointer[error]
}

type load struct {
	raw    batch.Batch
	packer batch.Packer
}

func newFeed(c *codec.Codec, memory int64, take func(*batch.Batch) error) *feed {
	f := &feed{
		codec: c, take: take, loadBytes: int(memplan.IngestChunk.Of(memory)), hugeBytes: int(memplan.IngestValue.Of(memory)),
		filling: new(load), free: make(chan *load, memplan.IngestChunks), last: make(chan struct{}),
	}
	close(f.last)
	for range min(runtime.GOMAXPROCS(0)+1, memplan.IngestChunks-1) {
		f.free <- new(load)
	}
	return f
}

// add takes a write as batch.Add does. It may return the error of an earlier one.
func (f *feed) add(key []byte, header keys.Payload, body []byte) error {
	f.filling.raw.Add(key, header, body)
	if len(f.filling.raw.Data) >= f.loadBytes {
		f.send()
	}
	return f.failure()
}

func (f *feed) send() {
	l, previous, done := f.filling, f.last, make(chan struct{})
	go func() {
		defer close(done)
		packed := l.packer.Pack(&l.raw, f.codec)
		if <-previous; f.failure() == nil {
			if err := f.take(packed); err != nil {
				f.err.Store(&err)
			}
		}
		if l.raw.Reset(); cap(l.raw.Data)+l.packer.Bytes() > max(4*f.hugeBytes, 1<<20) {
			l = new(load)
		}
		f.free <- l
	}()
	f.last, f.filling = done, <-f.free
}

// flush returns once every write has been passed on.
func (f *feed) flush() error {
	if f.filling.raw.Count > 0 {
		f.send()
	}
	f.wait()
	return f.failure()
}

func (f *feed) wait() { <-f.last }

func (f *feed) failure() error {
	if err := f.err.Load(); err != nil {
		return *err
	}
	return nil
}
