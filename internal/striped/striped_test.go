package striped

import (
	"sync"
	"testing"
)

func TestGoroutinesSpreadOverTheStripes(t *testing.T) {
	const goroutines = 200
	var c Counter
	var added, ended sync.WaitGroup
	added.Add(goroutines)
	for range goroutines {
		ended.Go(func() {
			c.Add(3)
			added.Done()
			added.Wait() // or the next goroutine would reuse this stack
		})
	}
	ended.Wait()
	used := 0
	for i := range c {
		if c[i].Load() > 0 {
			used++
		}
	}
	if c.Load() != 3*goroutines || used < len(c)/2 {
		t.Errorf("the sum is %d, in %d stripes", c.Load(), used)
	}
}
