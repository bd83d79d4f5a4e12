package sluicestore

import (
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/ycsb"
)

func TestDriverAndEngineCountAlike(t *testing.T) {
	ctx := t.Context()
	d, err := db.Open(ctx, "store", db.Options{Create: true, FS: vfs.NewMem(), Budget: ratelimit.Unlimited})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	}()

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
	err = d.Scan(ctx, db.Range{KeysOnly: true}, func(_, _ []byte) bool { n++; return true })
	if n != driver.Records || n <= 1000 || err != nil {
		t.Errorf("the store holds %d records, %v; the driver counted %d", n, err, driver.Records)
	}
}
