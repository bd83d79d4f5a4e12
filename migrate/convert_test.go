package migrate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/dgraph-io/badger/v4"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

// small makes even a test's store span several chunks.
var small = Options{Budget: ratelimit.Unlimited, chunkBytes: 20_000}

type convertFunc func(ctx context.Context, src, dst string, opts Options) (Report, error)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "store") }

// sample has binary keys and values, and some values long enough for Badger's value log.
func sample() map[string]string {
	random := rand.NewChaCha8([32]byte{})
	data := map[string]string{"empty value": ""}
	for i := range 500 {
		b := make([]byte, 8+i)
		_, _ = random.Read(b)
		data[string(b[:8])] = string(b[8:])
	}
	return data
}

func editPebble(t *testing.T, dir string, edit func(*pebble.DB)) {
	d, err := pebble.Open(dir, pebbleOptions(false))
	must(t, err)
	edit(d)
	must(t, d.Close())
}

func makePebble(t *testing.T, data map[string]string) string {
	dir := newPath(t)
	editPebble(t, dir, func(d *pebble.DB) {
		must(t, d.Set([]byte("deleted"), nil, pebble.NoSync))
		for key, value := range data {
			must(t, d.Set([]byte(key), []byte(value), pebble.NoSync))
		}
		must(t, d.Flush())
		must(t, d.Delete([]byte("deleted"), pebble.Sync)) // only in the log
	})
	return dir
}

func badgerOptions(t *testing.T) badger.Options {
	return badger.DefaultOptions(newPath(t)).WithLogger(nil).WithValueThreshold(256).WithValueLogFileSize(1 << 20).WithMemTableSize(8 << 20)
}

func makeBadger(t *testing.T, opts badger.Options, data map[string]string, extra ...*badger.Entry) string {
	d, err := badger.Open(opts)
	must(t, err)
	for key, value := range data {
		extra = append(extra, badger.NewEntry([]byte(key), []byte("overwritten")), badger.NewEntry([]byte(key), []byte(value)))
	}
	for _, e := range extra {
		must(t, d.Update(func(txn *badger.Txn) error { return txn.SetEntry(e) }))
	}
	must(t, d.Close())
	return opts.Dir
}

func editSluice(t *testing.T, dir string, edit func(*db.DB)) {
	d, err := db.Open(t.Context(), dir, db.Options{Create: true, Budget: ratelimit.Unlimited})
	must(t, err)
	edit(d)
	must(t, d.Close())
}

func makeSluice(t *testing.T, data map[string]string) string {
	var batch db.Batch
	for key, value := range data {
		batch.Put([]byte(key), []byte(value))
	}
	dir := newPath(t)
	editSluice(t, dir, func(d *db.DB) { must(t, d.Apply(t.Context(), &batch)) })
	return dir
}

func sluiceContents(t *testing.T, dir string) map[string]string {
	data := map[string]string{}
	editSluice(t, dir, func(d *db.DB) {
		must(t, d.Scan(t.Context(), db.Range{}, func(key, value []byte) bool {
			data[string(key)] = string(value)
			return true
		}))
	})
	return data
}

func pebbleContents(t *testing.T, dir string) map[string]string {
	data := map[string]string{}
	editPebble(t, dir, func(d *pebble.DB) {
		it, err := d.NewIter(nil)
		must(t, err)
		for it.First(); it.Valid(); it.Next() {
			data[string(it.Key())] = string(it.Value())
		}
		must(t, it.Close())
	})
	return data
}

// interrupt runs a conversion until it has copied that many keys.
func interrupt(t *testing.T, convert convertFunc, src, dst string, opts Options, keys int64) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts.Progress = func(r Report) {
		if r.Copied.Keys == keys {
			cancel()
		}
	}
	if _, err := convert(ctx, src, dst, opts); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want a cancellation", err)
	}
}

// wantRefusal checks that a conversion fails for the given cause and makes no destination.
func wantRefusal(t *testing.T, convert convertFunc, src, dst, cause string) {
	t.Helper()
	if _, err := convert(t.Context(), src, dst, small); err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error with %q", err, cause)
	}
	if _, err := os.Stat(dst); err == nil {
		t.Error("a failed conversion made its destination")
	}
}

// directions has each conversion, with a way to make its source and to read its result.
var directions = map[string]struct {
	convert  convertFunc
	make     func(*testing.T, map[string]string) string
	contents func(*testing.T, string) map[string]string
}{
	"from Pebble": {FromPebble, makePebble, sluiceContents},
	"to Pebble":   {ToPebble, makeSluice, pebbleContents},
	"from Badger": {FromBadger, func(t *testing.T, data map[string]string) string {
		return makeBadger(t, badgerOptions(t), data)
	}, sluiceContents},
}

func TestConvertAndResume(t *testing.T) {
	for name, c := range directions {
		t.Run(name, func(t *testing.T) {
			data := sample()
			if name != "from Badger" { // which allows no empty key
				data[""] = "empty key"
			}
			src, dst := c.make(t, data), newPath(t)
			interrupt(t, c.convert, src, dst, small, 300)
			report, err := c.convert(t.Context(), src, dst+string(filepath.Separator), small)
			must(t, err)
			if keys := int64(len(data)); !report.Resumed || report.Copied.Keys > keys-200 || report.Verified.Keys != keys {
				t.Errorf("with %d keys: %+v", keys, report)
			}
			if _, err := c.convert(t.Context(), src, dst, small); err == nil || !strings.Contains(err.Error(), "already exists") {
				t.Errorf("converting onto a store: %v", err)
			}
			if !maps.Equal(c.contents(t, dst), data) {
				t.Error("the copy differs")
			}

			empty := newPath(t)
			if report, err := c.convert(t.Context(), c.make(t, nil), empty, small); err != nil || report != (Report{}) {
				t.Errorf("converting an empty store: %+v, %v", report, err)
			}
			wantRefusal(t, c.convert, t.TempDir(), newPath(t), "open ")
		})
	}
}

