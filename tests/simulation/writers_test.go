package simulation

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/sluice/sluice/db"
)

// way is a way of writing.
type way int

const (
	noSyncPut way = iota
	durablePut
	smallBatch
	largeBatch // too large for a memtable, as are those below
	largeTransaction
	sortedIngest
	unsortedIngest
	tinyIngest // of one key
	transaction
	ways
)

// writers is some goroutines that write in one way.
type writers struct {
	Way   way
	Count int
}

// keySpace is the records that writers choose from.
type keySpace struct {
	Keys       int // 0 if every key is new
	ValueBytes int
}

var noise = func() []byte {
	b := make([]byte, 64<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}()

func numberedKey(n uint64) []byte { return binary.BigEndian.AppendUint64([]byte("k"), n) }

func (k keySpace) key(random *rand.Rand) []byte {
	if k.Keys == 0 {
		return numberedKey(random.Uint64())
	}
	return numberedKey(random.Uint64N(uint64(k.Keys)))
}

func (k keySpace) value() []byte { return noise[:k.ValueBytes] }

// bytesOf returns how much one write takes.
func (p *pressed) bytesOf(w way, k keySpace) int {
	switch w {
	case smallBatch:
		return max(p.unit/4, k.ValueBytes)
	case largeBatch, largeTransaction, sortedIngest, unsortedIngest:
		return 8 * p.unit
	default:
		return k.ValueBytes
	}
}

// write makes one write of random keys.
func (p *pressed) write(ctx context.Context, w way, k keySpace, random *rand.Rand) error {
	keys := make([][]byte, p.bytesOf(w, k)/k.ValueBytes)
	for i := range keys {
		keys[i] = k.key(random)
	}
	putAll := func(put func(key, value []byte) error) (err error) {
		for i := 0; i < len(keys) && err == nil; i++ {
			err = put(keys[i], k.value())
		}
		return err
	}
	switch w {
	case noSyncPut:
		return p.store.NoSync().Put(ctx, keys[0], k.value())
	case durablePut:
		return p.store.Put(ctx, keys[0], k.value())
	case smallBatch, largeBatch:
		var b db.Batch
		for _, key := range keys {
			b.Put(key, k.value())
		}
		return p.store.NoSync().Apply(ctx, &b)
	case transaction, largeTransaction:
		return p.store.Update(ctx, func(t *db.Txn) error { return putAll(t.Put) })
	case sortedIngest:
		slices.SortFunc(keys, slices.Compare)
		keys = slices.CompactFunc(keys, slices.Equal)
	default:
	}
	return p.store.Ingest(ctx, db.IngestOptions{Unsorted: w == unsortedIngest}, func(in *db.Ingester) error { return putAll(in.Put) })
}

// fill writes every key once, and returns the size of the tables.
func (p *pressed) fill(k keySpace) int64 {
	if k.Keys == 0 {
		return 0
	}
	p.must("filling", p.store.Ingest(context.Background(), db.IngestOptions{}, func(in *db.Ingester) (err error) {
		for n := 0; n < k.Keys && err == nil; n++ {
			err = in.Put(numberedKey(uint64(n)), k.value())
		}
		return err
	}))
	return p.store.Stats().Tree.TableBytes
}

// startWriters returns the most that they can have in flight on the disk.
func (g *group) startWriters(all []writers, k keySpace) (inFlightBytes int64) {
	for _, w := range all {
		for range w.Count {
			g.repeat("writing", func(ctx context.Context, random *rand.Rand) error { return g.write(ctx, w.Way, k, random) })
		}
		switch w.Way {
		case largeBatch, largeTransaction:
			inFlightBytes += int64(min(w.Count, 2) * g.bytesOf(w.Way, k))
		case sortedIngest, unsortedIngest:
			inFlightBytes += int64(w.Count * g.bytesOf(w.Way, k))
		default:
		}
	}
	return inFlightBytes
}
