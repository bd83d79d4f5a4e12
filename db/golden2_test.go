package db_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

var version2Prefixes = db.Prefixes{EndBytes: "/", Lengths: []int{4}}

// version2History is what the golden store of version 2 adds to goldenSteps. Never change it.
type version2History struct {
	runs               [2]*db.Batch // a merge of them is stopped between two steps
	bases, adds, inLog *db.Batch
}

func newVersion2History() version2History {
	h := version2History{runs: [2]*db.Batch{{}, {}}, bases: new(db.Batch), adds: new(db.Batch), inLog: new(db.Batch)}
	noise := rand.NewChaCha8([32]byte{2})
	for n := range 120 {
		value := make([]byte, 2000)
		_, _ = noise.Read(value) // it cannot fail
		h.runs[min(n%3, 1)].Put(fmt.Appendf(nil, "~merged/%03d", n), value)
	}
	large := bytes.Repeat([]byte("base"), 200)
	h.bases.Put([]byte("count/plain"), large)
	h.bases.PutUntil([]byte("count/expiring"), large, time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC))
	h.bases.Put(bytes.Repeat([]byte("z"), 17<<10), []byte("its key needs a part of the manifest"))
	for _, key := range []string{"count/plain", "count/expiring", "count/new"} {
		h.adds.Add([]byte(key), 5)
		h.inLog.Add([]byte(key), -2)
	}
	return h
}

// version2Contents checks what only version 2 has, and adds it to want.
func version2Contents(m *model, d *db.DB, want contents) {
	h := newVersion2History()
	for _, b := range []*db.Batch{h.runs[0], h.runs[1], h.bases, h.adds, h.inLog} {
		want.apply(b)
	}
	if got := d.Prefixes(); got.EndBytes != version2Prefixes.EndBytes || !slices.Equal(got.Lengths, version2Prefixes.Lengths) {
		m.t.Errorf("the prefixes are %v", got)
	}
	for _, prefix := range []string{"count/", "short/1/", "long", "none/"} {
		m.checkScan(d, want, time.Now(), db.Prefix([]byte(prefix)))
	}

	// The earlier numbers were taken from a clock that showed the year 2100.
	var b db.Batch
	b.Append([]byte("feed/"), []byte("later"))
	m.must(d.Apply(m.ctx, &b))
	var feed []string
	m.must(d.Scan(m.ctx, db.Prefix([]byte("feed/")), func(key, value []byte) bool {
		feed, want[string(key)] = append(feed, string(value)), record{value: bytes.Clone(value)}
		return true
	}))
	if !slices.Equal(feed, []string{"in a table", "in the log", "later"}) {
		m.t.Errorf("the feed is %q", feed)
	}
}

