package db_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer func() { _ = os.RemoveAll(dir) }()

	store, err := db.Open(ctx, dir, db.Options{Create: true})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	if err := store.Put(ctx, []byte("hello"), []byte("world")); err != nil { // durable on return
		log.Fatal(err)
	}
	value, err := store.Get(ctx, []byte("hello"))
	fmt.Println(string(value), err)
	// Output: world <nil>
}

func orExit(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// scratchDir returns a new directory, and a function that removes it.
func scratchDir() (dir string, remove func()) {
	dir, err := os.MkdirTemp("", "example")
	orExit(err)
	return dir, func() { orExit(os.RemoveAll(dir)) }
}

// fruitStore returns a store that holds apple=red, banana=yellow and cherry=dark.
func fruitStore() (ctx context.Context, store *db.DB, remove func()) {
	ctx = context.Background()
	dir, removeDir := scratchDir()
	store, err := db.Open(ctx, dir, db.Options{Create: true, MemoryBytes: 8 << 20})
	orExit(err)
	var b db.Batch
	b.Put([]byte("apple"), []byte("red"))
	b.Put([]byte("banana"), []byte("yellow"))
	b.Put([]byte("cherry"), []byte("dark"))
	orExit(store.Apply(ctx, &b))
	return ctx, store, func() {
		orExit(store.Close())
		removeDir()
	}
}

func printRange(ctx context.Context, r db.Reader, span db.Range) {
	var entries []string
	orExit(r.Scan(ctx, span, func(key, value []byte) bool {
		entries = append(entries, fmt.Sprintf("%s=%s", key, value))
		return true
	}))
	fmt.Println(entries)
}

func ExampleOpen() {
	ctx := context.Background()
	dir, remove := scratchDir()
	defer remove()

	budget, err := ratelimit.Parse("125MiB/s,3000iops")
	orExit(err)
	opts := db.Options{Budget: budget, MemoryBytes: 64 << 20, Compression: db.LZ4}
	_, err = db.Open(ctx, dir, opts)
	fmt.Println("no store yet:", errors.Is(err, db.ErrNoStore))

	opts.Create = true
	store, err := db.Open(ctx, dir, opts)
	orExit(err)
	fmt.Println(store.Close())
	// Output:
	// no store yet: true
	// <nil>
}

func ExampleNewPool() {
	ctx := context.Background()
	dir, remove := scratchDir()
	defer remove()

	pool := db.NewPool(ratelimit.Budget{BytesPerSec: 125 << 20, IOPS: 3000}, 64<<20)
	for _, tenant := range []string{"north", "south"} {
		store, err := db.Open(ctx, filepath.Join(dir, tenant), db.Options{Create: true, Pool: pool})
		orExit(err)
		defer func() { orExit(store.Close()) }()
		fmt.Println(tenant, "shares", store.Stats().Memory.LimitBytes>>20, "MiB")
	}
	// Output:
	// north shares 64 MiB
	// south shares 64 MiB
}

func ExamplePool_Limiter() {
	dir, remove := scratchDir()
	defer remove()

	pool := db.NewPool(ratelimit.Budget{BytesPerSec: 125 << 20, IOPS: 3000}, 0)
	report := make([]byte, 4096)
	orExit(pool.Limiter().Do(context.Background(), ratelimit.Request{Bytes: len(report), Write: true}, func() error {
		return os.WriteFile(filepath.Join(dir, "report"), report, 0o600)
	}))
	fmt.Println(pool.Limiter().Stats().Total().WriteBytes, "bytes charged")
	// Output: 4096 bytes charged
}

func ExampleCompression_UnmarshalText() {
	var c db.Compression
	orExit(c.UnmarshalText([]byte("LZ4")))
	text, err := c.MarshalText()
	fmt.Println(c, string(text), err)
	// Output: lz4 lz4 <nil>
}

func ExampleDB_Get() {
	ctx, store, remove := fruitStore()
	defer remove()

	value, err := store.Get(ctx, []byte("apple"))
	fmt.Println(string(value), err)
	_, err = store.Get(ctx, []byte("durian"))
	fmt.Println(err == db.ErrNotFound)
	// Output:
	// red <nil>
	// true
}

func ExampleDB_Has() {
	ctx, store, remove := fruitStore()
	defer remove()

	fmt.Println(store.Has(ctx, []byte("durian")))
	// Output: false <nil>
}

func ExampleDB_GetMany() {
	ctx, store, remove := fruitStore()
	defer remove()

	values, err := store.GetMany(ctx, [][]byte{[]byte("cherry"), []byte("durian"), []byte("apple")})
	orExit(err)
	fmt.Printf("%q, missing: %v\n", values, values[1] == nil)
	// Output: ["dark" "" "red"], missing: true
}

func ExampleDB_Scan() {
	ctx, store, remove := fruitStore()
	defer remove()

	orExit(store.Scan(ctx, db.Range{Reverse: true, Limit: 2}, func(key, value []byte) bool {
		fmt.Printf("%s is %s\n", key, value)
		return true
	}))
	// Output:
	// cherry is dark
	// banana is yellow
}

func ExamplePrefix() {
	ctx, store, remove := fruitStore()
	defer remove()

	printRange(ctx, store, db.Prefix([]byte("ban")))
	// Output: [banana=yellow]
}

func ExampleDB_NewIterator() {
	ctx, store, remove := fruitStore()
	defer remove()

	it, err := store.NewIterator(ctx, db.Range{Start: []byte("b")})
	orExit(err)
	for it.Next() {
		fmt.Printf("%s is %s\n", it.Key(), it.Value())
	}
	orExit(it.Close())
	// Output:
	// banana is yellow
	// cherry is dark
}

func ExampleIterator() {
	ctx, store, remove := fruitStore()
	defer remove()

	it, err := store.NewIterator(ctx, db.Range{KeysOnly: true})
	orExit(err)
	show := func(found bool) { fmt.Printf("%v %q\n", found, it.Key()) }
	show(it.SeekGE([]byte("b")))
	show(it.SeekLT([]byte("b")))
	show(it.Last())
	show(it.First())
	show(it.Prev())
	fmt.Println(it.Valid(), it.Err(), it.Close())
	// Output:
	// true "banana"
	// true "apple"
	// true "cherry"
	// true "apple"
	// false ""
	// false <nil> <nil>
}

func ExampleDB_Put() {
	ctx, store, remove := fruitStore()
	defer remove()

	orExit(store.Put(ctx, []byte("apple"), []byte("green")))
	printRange(ctx, store, db.Range{})
	// Output: [apple=green banana=yellow cherry=dark]
}

func ExampleDB_Delete() {
	ctx, store, remove := fruitStore()
	defer remove()

	orExit(store.Delete(ctx, []byte("banana")))
	printRange(ctx, store, db.Range{})
	// Output: [apple=red cherry=dark]
}

func ExampleDB_DeleteRange() {
	ctx, store, remove := fruitStore()
	defer remove()

	orExit(store.DeleteRange(ctx, []byte("apple"), []byte("cherry")))
	printRange(ctx, store, db.Range{})
	// Output: [cherry=dark]
}

func ExampleDB_Apply() {
	ctx, store, remove := fruitStore()
	defer remove()

	var b db.Batch
	b.Delete([]byte("apple"))
	b.DeleteRange([]byte("c"), nil)
	b.Put([]byte("damson"), []byte("blue"))
	orExit(store.Apply(ctx, &b))
	printRange(ctx, store, db.Range{})
	// Output: [banana=yellow damson=blue]
}

func ExampleBatch_All() {
	var b db.Batch
	b.Put([]byte("apple"), []byte("red"))
	b.Delete([]byte("fig"))
	for op := range b.All() {
		fmt.Printf("%s, deleted: %v\n", op.Key, op.Kind == db.OpDelete)
	}
	fmt.Println(b.Len(), b.Size())
	b.Reset()
	fmt.Println(b.Len(), b.Size())
	// Output:
	// apple, deleted: false
	// fig, deleted: true
	// 2 11
	// 0 0
}

func ExampleBatch_PutTTL() {
	ctx, store, remove := fruitStore()
	defer remove()

	var b db.Batch
	b.PutTTL([]byte("apple"), []byte("fresh"), time.Hour)
	b.PutTTL([]byte("banana"), []byte("brown"), 0)
	orExit(store.Apply(ctx, &b))
	printRange(ctx, store, db.Range{})
	// Output: [apple=fresh cherry=dark]
}

func ExampleDB_Deadline() {
	ctx, store, remove := fruitStore()
	defer remove()

	var b db.Batch
	b.PutUntil([]byte("apple"), []byte("dried"), time.Date(2200, time.May, 1, 0, 0, 0, 0, time.UTC))
	orExit(store.Apply(ctx, &b))
	deadline, err := store.Deadline(ctx, []byte("apple"))
	fmt.Println(deadline.UTC(), err)

	it, err := store.NewIterator(ctx, db.Range{})
	orExit(err)
	it.Last()
	fmt.Printf("%s is permanent: %v\n", it.Key(), it.Deadline().IsZero())
	orExit(it.Close())
	// Output:
	// 2200-05-01 00:00:00 +0000 UTC <nil>
	// cherry is permanent: true
}

func ExampleDB_Update() {
	ctx, store, remove := fruitStore()
	defer remove()

	rename := func(txn *db.Txn) error {
		colour, err := txn.Get(ctx, []byte("cherry"))
		if err != nil {
			return err
		}
		return errors.Join(txn.Delete([]byte("cherry")), txn.Put([]byte("morello"), colour))
	}
	err := store.Update(ctx, rename)
	for err == db.ErrConflict {
		err = store.Update(ctx, rename)
	}
	orExit(err)
	printRange(ctx, store, db.Range{})
	// Output: [apple=red banana=yellow morello=dark]
}

func ExampleDB_NoSync() {
	ctx, store, remove := fruitStore()
	defer remove()

	for i := range 3 {
		orExit(store.NoSync().Put(ctx, fmt.Appendf(nil, "seed%d", i), []byte("sown")))
	}
	printRange(ctx, store, db.Prefix([]byte("seed"))) // visible already
	// Output: [seed0=sown seed1=sown seed2=sown]
}

func ExampleDB_Sync() {
	ctx, store, remove := fruitStore()
	defer remove()

	orExit(store.NoSync().Delete(ctx, []byte("apple")))
	fmt.Println(store.Sync(ctx)) // the delete now survives a power cut
	// Output: <nil>
}

func ExampleDB_Snapshot() {
	ctx, store, remove := fruitStore()
	defer remove()

	snapshot, err := store.Snapshot()
	orExit(err)
	orExit(store.DeleteRange(ctx, nil, nil))
	printRange(ctx, store, db.Range{})
	printRange(ctx, snapshot, db.Range{})
	orExit(snapshot.Close())
	// Output:
	// []
	// [apple=red banana=yellow cherry=dark]
}

func ExampleDB_Ingest() {
	ctx, store, remove := fruitStore()
	defer remove()

	replaced := db.Prefix([]byte("b"))
	orExit(store.Ingest(ctx, db.IngestOptions{Replace: &replaced}, func(in *db.Ingester) error {
		if err := in.Put([]byte("bilberry"), []byte("blue")); err != nil {
			return err
		}
		return in.PutUntil([]byte("blackberry"), []byte("black"), time.Now().Add(time.Hour))
	}))
	printRange(ctx, store, db.Range{})
	// Output: [apple=red bilberry=blue blackberry=black cherry=dark]
}

func ExampleDB_Checkpoint() {
	ctx, store, remove := fruitStore()
	defer remove()

	dir, removeCopy := scratchDir()
	defer removeCopy()
	orExit(store.Checkpoint(ctx, dir))
	orExit(store.Delete(ctx, []byte("apple")))

	copied, err := db.Open(ctx, dir, db.Options{ReadOnly: true})
	orExit(err)
	printRange(ctx, copied, db.Range{})
	orExit(copied.Close())
	// Output: [apple=red banana=yellow cherry=dark]
}

func ExampleDB_Compact() {
	ctx, store, remove := fruitStore()
	defer remove()

	orExit(store.Delete(ctx, []byte("apple")))
	orExit(store.Compact(ctx, nil, nil))
	runs := store.Stats().Tree.Runs
	fmt.Println(len(runs), "run of", runs[0].Entries, "entries")
	// Output: 1 run of 2 entries
}

func ExampleDB_SetBudget() {
	_, store, remove := fruitStore()
	defer remove()

	orExit(store.SetBudget(ratelimit.Budget{BytesPerSec: 250 << 20, IOPS: 6000}))
	fmt.Println(store.Stats().Volumes[0].IO.Budget.IOPS)
	// Output: 6000
}

func ExampleDB_Stats() {
	ctx, store, remove := fruitStore()
	defer remove()

	_, err := store.GetMany(ctx, [][]byte{[]byte("apple"), []byte("durian")})
	orExit(err)
	reads := store.Stats().Reads
	fmt.Println(reads.Gets, "keys looked up,", reads.NotFound, "not found")
	// Output: 2 keys looked up, 1 not found
}

func ExampleDB_Err() {
	_, store, remove := fruitStore()
	defer remove()

	fmt.Println(store.Err())
	orExit(store.Close())
	fmt.Println(errors.Is(store.Err(), db.ErrClosed))
	// Output:
	// <nil>
	// true
}

func ExampleDB_Close() {
	ctx, store, remove := fruitStore()
	defer remove()

	orExit(store.Close())
	_, err := store.Get(ctx, []byte("apple"))
	fmt.Println(errors.Is(err, db.ErrClosed))
	// Output: true
}

func ExampleDB_Shutdown() {
	ctx, store, remove := fruitStore()
	defer remove()

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	fmt.Println(store.Shutdown(ctx))
	// Output: <nil>
}
