package commit

import (
	"context"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/batch"
)

// reservedNumbers is how many appends share one save of the manifest. As nanoseconds it is
// less than that save takes, so the numbers do not run ahead of the clock.
const reservedNumbers = 1 << 20

// appends numbers the appended keys.
//
// A number is used only once a saved manifest has a limit above it, and the next Open starts
// from that limit, so no crash brings a number back. Nor does a reservation start below the time
// in nanoseconds, so numbers also rise where keys have been copied to a store without that manifest.
type appends struct {
	batch.Numbers
	reserving bool // a new limit is being saved
	held      bool // a large batch has its numbers, and later ones must not be seen before it
}

func (a *appends) ready(blanks batch.Blanks) bool { return !a.held && a.Suffice(blanks) }

// awaitNumbers waits until blanks can be filled. It requires p.mu, and releases it meanwhile.
func (p *Pipeline) awaitNumbers(ctx context.Context, blanks batch.Blanks) error {
	a := &p.appends
	for !a.ready(blanks) {
		if err := p.Refusal(); err != nil {
			return err
		}
		if !a.reserving && !a.held {
			p.reserveNumbers(uint64(len(blanks)))
		}
		if err := p.await(ctx, func() bool { return !a.reserving && !a.held }, p.gateTrouble); err != nil {
			return err
		}
	}
	return nil
}

// reserveNumbers saves a new limit in the background, so that callers can leave a hung volume. It requires p.mu.
func (p *Pipeline) reserveNumbers(needed uint64) {
	next := max(p.tree.Manifest().AppendLimit, uint64(max(p.tree.Clock.Horizon().Now, 1)))
	numbers := batch.Numbers{Next: next, Limit: next + needed + reservedNumbers}
	p.appends.reserving = true
	go func() {
		err := p.tree.Apply(context.Background(), tree.ReserveAppends{Limit: numbers.Limit})
		p.mu.Lock()
		defer p.mu.Unlock()
		if err != nil {
			p.fail(err)
		} else {
			p.appends.Numbers = numbers
		}
		p.appends.reserving = false
		p.broadcast()
	}()
}

// NumberAhead fills in the blanks of a batch that is going straight to tables. Other appends
// wait until the caller has committed it or given up, and calls release.
func (p *Pipeline) NumberAhead(ctx context.Context, blanks batch.Blanks) (release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.awaitNumbers(ctx, blanks); err != nil {
		return nil, err
	}
	p.appends.Fill(blanks)
	p.appends.held = true
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.appends.held = false
		p.broadcast()
	}, nil
}
