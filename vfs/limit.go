package vfs

import (
	"context"

	"github.com/sluice/sluice/ratelimit"
)

// Limit returns fs with all its traffic waiting for l, in the class of each call's
// context. Reads and writes of more than one operation go in pieces, a few at a time.
// Other changes are charged an estimate of the journal writes that they cause;
// calls that only look at names and sizes are free.
func Limit(fs FS, l *ratelimit.Limiter) FS { return meteredFS{fs, limiterMeter{l}} }

type limiterMeter struct{ limiter *ratelimit.Limiter }

func (m limiterMeter) RequestBytes() int { return RequestBytesFor(m.limiter.OpBytes()) }

func (m limiterMeter) Transfer(ctx context.Context, t Transfer) (n int, err error) {
	err = m.limiter.Do(ctx, ratelimit.Request{Bytes: len(t.Bytes), Write: t.Write}, func() (err error) {
		n, err = t.Run(ctx)
		return err
	})
	return n, err
}

func (m limiterMeter) Metadata(ctx context.Context, c Cost, call func() error) error {
	return m.limiter.Do(ctx, ratelimit.Request{Bytes: c.Bytes, Ops: c.Requests, Write: true}, call)
}
