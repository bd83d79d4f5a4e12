package db_test

import (
	"fmt"

	"github.com/sluice/sluice/db"
)

func ExampleDB_Estimate() {
	ctx, store, remove := fruitStore()
	defer remove()
	var b db.Batch
	for n := range 500 {
		b.Put(fmt.Appendf(nil, "tenant/7/order/%04d", n), []byte("pending"))
	}
	orExit(store.Apply(ctx, &b))

	tenant := db.Prefix([]byte("tenant/7/"))
	size, err := store.Estimate(ctx, tenant)
	orExit(err)
	fmt.Println(size.Keys, "keys in", size.Bytes/1000, "kB")

	orExit(store.DeleteRange(ctx, tenant.Start, tenant.End))
	size, err = store.Estimate(ctx, tenant)
	orExit(err)
	fmt.Println(size.Keys, "keys in", size.Bytes/1000, "kB")
	// Output:
	// 500 keys in 13 kB
	// 0 keys in 0 kB
}
