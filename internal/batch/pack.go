package batch

import (
	"runtime"
	"sync"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/wire"
)

const (
	// minPartBytes takes a few times longer to pack than a goroutine does to wake.
	minPartBytes = 64 << 10
	maxParts     = 8
)

// Packer compresses the values of batches. The zero Packer is ready, and keeps its memory between uses.
type Packer struct {
	parts []part
	done  sync.WaitGroup
}

type part struct {
	packed  Batch
	payload []byte
}

// Pack returns b, or a batch like it that is valid until the next call. It spreads a large one over the processors.
func (p *Packer) Pack(b *Batch, c *codec.Codec) *Batch {
	if !c.Packs(b.longest) {
		return b
	}
	n := min(len(b.Data)/minPartBytes, b.Count, maxParts)
	if n = max(n, 1); n > 1 {
		n = min(n, runtime.GOMAXPROCS(0))
	}
	if len(p.parts) < n {
		p.parts = make([]part, n)
	}
	rest := b.Data
	for i := range n - 1 {
		d := wire.Decoder{Rest: rest}
		for len(rest)-len(d.Rest) < len(b.Data)/n && len(d.Rest) > 0 {
			d.Bytes()
			d.Bytes()
		}
		writes := rest[:len(rest)-len(d.Rest)]
		p.done.Go(func() { p.parts[i].pack(writes, c) })
		rest = d.Rest
	}
	p.parts[n-1].pack(rest, c)
	p.done.Wait()
	all := &p.parts[0].packed
	for i := 1; i < n; i++ {
		all.Data = append(all.Data, p.parts[i].packed.Data...)
	}
	all.Count, all.Adds, all.HasPuts = b.Count, b.Adds, b.HasPuts
	return all
}

func (p *part) pack(writes []byte, c *codec.Codec) {
	p.packed.Reset()
	for key, payload := range (&Batch{Data: writes}).All() {
		p.packed.Add(key, c.ForMemory(payload, &p.payload), nil)
	}
}

// Bytes returns the memory that p keeps.
func (p *Packer) Bytes() (n int) {
	for i := range p.parts {
		n += cap(p.parts[i].packed.Data) + cap(p.parts[i].payload)
	}
	return n
}
