package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sluice/sluice/bench/result"
	"github.com/sluice/sluice/bench/shape"
	"github.com/sluice/sluice/ycsb"
)

// warmUpDivisor makes the untimed start of a shape a quarter of its length.
const warmUpDivisor = 4

// runShape fills a new store, lets it settle, warms its caches, and then measures the shape's mix.
func (r *runner) runShape(ctx context.Context, name string) (p result.Phase, err error) {
	s, err := shape.Find(name)
	if err != nil {
		return p, err
	}
	r.traits = s.Traits
	if err := r.open(ctx); err != nil {
		return p, err
	}
	store, ok := r.store.(shape.Store)
	if !ok {
		return p, fmt.Errorf("%s cannot run shapes", r.Engine)
	}
	settings := r.Settings
	run, err := shape.NewRun(s, cmp.Or(settings.Records, s.Items(settings.StoreBytes)), store)
	if err != nil {
		return p, err
	}
	if err := run.Fill(ctx); err != nil {
		return p, err
	}
	if _, err := r.settle(func() {}); err != nil {
		return p, err
	}
	if _, err := run.Mix(ctx, settings.Threads, settings.PhaseTime/warmUpDivisor); err != nil {
		return p, err
	}
	return r.measure(name, func(sampleSpace func()) (ycsb.Result, error) {
		defer sampleSpace()
		return run.Mix(ctx, settings.Threads, settings.PhaseTime)
	})
}
