// Package recovery opens a store: it finds its volumes, reads its manifest and replays its log.
package recovery

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/prefix"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

// ErrNoStore means that a directory holds no store, or lacks its part of one.
var ErrNoStore = errors.New("no store")

// What Open and Check both say of a directory.
const (
	UnfinishedAdvice = "a checkpoint, restore or repair into this directory may not have finished; if so, run it again"
	ForeignAdvice    = "the file is another store's; move it away, or if " + manifest.Name + " is the stranger, move that away and repair"
)

// Config says what to open, and how.
type Config struct {
	Volumes          *volume.Set // whose ids and locks Open fills in
	Create, ReadOnly bool
	Env              *tree.Env // whose Codec Open fills in
	Compression      keys.Kind
	Prefixes         prefix.Rule // zero keeps the store's
	Frames           *codec.Frames
	Log              *slog.Logger
	// Release is called once, when Open has failed or the tree no longer uses Env.
	Release func()
}

// LoadCodec gives Env a codec with the store's code books.
func (c *Config) LoadCodec(books [][]byte) error {
	loaded, err := codec.New(c.Compression, c.Frames, books)
	if err == nil {
		c.Env.UseCodec(loaded)
	}
	return err
}

// Open returns the tree, and the memtable of the writes that were only in the log, or nil.
// Until it has found the store sound, it changes nothing.
func Open(ctx context.Context, c Config) (*tree.Tree, *memtable.Memtable, error) {
	m, err := c.Load(ctx)
	if err == nil {
		if err = c.LoadCodec(m.Books); err != nil {
			err = &wire.Damage{File: filepath.Join(c.Volumes.Home.Dir, manifest.Name), Detail: err.Error()}
		}
	}
	var mem *memtable.Memtable
	if err == nil {
		mem, err = c.recover(ctx, m)
	}
	if err == nil {
		err = c.setPrefixes(ctx, m)
	}
	if err != nil {
		if mem != nil {
			mem.Unref()
		}
		_ = c.Volumes.Close() // err says more
		c.Release()
		return nil, nil, err
	}
	t := tree.New(c.Env, c.Volumes, m, c.Release)
	if mem != nil {
		t.AddMemtable(mem)
		t.RevealDeletes(mem.Last(), mem, mem.Deletes())
	}
	t.Clock = expiry.NewClock(ctx, m.Expired, t.Visible())
	return t, mem, nil
}

// setPrefixes saves a new rule. On a full disk it leaves that to the next edit.
func (c *Config) setPrefixes(ctx context.Context, m *manifest.Manifest) error {
	if c.ReadOnly || c.Prefixes.IsZero() || c.Prefixes.Equal(m.Prefixes) {
		return nil
	}
	m.Prefixes = c.Prefixes
	if err := c.save(ctx, m); !c.Volumes.Shortage(ctx, err) {
		return err
	}
	return nil
}

// Load locks the volumes, reads or creates the manifest, and matches the volumes to it.
func (c *Config) Load(ctx context.Context) (*manifest.Manifest, error) {
	home := c.Volumes.Home
	if err := c.lock(ctx, home, c.Create); errors.Is(err, fs.ErrNotExist) {
		return nil, c.noStore()
	} else if err != nil {
		return nil, err
	}
	m, err := manifest.Load(ctx, home.Observed(), home.Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		m, err = c.create(ctx)
	case err == nil && !c.ReadOnly:
		// Everything from here on rests on it, and its writer may have been killed before it was durable.
		err = home.FS.SyncDir(ctx, home.Dir)
	}
	if err != nil {
		return nil, err
	}
	c.Volumes.BelongTo(m.StoreID)
	return m, c.matchVolumes(ctx, m)
}

func (c *Config) noStore() error { return fmt.Errorf("%w in %s", ErrNoStore, c.Volumes.Home.Dir) }

// create makes a store in a directory that has no manifest, if that is allowed.
func (c *Config) create(ctx context.Context) (*manifest.Manifest, error) {
	if err := refuseOrphans(ctx, c.Volumes.Home); err != nil {
		return nil, err
	}
	if !c.Create {
		return nil, c.noStore()
	}
	m := &manifest.Manifest{StoreID: rand.Uint64(), Prefixes: c.Prefixes}
	return m, c.save(ctx, m)
}

func (c *Config) lock(ctx context.Context, v *volume.Volume, create bool) error {
	if create {
		if err := v.MakeDir(ctx); err != nil {
			return err
		}
	}
	return v.TakeLock(ctx, c.ReadOnly)
}

// change runs I/O on v that must not land while a later Open has the store. If ctx ends
// first, the I/O goes on, and keeps v locked until it is over.
func change(ctx context.Context, v *volume.Volume, io func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- io(context.WithoutCancel(ctx)) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	lock := v.Lock
	v.Lock = nil
	go func() {
		<-done           //nolint:errcheck // the caller has gone
		_ = lock.Close() // nobody is left to tell
	}()
	return ctx.Err()
}

func (c *Config) save(ctx context.Context, m *manifest.Manifest) error {
	home := c.Volumes.Home
	return change(ctx, home, func(ctx context.Context) error { return m.Update(ctx, home.Observed(), home.Dir) })
}

// refuseOrphans keeps a new store from being made over the files of another, or of one that lost its manifest.
func refuseOrphans(ctx context.Context, v *volume.Volume) error {
	entries, err := v.FS.List(ctx, v.Dir)
	advice := `if it is a Sluice store, "sluice repair" can save its data`
	if slices.ContainsFunc(entries, func(e vfs.Entry) bool { return e.Name == volume.UnfinishedName }) {
		advice = UnfinishedAdvice
	}
	for _, e := range entries {
		if volume.OfAnyStore(e.Name) || e.Name == volume.MarkerName || e.Name == volume.BallastName {
			return fmt.Errorf("%w: %s holds %s but no %s; %s", wire.ErrCorrupt, v.Dir, e.Name, manifest.Name, advice)
		}
	}
	return err
}
