package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/db"
)

var weighings = []struct {
	name               string
	memory             int64
	records, valueSize int
}{
	{"a store 100 times the memory", 32 * mib, 3_300_000, 1024},
	{"50 million tiny keys", 64 * mib, 50_000_000, 0},
	{"100 values of 30 MiB", 256 * mib, 100, 30 * mib},
}

func (d *drill) memory() {
	for i := range weighings {
		child := d.child("weigh", i)
		child.Stdout = os.Stdout
		must(child.Run())
		must(os.RemoveAll(filepath.Join(d.dir, "weigh")))
	}
}

// weigh writes records in random order, reopens the store, and reads them all.
func (d *drill) weigh(i int) {
	const spread = 0x9e3779b97f4a7c15
	w, start := weighings[i], time.Now()
	opts := db.Options{NoPageCache: true, Budget: d.budget, MemoryBytes: w.memory}
	store, random := d.open("weigh", opts), rand.NewChaCha8([32]byte{})
	key, value := make([]byte, 8), make([]byte, w.valueSize)
	for n := range w.records {
		binary.BigEndian.PutUint64(key, uint64(n)*spread)
		get(random.Read(value))
		must(store.NoSync().Put(d.ctx, key, value))
	}
	must(store.Close())
	store = d.open("weigh", opts)
	for range min(w.records/10, 5000) {
		binary.BigEndian.PutUint64(key, uint64(rand.IntN(w.records))*spread)
		get(store.Get(d.ctx, key))
	}
	seen := 0
	must(store.Scan(d.ctx, db.Range{}, func(_, value []byte) bool { seen++; return len(value) == w.valueSize }))
	if must(store.Close()); seen != w.records {
		must(fmt.Errorf("scanned %d of %d records", seen, w.records))
	}
	fmt.Printf("%s: peak RSS %d MiB with %d MiB; the promise is %d MiB (%v)\n",
		w.name, get(meter.PeakRSS())/mib, w.memory/mib, w.memory*5/4/mib+32, time.Since(start).Round(time.Second))
}
