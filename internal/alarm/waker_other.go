//go:build !linux

package alarm

import "time"

// waker exists only on Linux.
type waker struct{}

func openWaker() *waker { return nil }

func (*waker) set(time.Duration) {}

func (*waker) close() {}
