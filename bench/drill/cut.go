package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/db"
)

// Each writer's batch n stores n as its counter, and a value in slot n%slots. So the
// counter says exactly what every slot must hold.
const writers, slots = 8, 2000

func counterKey(writer int) []byte { return fmt.Appendf(nil, "counter/%d", writer) }
func slotKey(writer, n int) []byte { return fmt.Appendf(nil, "%04d/%d", n%slots, writer) }

func (d *drill) cutOptions() db.Options {
	return db.Options{Budget: d.budget, MemoryBytes: 4 * mib, Logger: quiet} // so that flushes and merges are always running
}

func (d *drill) counter(store *db.DB, writer int) int {
	value, err := store.Get(d.ctx, counterKey(writer))
	if errors.Is(err, db.ErrNotFound) {
		return 0
	}
	must(err)
	return get(strconv.Atoi(string(value)))
}

// writeUntilCut prints each durable batch once it is acknowledged.
func (d *drill) writeUntilCut(int) {
	store := d.open("cut", d.cutOptions())
	var wg sync.WaitGroup
	for writer := range writers {
		n := d.counter(store, writer)
		wg.Go(func() {
			for err := error(nil); err == nil; {
				var b db.Batch
				n++
				b.Put(slotKey(writer, n), noise().Append(nil, slotKey(writer, n), uint64(n)))
				b.Put(counterKey(writer), strconv.AppendInt(nil, int64(n), 10))
				if rand.IntN(3) > 0 {
					err = store.NoSync().Apply(d.ctx, &b)
				} else if err = store.Apply(d.ctx, &b); err == nil {
					fmt.Println(writer, n)
				}
			}
		})
	}
	wg.Wait()
}

func (d *drill) cut() {
	total := 0
	for range d.count {
		child := d.child("write", 0)
		out := bufio.NewReader(get(child.StdoutPipe()))
		must(child.Start())
		get(out.Peek(1))
		printed := make(chan []byte)
		go func() { printed <- get(io.ReadAll(out)) }()
		time.Sleep(rand.N(300 * time.Millisecond))
		d.tell("cut")
		_ = child.Process.Kill() // it may have seen the cut and gone
		var acknowledged [writers]int
		for line := range bytes.Lines(<-printed) {
			var writer, n int
			get(fmt.Sscan(string(line), &writer, &n))
			acknowledged[writer] = n
			total++
		}
		_ = child.Wait()
		d.tell("reboot")
		d.tell("unlimited")
		d.verify(acknowledged)
		d.tell("limited")
	}
	fmt.Printf("%d power cuts, %d acknowledged batches: all present, every batch whole, every check clean\n", d.count, total)
}

// verify changes nothing, so that the next writer recovers too.
func (d *drill) verify(acknowledged [writers]int) {
	opts := db.Options{ReadOnly: true, Logger: quiet}
	get(db.Check(d.ctx, filepath.Join(d.dir, "cut"), opts))
	store := d.open("cut", opts)
	want := map[string]int{}
	for writer, least := range acknowledged {
		counter := d.counter(store, writer)
		if counter < least {
			must(fmt.Errorf("writer %d: batch %d was acknowledged, but the store ends at %d", writer, least, counter))
		}
		for n := max(1, counter-slots+1); n <= counter; n++ {
			want[string(slotKey(writer, n))] = n
		}
	}
	must(store.Scan(d.ctx, db.Range{End: []byte("counter/")}, func(key, value []byte) bool {
		if n, ok := want[string(key)]; !ok || !bytes.Equal(value, noise().Append(nil, key, uint64(n))) {
			must(fmt.Errorf("%s does not hold batch %d's value", key, n))
		}
		delete(want, string(key))
		return true
	}))
	for key := range want {
		must(fmt.Errorf("%s is missing", key))
	}
	must(store.Close())
}
