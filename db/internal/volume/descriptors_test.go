package volume

import (
	"context"
	"testing"

	"github.com/sluice/sluice/vfs"
)

type idleFile struct{ vfs.File }

func (idleFile) Close() error { return nil }

func TestStoresShareTheProcessAllowance(t *testing.T) {
	open := func(context.Context) (*openFile, error) { return &openFile{direct: idleFile{}}, nil }
	var stores [2]openFiles
	for i, want := range []int{50, 8} { // the second has its own limit, whatever the first has taken
		o := &stores[i]
		o.limit, o.processLimit = 8, 50
		for range 100 {
			d := new(descriptor)
			if _, err := o.acquire(t.Context(), d, open); err != nil {
				t.Fatal(err)
			}
			o.release(d)
		}
		if o.recent.Len() != want {
			t.Errorf("store %d has %d files open, want %d", i, o.recent.Len(), want)
		}
	}
	if stores[0].close() != nil || stores[1].close() != nil || openInProcess.Load() != 0 {
		t.Errorf("%d files count as open after closing", openInProcess.Load())
	}
}
