package backups_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/backups"
	"github.com/sluice/sluice/db"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	store, err := db.Open(ctx, filepath.Join(dir, "orders"), db.Options{Create: true})
	check(err)
	defer func() { check(store.Close()) }()

	dest, err := backups.Open(ctx, "file://"+filepath.ToSlash(dir)+"/backups")
	check(err)
	defer func() { check(dest.Close()) }()

	check(store.Put(ctx, []byte("order:1"), []byte("paid")))
	_, err = dest.Backup(ctx, store, backups.Options{})
	check(err)
	beforeTheMistake := time.Now()

	check(store.Delete(ctx, []byte("order:1")))
	_, err = dest.Backup(ctx, store, backups.Options{})
	check(err)
	_, err = dest.Prune(ctx, backups.Policy{Keep: 7})
	check(err)

	chosen, err := dest.Latest(ctx, "", beforeTheMistake)
	check(err)
	check(dest.Restore(ctx, chosen.Name, filepath.Join(dir, "restored"), db.Options{}, backups.Options{}))

	restored, err := db.Open(ctx, filepath.Join(dir, "restored"), db.Options{})
	check(err)
	defer func() { check(restored.Close()) }()
	value, err := restored.Get(ctx, []byte("order:1"))
	fmt.Println(string(value), err)
	// Output: paid <nil>
}
