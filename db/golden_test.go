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
)

var newGolden = flag.String("golden.write", "", "write a golden store of the current format to this new directory")

// goldenSteps begins the history of every golden store. Never change it: add a new one for a new format.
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
	for step := range 5 {
		b := new(db.Batch)
		for i := range []int{10, 80, 20, 3, 1}[step] {
			b.Put(fmt.Appendf(nil, "%d/%02d", step, i), text(450))
			b.Put(fmt.Appendf(nil, "short/%d/%02d", step, i), text(10))
		}
		for i := range []int{7000, 0, 0, 0, 0}[step] {
			b.Put(fmt.Appendf(nil, "tiny/%04d", i), nil)
		}
		b.Put(nil, nil)
		b.Put(fmt.Appendf(nil, "long/%d", step), text(5000))
		b.PutUntil(fmt.Appendf(nil, "expiring/%d", step), text(5+300*(step%2)), time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC))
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
	goldens, _ := filepath.Glob("testdata/golden/*")
	if len(goldens) == 0 {
		t.Fatal("no golden store")
	}
	for _, golden := range goldens {
		m, root := &model{t: t, ctx: t.Context()}, t.TempDir()
		in := func(name string) string { return filepath.Join(root, name) }
		version := filepath.Base(golden)
		m.must(os.CopyFS(root, os.DirFS(golden)))
		stream, err := os.ReadFile(in("stream"))
		m.must(err)
		m.must(db.Restore(m.ctx, in("backup"), in("restored"), db.Options{}))
		m.must(db.RestoreFrom(m.ctx, bytes.NewReader(stream), in("streamed"), db.Options{}))
		checkGolden(m, version, in("home"), db.Volume{Dir: in("data")})
		checkGolden(m, version, in("restored"))
		checkGolden(m, version, in("streamed"))
	}
}

func checkGolden(m *model, version, dir string, volumes ...db.Volume) {
	_, _, want := goldenSteps()
	opts := db.Options{DataVolumes: volumes, Logger: slog.New(slog.DiscardHandler)}
	_, err := db.Check(m.ctx, dir, opts)
	m.must(err)
	d, err := db.Open(m.ctx, dir, opts)
	m.must(err)
	if version != "v1" {
		version2Contents(m, d, want)
	}
	for range 2 {
		m.checkAll(d, want, time.Now())
		for key := range want {
			m.checkKey(d, want, time.Now(), []byte(key))
		}
		m.must(d.Compact(m.ctx, nil, nil))
	}
	m.must(d.Close())
}