func TestVerifyFindsEveryKindOfDifference(t *testing.T) {
	data := sample()
	data["\x00a"] = "first"
	src := makePebble(t, data)
	for cause, edit := range map[string]func(*db.Batch){
		"is missing":           func(b *db.Batch) { b.Delete([]byte("\x00a")) },
		"is not in the source": func(b *db.Batch) { b.Put([]byte("\x00b"), nil) },
		"has another value":    func(b *db.Batch) { b.Put([]byte("\x00a"), []byte("other")) },
		"has another deadline": func(b *db.Batch) { b.PutTTL([]byte("\x00a"), []byte("first"), time.Hour) },
	} {
		dst := newPath(t)
		interrupt(t, FromPebble, src, dst, small, 300)
		var batch db.Batch
		edit(&batch)
		editSluice(t, dst+stagingSuffix, func(d *db.DB) { must(t, d.Apply(t.Context(), &batch)) })
		wantRefusal(t, FromPebble, src, dst, cause)
	}
}

func TestExpiry(t *testing.T) {
	deadline := time.Now().Add(time.Hour).Truncate(time.Second)
	src := makeBadger(t, badgerOptions(t), map[string]string{"permanent": "p"},
		&badger.Entry{Key: []byte("expired"), ExpiresAt: 1},
		&badger.Entry{Key: []byte("expiring"), Value: []byte("e"), ExpiresAt: uint64(deadline.Unix())})
	middle, dst := newPath(t), newPath(t)
	_, err := FromBadger(t.Context(), src, middle, small)
	must(t, err)
	editSluice(t, middle, func(d *db.DB) {
		for key, want := range map[string]time.Time{"expiring": deadline, "permanent": {}} {
			if got, err := d.Deadline(t.Context(), []byte(key)); err != nil || !got.Equal(want) {
				t.Errorf("%s has the deadline %v, %v; want %v", key, got, err, want)
			}
		}
	})

	wantRefusal(t, ToPebble, middle, dst, "--drop-expiry")
	editPebble(t, dst+stagingSuffix, func(d *pebble.DB) { must(t, d.Set([]byte("copied, then expired"), nil, nil)) })
	_, err = ToPebble(t.Context(), middle, dst, Options{DropExpiry: true})
	must(t, err)
	if got := pebbleContents(t, dst); !maps.Equal(got, map[string]string{"permanent": "p", "expiring": "e"}) {
		t.Errorf("Pebble holds %q", got)
	}
}

func TestEncryptedBadgerWithUserMeta(t *testing.T) {
	opts := Options{BadgerKey: bytes.Repeat([]byte("k"), 16), BadgerValueDir: t.TempDir(), DropUserMeta: true}
	data, dst := sample(), newPath(t)
	src := makeBadger(t, badgerOptions(t).WithValueDir(opts.BadgerValueDir).WithEncryptionKey(opts.BadgerKey).WithIndexCacheSize(1<<20),
		data, badger.NewEntry([]byte("tagged"), nil).WithMeta(1))
	wantRefusal(t, FromBadger, src, dst, "Encryption key")
	_, err := FromBadger(t.Context(), src, dst, opts)
	must(t, err)
	data["tagged"] = ""
	if !maps.Equal(sluiceContents(t, dst), data) {
		t.Error("the copy differs")
	}
}

func TestWhatSluiceCannotHoldIsRefused(t *testing.T) {
	wantRefusal(t, FromBadger, makeBadger(t, badgerOptions(t), nil, badger.NewEntry([]byte("k"), nil).WithMeta(1)), newPath(t), "--drop-user-meta")
	wantRefusal(t, FromPebble, makePebble(t, map[string]string{strings.Repeat("k", 70_000): ""}), newPath(t), db.ErrTooLarge.Error())
	src := makePebble(t, nil)
	editPebble(t, src, func(d *pebble.DB) { must(t, d.RangeKeySet([]byte("a"), []byte("b"), nil, []byte("v"), nil)) })
	wantRefusal(t, FromPebble, src, newPath(t), "range key")
}

func TestDamagedSourceIsAnError(t *testing.T) {
	damage := func(dir, pattern string, thirds int) string {
		files, err := filepath.Glob(filepath.Join(dir, pattern))
		must(t, err)
		b, err := os.ReadFile(files[0])
		must(t, err)
		b[len(b)*thirds/3] ^= 0xff
		must(t, os.WriteFile(files[0], b, 0o600))
		return dir
	}
	wantRefusal(t, FromPebble, damage(makePebble(t, sample()), "*.sst", 1), newPath(t), "checksum")
	// A block's first byte is its length, without which it does not decompress.
	wantRefusal(t, FromBadger, damage(makeBadger(t, badgerOptions(t), sample()), "*.sst", 0), newPath(t), "cannot decode")
	for _, pattern := range []string{"*.sst", "*.vlog"} {
		t.Run(fmt.Sprint("Badger", filepath.Ext(pattern)), func(t *testing.T) {
			wantRefusal(t, FromBadger, damage(makeBadger(t, badgerOptions(t), sample()), pattern, 1), newPath(t), "checksum")
		})
	}
}
