package db_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/sluice/sluice/db"
)

func ExampleDB_Add() {
	ctx, store, remove := fruitStore()
	defer remove()
	key := []byte("visits/home")
	var visitors sync.WaitGroup
	for range 20 {
		visitors.Go(func() { orExit(store.Add(ctx, key, 1)) }) // none conflicts with another
	}
	visitors.Wait()

	var b db.Batch
	b.Add(key, -5)
	b.Add([]byte("visits/by robots"), 5)
	orExit(store.Apply(ctx, &b))

	value, err := store.Get(ctx, key)
	orExit(err)
	fmt.Println(int64(binary.LittleEndian.Uint64(value)))
	// Output: 15
}

func ExamplePrefixes() {
	ctx := context.Background()
	store, err := db.OpenInMemory(db.Options{Prefixes: db.Prefixes{EndBytes: "@"}})
	orExit(err)
	defer func() { _ = store.Close() }()
	for version, price := range []string{"3", "4", "6"} {
		newestFirst := binary.BigEndian.AppendUint64([]byte("pear@"), ^uint64(version))
		orExit(store.Put(ctx, newestFirst, []byte(price)))
	}

	newest := db.Prefix([]byte("pear@")) // with its end byte, or the filters cannot be asked
	newest.Limit = 1
	orExit(store.Scan(ctx, newest, func(_, price []byte) bool {
		fmt.Println(string(price))
		return true
	}))
	// Output: 6
}
