package codec

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/keys"
)

// BlockBytes is how much raw data a table compresses at once.
const BlockBytes = 16 << 10

const (
	sampleBytes = 4 * BlockBytes
	// Values are sampled a block's worth at a time, since neighbours resemble each
	// other, and rarely enough that reviews cost under 1% of packing.
	sampleOdds = 4096

	// togetherGain is how much smaller blocks must be to repay compressing again at every merge.
	togetherGain = 1.18
	newBookGain  = 1.04
)

type sampler struct {
	resting atomic.Bool
	ready   alarm.Bell

	mu       sync.Mutex
	values   [][]byte
	bytes    int
	reviewed bool
}

func (s *sampler) offer(value []byte) {
	if s.resting.Load() && rand.Uint32()%sampleOdds != 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bytes >= sampleBytes {
		return
	}
	before := s.bytes
	s.values, s.bytes = append(s.values, bytes.Clone(value)), before+len(value)
	s.resting.Store(s.bytes >= sampleBytes || s.reviewed && s.bytes/BlockBytes > before/BlockBytes)
	if s.bytes >= sampleBytes {
		s.ready.Ring()
	}
}

func (s *sampler) take() [][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	values := s.values
	s.values, s.bytes, s.reviewed = nil, 0, true
	return values
}

// Sampled signals when there is enough for Review.
func (c *Codec) Sampled() <-chan struct{} { return c.sample.ready }

// Review fits the codec to the values sampled. If it returns a new code book,
// the caller should record it and then call AddBook.
func (c *Codec) Review() (newBook []byte) {
	values := c.sample.take()
	var best, fresh *book
	size := c.sizeAlone(values, nil)
	if c.kind == keys.ZSTD {
		books := *c.books.Load()
		for _, b := range books {
			if n := c.sizeAlone(values, b); best == nil || n < size {
				best, size = b, n
			}
		}
		if fresh = learnBook(values); fresh != nil && len(books) < maxBooks {
			if n := c.sizeAlone(values, fresh); best == nil || float64(n)*newBookGain < float64(size) {
				newBook, size = fresh.table, n
			}
		}
	}
	all := bytes.Join(values, nil)
	c.plan.Store(&plan{
		book:     best,
		together: float64(c.sizeTogether(all))*togetherGain < float64(size),
		hopeless: !saves(len(all), size),
	})
	return newBook
}

func (c *Codec) sizeAlone(values [][]byte, b *book) (size int) {
	var buf []byte
	for _, v := range values {
		buf = c.pack(buf[:0], v, 0, &plan{book: b})
		size += len(buf)
	}
	return size
}

func (c *Codec) sizeTogether(all []byte) (size int) {
	for len(all) > 0 {
		block := all[:min(len(all), BlockBytes)]
		all = all[len(block):]
		if out, _ := c.Compress(nil, block); out != nil {
			block = out
		}
		size += len(block)
	}
	return size
}
