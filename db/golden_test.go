package db_test

import (
	"bytes"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
)

var newGolden = flag.String("golden.write", "", "write a golden store of the current format to this new directory")

// goldenSteps is the history of every golden store. Never change it: add a new one for a new format.
func goldenSteps() (steps []*db.Batch, ingested, all contents) {
	r := rand.NewPCG(1, 1)
	text := func(n int) []byte {
		b := make([]byte, n)
		for i := range b {
			b[i] = 'a' + byte(r.Uint64()%8)
		}
		return append(b, b...)
	}
	all = contents{}
	for step := range 4 {
		b := new(db.Batch)
		for i := range []int{10, 80, 20, 3}[step] {
			b.Put(fmt.Appendf(nil, "%d/%02d", step, i), text(450))
			b.Put(fmt.Appendf(nil, "short/%d/%02d", step, i), text(10))
		}
		b.Put(nil, nil)
		b.Put(fmt.Appendf(nil, "long/%d", step), text(5000))
		b.PutUntil(fmt.Appendf(nil, "expiring/%d", step), text(5), time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC))
		b.Delete(fmt.Appendf(nil, "0/%02d", step))
		b.DeleteRange(fmt.Appendf(nil, "1/%d0", step), fmt.Appendf(nil, "1/%d2", step))
		all.apply(b)
		steps = append(steps, b)
	}
	ingested = contents{"ingested": {value: text(20)}}
	maps.Copy(all, ingested)
	return steps, ingested, all
}

func TestGoldenStoresOpen(t *testing.T) {
	if *newGolden != "" {
		synctest.Test(t, writeGolden)
	}
	dirs, _ := filepath.Glob("testdata/golden/*")
	if len(dirs) == 0 {
		t.Fatal("no golden store")
	}
	_, _, want := goldenSteps()
	for _, golden := range dirs {
		m, dir := &model{t: t, ctx: t.Context()}, t.TempDir()
		m.must(os.CopyFS(dir, os.DirFS(golden)))
		d, err := db.Open(m.ctx, dir, db.Options{Logger: slog.New(slog.DiscardHandler)})
		m.must(err)
		for range 2 {
			m.checkAll(d, want, time.Now())
			for key := range want {
				m.checkKey(d, want, time.Now(), []byte(key))
			}
			m.must(d.Compact(m.ctx, nil, nil))
		}
		m.must(d.Close())
	}
}

// writeGolden leaves tables of each compression, a code book, an ingested table and a log.
func writeGolden(t *testing.T) {
	m, disk := &model{t: t, ctx: t.Context()}, vfs.NewMem()
	steps, ingested, _ := goldenSteps()
	d, err := db.Open(m.ctx, "/golden", db.Options{FS: disk, Create: true, Compression: db.LZ4})
	m.must(err)
	m.must(d.Apply(m.ctx, steps[0]))
	m.must(d.Close())
	d, err = db.Open(m.ctx, "/golden", db.Options{FS: disk})
	m.must(err)
	for _, b := range steps[1:3] {
		m.must(d.NoSync().Apply(m.ctx, b))
		synctest.Wait()
	}
	m.must(d.Ingest(m.ctx, db.IngestOptions{}, func(in *db.Ingester) error {
		return in.Put([]byte("ingested"), bytes.Clone(ingested["ingested"].value))
	}))
	m.must(d.Apply(m.ctx, steps[3]))
	crashed := disk.Clone()
	m.must(d.Close())

	entries, err := crashed.List(m.ctx, "/golden")
	m.must(err)
	m.must(os.Mkdir(*newGolden, 0o755))
	for _, e := range entries {
		if e.Name != "RESERVE" {
			data, err := vfs.ReadFile(m.ctx, crashed, "/golden/"+e.Name)
			m.must(err)
			m.must(os.WriteFile(filepath.Join(*newGolden, e.Name), data, 0o644))
		}
	}
}
