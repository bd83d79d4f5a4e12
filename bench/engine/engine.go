package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/sluice/sluice/bench/shape"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/ycsb"
)

// Settings that all the peers share.
const (
	bloomBitsPerKey = 10
	backgroundJobs  = 4
	baseLevelBytes  = 128 << 20
	memtableCount   = 3
	smallBlockBytes = 4 << 10  // the peers' default
	largeBlockBytes = 32 << 10 // near the size at which a read spends both budgets equally
	// minSeparatedBytes keeps small values in the tree, where they cost no second read.
	minSeparatedBytes = 512
)

// Config is what every engine is given.
type Config struct {
	Dir         string
	MemoryBytes int64 // for caches and memtables together
	Budget      ratelimit.Budget
	PageCache   bool // the engine may use the machine's spare memory as well
	Traits      shape.Traits
	// Volume, if set, is emulated in this process. Only an engine that is Emulable heeds it.
	Volume *emulate.FS
}

// memtableBytes is a peer's size for one memtable: 32 MiB of the standard 296.
func (c Config) memtableBytes() int64 { return c.MemoryBytes * 32 / 296 }

// cacheBytes is what a peer's memtables leave.
func (c Config) cacheBytes() int64 { return c.MemoryBytes - memtableCount*c.memtableBytes() }

// A Store is an open engine. Unless that is WritesOnly, it is a shape.Store too.
type Store interface {
	ycsb.Store
	// Busy reports whether the engine says that background work is running or due.
	Busy() bool
	// Stats returns the engine's own statistics.
	Stats() (json.RawMessage, error)
	Close() error
}

// An Engine is one product with one set of settings.
type Engine struct {
	Name       string
	Family     string // the product
	WritesOnly bool   // it reads through the page cache, so its reads would not compare
	Open       func(context.Context, Config) (Store, error)
	// PebbleOptions returns what Open gives Pebble. It is nil for the other products.
	PebbleOptions func(Config) *pebble.Options
}

// Emulable reports whether e can run on a Config's Volume.
func (e Engine) Emulable() bool { return e.Family == Sluice || e.PebbleOptions != nil }

// Sluice is the Family that the others are peers of.
const Sluice = "Sluice"

// All lists the engines in this build.
var All = slices.Concat(sluiceEngines, rocksEngines, pebbleEngines, badgerEngines)

// Select returns the engines that names stand for, in their order. A name is an
// engine's, a family's in lower case, "peers" or "all".
func Select(names []string) ([]Engine, error) {
	var selected []Engine
	for _, name := range names {
		found := false
		for _, e := range All {
			if name == "all" || name == e.Name || name == strings.ToLower(e.Family) || name == "peers" && e.Family != Sluice {
				found = true
				if !slices.Contains(Names(selected), e.Name) {
					selected = append(selected, e)
				}
			}
		}
		if !found {
			return nil, fmt.Errorf("no engine %q in this build, which has %s (RocksDB needs make ROCKSDB=PREFIX)",
				name, strings.Join(Names(All), ", "))
		}
	}
	return selected, nil
}

// Names returns the engines' names.
func Names(engines []Engine) []string {
	var names []string
	for _, e := range engines {
		names = append(names, e.Name)
	}
	return names
}