// writeGolden leaves a crashed store on two volumes, and both kinds of backup of it. It has tables of each
// compression, of several sections and with several versions of a key, a code book, an ingested table,
// fences, and a log of several frames. Of version 2 it has prefix filters, additions and appended keys
// in tables and in the log, expiry marks, a trimmed table, and a manifest with a part.
func writeGolden(t *testing.T) {
	var clockAhead atomic.Int64
	ctx := expiry.WithSource(t.Context(), func() time.Time { return time.Now().Add(time.Duration(clockAhead.Load())) })
	m, disk := &model{t: t, ctx: ctx}, memfs.New()
	steps, ingested, _ := goldenSteps()
	h := newVersion2History()
	open := func(opts db.Options) *db.DB {
		opts.FS, opts.DataVolumes = disk, []db.Volume{{Dir: "/data"}}
		d, err := db.Open(m.ctx, "/home", opts)
		m.must(err)
		return d
	}
	d := open(db.Options{Create: true, Compression: db.LZ4, Prefixes: version2Prefixes})
	m.must(d.Apply(m.ctx, steps[0]))
	m.must(d.Apply(m.ctx, h.bases))
	m.must(d.Close())
	d = open(db.Options{})
	for _, b := range steps[1:3] {
		m.must(d.NoSync().Apply(m.ctx, b))
		_, err := d.Snapshot()
		m.must(err)
		synctest.Wait()
	}
	m.must(d.Close())

	d = open(db.Options{MemoryBytes: db.MinMemoryBytes})
	ingest := func(c contents) {
		m.must(d.Ingest(m.ctx, db.IngestOptions{}, func(in *db.Ingester) (err error) {
			for _, key := range slices.Sorted(maps.Keys(c)) {
				err = errors.Join(err, in.Put([]byte(key), c[key].value))
			}
			return err
		}))
	}
	ingest(ingested)
	var b db.Batch
	b.PutUntil([]byte("expired in a table"), nil, time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC))
	m.must(d.Apply(m.ctx, &b))
	ingest(ingested) // it flushes first
	b = db.Batch{}
	b.PutUntil([]byte("expired before its flush"), nil, time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC))
	m.must(d.Apply(m.ctx, &b))
	clockAhead.Store(int64(time.Until(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC))))
	if found, err := d.Has(m.ctx, []byte("expired in a table")); found || err != nil {
		t.Fatalf("found %t: %v", found, err)
	}
	_, err := d.Snapshot() // so that no merge applies the additions
	m.must(err)
	h.adds.Append([]byte("feed/"), []byte("in a table"))
	m.must(d.Apply(m.ctx, h.adds))
	for _, run := range h.runs {
		c := contents{}
		c.apply(run)
		ingest(c)
	}
	resume := stopMergeOnceTrimmed(m, d, disk)
	h.inLog.Append([]byte("feed/"), []byte("in the log"))
	for _, b := range []*db.Batch{steps[3], steps[4], h.inLog} {
		m.must(d.Apply(m.ctx, b))
	}
	crashed := disk.Clone()
	resume()
	m.must(d.Close())

	disk = crashed
	d = open(db.Options{ReadOnly: true})
	var stream bytes.Buffer
	_, streamErr := d.BackupTo(m.ctx, &stream)
	_, err = d.Backup(m.ctx, "/backup")
	m.must(errors.Join(streamErr, err, d.Close(), os.Mkdir(*newGolden, 0o755)))
	m.must(os.WriteFile(filepath.Join(*newGolden, "stream"), stream.Bytes(), 0o644))
	for _, dir := range []string{"/home", "/data", "/backup"} {
		entries, err := disk.List(m.ctx, dir)
		m.must(errors.Join(err, os.Mkdir(filepath.Join(*newGolden, dir), 0o755)))
		for _, e := range entries {
			if e.Name != "RESERVE" {
				data, err := vfs.ReadFile(m.ctx, disk, dir+"/"+e.Name)
				m.must(errors.Join(err, os.WriteFile(filepath.Join(*newGolden, dir, e.Name), data, 0o644)))
			}
		}
	}
}

func isTrimmed(t *manifest.Table) bool { return t.TrimmedBytes > 0 }

// stopMergeOnceTrimmed starts a merge, and holds up every new table once the manifest has a trimmed one.
func stopMergeOnceTrimmed(m *model, d *db.DB, disk *memfs.FS) (resume func()) {
	resumed := make(chan struct{})
	disk.SetHook(func(ctx context.Context, op memfs.Op) (f memfs.Fault) {
		if op.Kind != memfs.OpCreate || path.Ext(op.Path) != ".sst" {
			return f
		}
		if saved, err := manifest.Load(ctx, disk, "/home"); err == nil && slices.ContainsFunc(saved.Tables(), isTrimmed) {
			f.Hang = resumed
		}
		return f
	})
	merged := db.Prefix([]byte("~merged/"))
	done := make(chan error)
	go func() { done <- d.Compact(m.ctx, merged.Start, merged.End) }()
	time.Sleep(time.Second)
	return func() {
		close(resumed)
		m.must(<-done)
	}
}

func TestGoldenVersion2UsesWhatIsNew(t *testing.T) {
	const home = "testdata/golden/v2/home"
	saved, err := manifest.Load(t.Context(), vfs.OS(), home)
	if err != nil {
		t.Fatal(err)
	}
	parts, _ := filepath.Glob(home + "/MANIFEST-*") // the pattern is well formed
	for what, has := range map[string]bool{
		"a part of the manifest": len(parts) > 0,
		"expiry marks":           len(saved.Expired) > 0,
		"a limit for appends":    saved.AppendLimit > 0,
		"a log":                  len(saved.Logs) > 0,
		"a code book":            len(saved.Books) > 0,
		"deleted ranges":         !saved.Deletes.Empty(),
		"a trimmed table":        slices.ContainsFunc(saved.Tables(), isTrimmed),
		"additions in a table":   slices.ContainsFunc(saved.Tables(), func(t *manifest.Table) bool { return t.Adds > 0 }),
	} {
		if !has {
			t.Errorf("it lacks %s", what)
		}
	}
}
