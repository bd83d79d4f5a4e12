package commit

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// hidden is a commit that readers must not see yet.
type hidden struct {
	seq     keys.Seq
	durable bool
	record  *record
	deletes rangedel.Set
	in      *memtable.Memtable // set if it deletes a range
}

func (p *Pipeline) reveal(h hidden) {
	if h.in != nil {
		p.tree.RevealDeletes(h.seq, h.in, h.deletes)
	} else {
		p.tree.Reveal(h.seq)
	}
	p.history.reveal(h.seq)
}

// advance notes that the writes up to seq are durable. It requires p.mu.
func (p *Pipeline) advance(seq keys.Seq) {
	p.durable = max(p.durable, seq)
	p.forgetDurable()
	n := 0
	for _, h := range p.hidden {
		if h.durable && h.seq > p.durable {
			break
		}
		p.reveal(h)
		p.watchers.Signal(&h.record.written) // its writer may have given up
		n++
	}
	kept := copy(p.hidden, p.hidden[n:])
	clear(p.hidden[kept:])
	p.hidden = p.hidden[:kept]
	p.broadcast()
}

// Sync waits until every earlier write is durable. That settles the uncertain ones,
// so it fails once a fault has left their fate to the next Open.
func (p *Pipeline) Sync(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.await(ctx, func() bool { return !p.gated }, func() error { return cmp.Or(p.stuck(), p.manifestTrouble) }); err != nil {
		return err
	}
	if p.failure != nil {
		return p.failure
	}
	return p.sync(ctx, p.stuck)
}

func (p *Pipeline) sync(ctx context.Context, trouble func() error) error {
	seq := p.last
	if p.durable < seq {
		p.wanted = seq
		p.logWork.Ring()
	}
	return p.await(ctx, func() bool { return p.durable >= seq }, trouble)
}
