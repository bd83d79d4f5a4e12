package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/sluice/sluice/db"
)

// paged counts the operations of Gets straight after loading more keys than the memory has filters for.
func (d *drill) paged() {
	const batchKeys, clients, getsEach, rounds = 1000, 20, 250, 2
	records := int(20e6 * d.scale)
	store := d.open("paged", db.Options{Budget: d.budget, MemoryBytes: 16 * mib, NoPageCache: true})
	load := d.measure(func() {
		var b db.Batch
		for n := range records {
			key := smallKey(n)
			b.Put(key, key)
			if b.Len() == batchKeys || n == records-1 {
				must(store.NoSync().Apply(d.ctx, &b))
				b.Reset()
			}
		}
		must(store.Sync(d.ctx))
	})
	fmt.Printf("loading %d keys of 16 bytes, with values of 16: %v\n", records, load)

	for range rounds {
		for _, kind := range []struct {
			name  string
			first int
			want  error
		}{{"present", 0, nil}, {"absent", records, db.ErrNotFound}} {
			before := store.Stats()
			var readers sync.WaitGroup
			for range clients {
				readers.Go(func() {
					for range getsEach {
						if _, err := store.Get(d.ctx, smallKey(kind.first+rand.IntN(records))); !errors.Is(err, kind.want) {
							must(fmt.Errorf("a Get of a key that is %s gave %v", kind.name, err)) //nolint:errorlint // err may be nil
						}
					}
				})
			}
			readers.Wait()
			ops := store.Stats().Volumes[0].IO.Foreground.Ops - before.Volumes[0].IO.Foreground.Ops
			fmt.Printf("%s: %.2f operations a Get, with %d runs\n", kind.name, float64(ops)/(clients*getsEach), len(before.Tree.Runs))
		}
	}
	must(store.Close())
}

// smallKey returns 16 bytes that lie in random order, and differ for each n.
func smallKey(n int) []byte {
	const spread = 0x9e3779b97f4a7c15
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(n)*spread), uint64(n))
}
