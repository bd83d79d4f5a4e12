// Orders is the least that a service needs to be operated well: it serves the sluice command
// and Prometheus, and shuts down cleanly. docs/operations.md and docs/kubernetes.md use it.
//
//	go run ./examples/kubernetes/orders -dir /tmp/orders
//	curl -X PUT -d paid http://127.0.0.1:8080/orders/1
//	curl http://127.0.0.1:8080/orders/1
//
// It has neither authentication nor TLS.
package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/metrics"
	"github.com/sluice/sluice/ratelimit"
)

const (
	maxOrderBytes = 1 << 20
	// drainTime leaves most of the pod's grace period for closing the store.
	drainTime = 10 * time.Second
)

func main() {
	opts := db.Options{Create: true}
	dir := flag.String("dir", "orders", "the store's `directory`")
	address := flag.String("listen", "127.0.0.1:8080", "the HTTP `address`")
	flag.TextVar(&opts.Budget, "budget", ratelimit.Budget{}, "the volume's `budget`, such as gp3")
	flag.Int64Var(&opts.MemoryBytes, "memory-bytes", 0, "the store's memory")
	flag.StringVar(&opts.LocalCache.Dir, "cache-dir", "", "a `directory` on a local disk, for the read cache")
	flag.Int64Var(&opts.LocalCache.Bytes, "cache-bytes", 0, "the size of that cache")
	flag.Parse()

	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, listener, *dir, opts)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run serves until ctx ends. It then lets requests finish, and closes the store last.
func run(ctx context.Context, listener net.Listener, dir string, opts db.Options) (err error) {
	store, err := db.Open(ctx, dir, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		if err := admin.Serve(ctx, store); err != nil {
			log.Print(err) // the service works without it
		}
	})
	server := &http.Server{Handler: routes(store), ReadHeaderTimeout: drainTime}
	failed := make(chan error, 1)
	running.Go(func() { failed <- server.Serve(listener) })

	select {
	case err := <-failed:
		cancel()
		return err
	case <-ctx.Done():
		draining, stop := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer stop()
		return server.Shutdown(draining)
	}
}

func routes(store *db.DB) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector("orders", store))
	key := func(r *http.Request) []byte { return []byte("order:" + r.PathValue("id")) }

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	// A store that refuses writes is still ready: it serves reads, and a restart would free no space.
	mux.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("PUT /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		order, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxOrderBytes))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if err := store.Put(r.Context(), key(r), order); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	mux.HandleFunc("GET /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		order, err := store.Get(r.Context(), key(r))
		switch {
		case errors.Is(err, db.ErrNotFound):
			http.NotFound(w, r)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/octet-stream")
			_, _ = w.Write(order) // only a client that has gone makes it fail
		}
	})
	return mux
}
