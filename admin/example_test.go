package admin_test

import (
	"context"
	"log"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/db"
)

func ExampleServe() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	store, err := db.Open(ctx, "/data/orders", db.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = store.Close() }()

	go func() {
		if err := admin.Serve(ctx, store); err != nil {
			log.Print(err) // the store works without it
		}
	}()
}
