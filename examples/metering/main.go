// Metering is an HTTP service that counts what each tenant uses, and bills for it.
//
//	go run ./examples/metering -dir /tmp/metering
//
//	curl -d '{"id": "job-1", "units": 5}' http://127.0.0.1:8700/tenants/acme/events
//	curl http://127.0.0.1:8700/tenants/acme
//	curl -X POST http://127.0.0.1:8700/tenants/acme/invoices
//	curl 'http://127.0.0.1:8700/invoices?after=0'   # waits until there is one
//
// It has neither authentication nor TLS.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sluice/sluice/db"
)

// With these options, a scan of one tenant's events skips the tables that hold none.
var options = db.Options{Create: true, Prefixes: db.Prefixes{EndBytes: "/"}}

func main() {
	dir := flag.String("dir", "", "the store's `directory`; without one, nothing outlives the process")
	address := flag.String("http", "127.0.0.1:8700", "the `address` to listen on")
	flag.Parse()
	if err := serve(*dir, *address); err != nil {
		log.Fatal(err)
	}
}

func serve(dir, address string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var store *db.DB
	if dir == "" {
		store, err = db.OpenInMemory(options)
	} else {
		store, err = db.Open(ctx, dir, options)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	server := &http.Server{
		Addr: address, Handler: Meter{store}.Handler(), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx }, // so that a signal ends waiting requests
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.Background())
	}
}
