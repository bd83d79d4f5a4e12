package db

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

const (
	// DefaultMemoryBytes is what a MemoryBytes of 0 means.
	DefaultMemoryBytes = 256 << 20
	// MinMemoryBytes is what any smaller MemoryBytes is raised to.
	MinMemoryBytes = 1 << 20
	// DefaultMaxOpenFiles is the least that a MaxOpenFiles of 0 allows.
	DefaultMaxOpenFiles = 512
)

// Options configure Open. The zero value of each is right for most stores.
type Options struct {
	// Create makes a store if the directory has none. Without it Open fails with
	// ErrNoStore, so that an unmounted volume never looks like an empty store.
	Create bool
	// ReadOnly changes no file. Many readers may share a store, but not with a writer.
	ReadOnly bool

	// Budget is that of the volume under the directory. A zero field is learned from the volume.
	Budget ratelimit.Budget
	// MemoryBytes bounds memtables, caches, indexes and buffers together.
	MemoryBytes int64
	// Pool replaces Budget, MemoryBytes and Limiter with ones that many stores share.
	Pool *Pool
	// NoPageCache keeps the store out of the machine's spare memory, so that MemoryBytes
	// is its only cache in RAM.
	NoPageCache bool
	// LocalCache, if its Dir is set, serves reads from a faster disk, at no cost to the budget.
	LocalCache LocalCache

	// Compression applies to new data, and may change from one Open to the next.
	Compression Compression
	// Prefixes lets scans of one prefix pass over the tables that lack it. Zero keeps what the store already has.
	Prefixes Prefixes
	// Logger hears of stalls, a full disk, faults and crash recovery. Nil is slog.Default().
	Logger *slog.Logger
	// MaxOpenFiles bounds the tables kept open for reading. The log and the tables
	// being written take up to about 40 descriptors more. Zero allows DefaultMaxOpenFiles,
	// and more while all stores together hold under a quarter of the process's limit.
	MaxOpenFiles int

	// LogVolume, if its Dir is set, holds the log, so that merges cannot delay commits.
	LogVolume Volume
	// DataVolumes hold tables, as the store's own directory does, in proportion to their budgets.
	DataVolumes []Volume

	// Limiter chooses another limiter mode or margin, for comparisons.
	Limiter ratelimit.Config
	// FS replaces the machine's file system, for tests and emulation. Its type is not a stable API.
	FS vfs.FS
}

// Volume is a further directory for a store, on a volume with a budget of its own.
// Once it holds anything, every Open must be given it, under this name or another.
type Volume struct {
	Dir    string
	Budget ratelimit.Budget
	// Drain places no new table here. After a Compact of all keys the volume holds
	// nothing, and can be left out.
	Drain bool
	// FS is as in Options, and nil means the same as there.
	FS vfs.FS
}

func (o *Options) validate() error {
	switch {
	case o.Create && o.ReadOnly:
		return errors.New("options: Create and ReadOnly exclude each other")
	case o.Pool != nil && (o.MemoryBytes != 0 || o.Budget != ratelimit.Budget{} || o.Limiter != ratelimit.Config{}):
		return errors.New("options: with a Pool, leave Budget, MemoryBytes and Limiter zero")
	case o.MaxOpenFiles < 0:
		return fmt.Errorf("options: MaxOpenFiles is negative: %d", o.MaxOpenFiles)
	case o.Compression < 0 || int(o.Compression) >= len(compressionNames):
		return fmt.Errorf("options: unknown Compression %d", o.Compression)
	}
	for _, v := range o.DataVolumes {
		if v.Dir == "" {
			return errors.New("options: one of DataVolumes has no Dir")
		}
	}
	for _, v := range append([]Volume{o.LogVolume}, o.DataVolumes...) {
		if err := v.Budget.Validate(); err != nil {
			return fmt.Errorf("options: Budget of volume %s: %w", v.Dir, err)
		}
	}
	if err := o.LocalCache.validate(); err != nil {
		return err
	}
	if err := o.Limiter.Validate(); err != nil {
		return fmt.Errorf("options: Limiter: %w", err)
	}
	return nil
}

// Compression is a way to compress keys and values.
type Compression int

// The compression settings.
const (
	ZSTD Compression = iota
	LZ4
	NoCompression
)

var (
	compressionNames = []string{ZSTD: "zstd", LZ4: "lz4", NoCompression: "none"}
	compressionKinds = []keys.Kind{ZSTD: keys.ZSTD, LZ4: keys.LZ4, NoCompression: keys.Raw}
)

func (c Compression) String() string {
	if c < 0 || int(c) >= len(compressionNames) {
		return fmt.Sprintf("Compression(%d)", int(c))
	}
	return compressionNames[c]
}

// Compression returns the setting that the store was opened with.
func (d *DB) Compression() Compression {
	return Compression(slices.Index(compressionKinds, d.tree.Env.Codec.Kind()))
}

// MarshalText returns "zstd", "lz4" or "none".
func (c Compression) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText accepts those names in any letter case.
func (c *Compression) UnmarshalText(text []byte) error {
	i := slices.Index(compressionNames, strings.ToLower(strings.TrimSpace(string(text))))
	if i < 0 {
		return fmt.Errorf("unknown compression %q: use %s", text, strings.Join(compressionNames, ", "))
	}
	*c = Compression(i)
	return nil
}
