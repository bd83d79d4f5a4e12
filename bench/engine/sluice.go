package engine

import (
	"context"
	"encoding/json"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ycsb"
	"github.com/sluice/sluice/ycsb/sluicestore"
)

var sluiceEngines = []Engine{{Name: "sluice", Family: Sluice, Open: openSluice}}

type sluiceStore struct {
	ycsb.Store
	db *db.DB
}

// openSluice tunes nothing in any run. It only states the facts in c.
func openSluice(ctx context.Context, c Config) (Store, error) {
	opts := db.Options{Create: true, Budget: c.Budget, MemoryBytes: c.MemoryBytes, NoPageCache: !c.PageCache}
	if c.Volume != nil {
		opts.FS = c.Volume
	}
	if c.Traits.PrefixBytes > 0 {
		opts.Prefixes.Lengths = []int{c.Traits.PrefixBytes}
	}
	d, err := db.Open(ctx, c.Dir, opts)
	if err != nil {
		return nil, err
	}
	return sluiceStore{sluicestore.New(d), d}, nil
}

func (s sluiceStore) Busy() bool { return !s.db.Stats().Tree.Settled }

func (s sluiceStore) Stats() (json.RawMessage, error) { return json.Marshal(s.db.Stats()) }

func (s sluiceStore) Close() error { return s.db.Close() }
