package backups

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func optionsOn(disk vfs.FS) db.Options {
	return db.Options{FS: disk, Budget: ratelimit.Unlimited, MemoryBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler)}
}

func openOn(t testing.TB, disk vfs.FS, dir string) *db.DB {
	opts := optionsOn(disk)
	opts.Create = true
	store, err := db.Open(t.Context(), dir, opts)
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// A test store's contents follow from its version. Step 1 writes enough for several tables,
// which then stay as they are. Step n writes group n%groups, and the version.
const (
	fixedKeys  = 100
	groups     = 5
	groupKeys  = 20
	versionKey = "0version"
)

func entry(step, i int) (key, value []byte) {
	value = make([]byte, 200)
	_, _ = rand.NewChaCha8([32]byte{byte(step), byte(step >> 8), byte(i)}).Read(value)
	return fmt.Appendf(nil, "%d/%02d", step%groups, i), value
}

func fixedEntry(i int) (key, value []byte) {
	value = make([]byte, 2000)
	_, _ = rand.NewChaCha8([32]byte{3: byte(i)}).Read(value)
	return fmt.Appendf(nil, "fixed/%03d", i), value
}

func versionOf(ctx context.Context, store *db.DB) (int, error) {
	text, err := store.Get(ctx, []byte(versionKey))
	if err == db.ErrNotFound {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(text))
}

// advance takes the next step, and now and then replaces every table.
func advance(t testing.TB, store *db.DB) (version int) {
	version, err := versionOf(t.Context(), store)
	must(t, err)
	version++
	var b db.Batch
	for i := range groupKeys {
		b.Put(entry(version, i))
	}
	b.Put([]byte(versionKey), []byte(strconv.Itoa(version)))
	if version == 1 {
		for i := range fixedKeys {
			b.Put(fixedEntry(i))
		}
	}
	must(t, store.Apply(t.Context(), &b))
	if version%4 == 1 {
		must(t, store.Compact(t.Context(), nil, nil))
	}
	return version
}

// captured is an image that needs no open store, which would merge, and spend time on each virtual hour.
type captured struct {
	dir     string
	catalog *db.Catalog
	pieces  map[string][]byte
}

// nextImage takes a step in the store in dir.
func nextImage(t testing.TB, disk vfs.FS, dir string) db.Image {
	store := openOn(t, disk, dir)
	advance(t, store)
	image, err := store.Image(t.Context())
	must(t, err)
	c := captured{dir, image.Catalog(), map[string][]byte{}}
	for _, p := range c.catalog.Pieces() {
		var data bytes.Buffer
		must(t, image.WritePiece(t.Context(), p.Name, &data))
		c.pieces[p.Name] = data.Bytes()
	}
	must(t, image.Close())
	must(t, store.Close())
	return c
}

func (c captured) Dir() string          { return c.dir }
func (c captured) Catalog() *db.Catalog { return c.catalog }
func (c captured) Close() error         { return nil }

func (c captured) WritePiece(_ context.Context, name string, w io.Writer) error {
	_, err := w.Write(c.pieces[name])
	return err
}

// restoredVersion restores a backup, and fails the test if that succeeds with a state that the store never had.
func restoredVersion(t *testing.T, d *Destination, name string) (int, error) {
	t.Helper()
	opts := optionsOn(memfs.New())
	restoreErr := d.Restore(t.Context(), name, "/restored", opts, Options{})
	opts.ReadOnly = true
	store, err := db.Open(t.Context(), "/restored", opts)
	if restoreErr != nil {
		if err == nil {
			t.Fatalf("a restore that failed with %v left a store", restoreErr)
		}
		return 0, restoreErr
	}
	must(t, err)
	defer func() { must(t, store.Close()) }()

	version, err := versionOf(t.Context(), store)
	must(t, err)
	want := map[string][]byte{versionKey: []byte(strconv.Itoa(version))}
	for step := max(1, version-groups+1); step <= version; step++ {
		for i := range groupKeys {
			key, value := entry(step, i)
			want[string(key)] = value
		}
	}
	for i := range fixedKeys {
		key, value := fixedEntry(i)
		want[string(key)] = value
	}
	must(t, store.Scan(t.Context(), db.Range{}, func(key, value []byte) bool {
		if !bytes.Equal(value, want[string(key)]) {
			t.Errorf("backup %s of version %d has a wrong %s", name, version, key)
		}
		delete(want, string(key))
		return true
	}))
	if len(want) > 0 {
		t.Errorf("backup %s of version %d lacks %d keys", name, version, len(want))
	}
	return version, nil
}

func wantVersion(t *testing.T, d *Destination, name string, want int) {
	t.Helper()
	if got, err := restoredVersion(t, d, name); err != nil || got != want {
		t.Errorf("backup %s restores version %d, %v; want %d", name, got, err, want)
	}
}

// wantAllWhole requires every listed backup to restore.
func wantAllWhole(t *testing.T, d *Destination) []Backup {
	t.Helper()
	list, err := d.List(t.Context())
	must(t, err)
	for _, b := range list {
		if _, err := restoredVersion(t, d, b.Name); err != nil || b.Damage != "" {
			t.Fatalf("%+v: %v", b, err)
		}
	}
	return list
}
