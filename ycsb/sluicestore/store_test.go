package sluicestore

import (
	"errors"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs/memfs"
	"github.com/sluice/sluice/ycsb"
)

func open(t *testing.T) *db.DB {
	t.Helper()
	d, err := db.Open(t.Context(), "store", db.Options{Create: true, FS: memfs.New(), Budget: ratelimit.Unlimited})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return d
}

func TestDriverAndEngineCountAlike(t *testing.T) {
	ctx, d := t.Context(), open(t)
	driver := ycsb.Driver{Store: New(d)}
	var gets, scans int64
	for _, name := range ycsb.StandardNames {
		w, err := ycsb.Configure(name, nil, []string{"recordcount=1000", "operationcount=500", "seed=1"})
		if err != nil {
			t.Fatal(err)
		}
		w.Durable = name == "D"
		r, err := driver.Run(ctx, w)
		if err != nil {
			t.Fatal(err)
		}
		gets += r.Kinds[ycsb.Read].Count + r.Kinds[ycsb.ReadModifyWrite].Count
		scans += r.Kinds[ycsb.Scan].Count
	}
	if got := d.Stats().Reads; got.Gets != gets || got.Scans != scans || got.NotFound != 0 {
		t.Errorf("the engine saw %d gets (%d missing) and %d scans; the driver made %d and %d", got.Gets, got.NotFound, got.Scans, gets, scans)
	}
	var n int64
	err := d.Scan(ctx, db.Range{KeysOnly: true}, func(_, _ []byte) bool { n++; return true })
	if n != driver.Records || n <= 1000 || err != nil {
		t.Errorf("the store holds %d records, %v; the driver counted %d", n, err, driver.Records)
	}
}

func TestMissesAreCountedApartFromReads(t *testing.T) {
	ctx, d := t.Context(), open(t)
	driver := ycsb.Driver{Store: New(d)}
	settings := []string{"recordcount=10000", "operationcount=50000", "fieldcount=1", "fieldlength=100", "seed=1"}
	load, loadErr := ycsb.Configure(ycsb.StandardNames[0], nil, settings)
	mixed, mixedErr := ycsb.Configure("A", nil, settings)
	if err := errors.Join(loadErr, mixedErr); err != nil {
		t.Fatal(err)
	}
	mixed.Mix, mixed.Distribution = ycsb.Mix{ycsb.Read: 1, ycsb.Insert: 1}, ycsb.Zipfian
	if _, err := driver.Run(ctx, load); err != nil {
		t.Fatal(err)
	}
	runAndCompare := func() (ycsb.Result, error) {
		t.Helper()
		before := d.Stats().Reads
		r, err := driver.Run(ctx, mixed)
		after := d.Stats().Reads
		missed := after.NotFound - before.NotFound
		found := after.Gets - before.Gets - missed
		if reads := r.Kinds[ycsb.Read].Count; r.NotFound != missed || reads != found || found == 0 {
			t.Errorf("the driver counted %d reads and %d misses; the engine found %d keys and missed %d", reads, r.NotFound, found, missed)
		}
		return r, err
	}

	// The driver asks only for records whose insert has finished, so misses take a deletion.
	if r, err := runAndCompare(); err != nil || r.NotFound != 0 {
		t.Fatalf("%d misses among inserts: %v", r.NotFound, err)
	}
	if err := d.DeleteRange(ctx, []byte("00"), []byte("04")); err != nil { // one key in 64
		t.Fatal(err)
	}
	if r, err := runAndCompare(); !errors.Is(err, ycsb.ErrNotFound) || r.NotFound == 0 {
		t.Errorf("%d misses among deleted keys: %v", r.NotFound, err)
	}
}
