package alarm

import (
	"context"
	"sync"
	"time"
)

type sleeper struct {
	timer *Timer
	rang  chan struct{}
}

func newSleeper() *sleeper {
	rang := make(chan struct{}, 1)
	return &sleeper{NewTimer(func() { rang <- struct{}{} }), rang}
}

var sleepers = sync.Pool{New: func() any { return newSleeper() }}

// Sleep waits for d, or until ctx ends and then returns its error.
func Sleep(ctx context.Context, d time.Duration) error {
	if err := ctx.Err(); err != nil || d <= 0 {
		return err
	}
	if Virtual() {
		return newSleeper().sleep(ctx, d)
	}
	s := sleepers.Get().(*sleeper)
	if err := s.sleep(ctx, d); err != nil {
		return err // s may still ring, so it cannot be reused
	}
	sleepers.Put(s)
	return nil
}

func (s *sleeper) sleep(ctx context.Context, d time.Duration) error {
	s.timer.Reset(d)
	select {
	case <-s.rang:
		return nil
	case <-ctx.Done():
		s.timer.Stop()
		return ctx.Err()
	}
}
