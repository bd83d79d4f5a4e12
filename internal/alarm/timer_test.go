package alarm

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestResetReplacesAndStopCancels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		timer := NewTimer(func() { calls.Add(1) })
		timer.Reset(time.Second)
		timer.Reset(time.Minute)
		time.Sleep(time.Hour)
		timer.Reset(time.Second)
		timer.Stop()
		time.Sleep(time.Hour)
		if calls.Load() != 1 {
			t.Errorf("%d calls, want 1", calls.Load())
		}
	})
}

func TestDescriptorIsReleased(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux uses a descriptor")
	}
	timer := NewTimer(func() {})
	held := func() *waker {
		timer.mu.Lock()
		defer timer.mu.Unlock()
		return timer.waker
	}
	timer.Reset(time.Hour)
	if held() == nil {
		t.Fatal("a pending timer has no descriptor")
	}
	if timer.Stop(); held() != nil {
		t.Fatal("a stopped timer has a descriptor")
	}
	timer.Reset(time.Microsecond)
	for deadline := time.Now().Add(time.Minute); held() != nil; time.Sleep(linger / 4) {
		if time.Now().After(deadline) {
			t.Fatal("an idle timer keeps its descriptor")
		}
	}
}
