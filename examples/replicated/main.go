// Replicated is a three-node HTTP key-value service on hashicorp/raft and Sluice.
// This starts all three nodes on loopback, each in a process of its own:
//
//	go run ./examples/replicated -dir /tmp/cluster
//
// Any node takes any request, and redirects it to the leader:
//
//	curl -L -X PUT -d hello http://127.0.0.1:8701/kv/greeting
//	curl -L http://127.0.0.1:8702/kv/greeting
//
// It has neither authentication nor TLS. See docs/replication.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/sluice/sluice/ratelimit"
)

// clusterSize is fixed, because the way a wiped node rejoins is safe only for three.
const clusterSize = 3

type config struct {
	dir              string
	node             int // from 1; 0 starts them all
	bootstrap        bool
	http, raft       addresses
	budget           ratelimit.Budget
	electionTimeout  time.Duration
	snapshotEntries  uint64
	snapshotInterval time.Duration
}

// addresses is a flag with one host:port for each node.
type addresses []string

func (a *addresses) String() string { return strings.Join(*a, ",") }

func (a *addresses) Set(list string) error {
	if *a = strings.Split(list, ","); len(*a) != clusterSize {
		return fmt.Errorf("want %d addresses, separated by commas", clusterSize)
	}
	return nil
}

func parseFlags() (config, error) {
	c := config{
		http: addresses{"127.0.0.1:8701", "127.0.0.1:8702", "127.0.0.1:8703"},
		raft: addresses{"127.0.0.1:8711", "127.0.0.1:8712", "127.0.0.1:8713"},
	}
	flag.StringVar(&c.dir, "dir", "", "`directory` that holds a folder for each node (required)")
	flag.IntVar(&c.node, "node", 0, "run only this node: 1, 2 or 3")
	flag.BoolVar(&c.bootstrap, "bootstrap", false, "with -node: found a new cluster; give it to each node on its first start only")
	flag.Var(&c.http, "http", "the nodes' HTTP `addresses`")
	flag.Var(&c.raft, "raft", "the nodes' raft `addresses`")
	flag.TextVar(&c.budget, "budget", ratelimit.Budget{}, "each node's I/O `budget`, such as gp3 or 60MB/s,1500iops")
	flag.DurationVar(&c.electionTimeout, "election-timeout", time.Second, "silence from the leader that starts an election")
	flag.Uint64Var(&c.snapshotEntries, "snapshot-entries", 8192, "log entries that call for a snapshot, and that are kept after one")
	flag.DurationVar(&c.snapshotInterval, "snapshot-interval", time.Minute, "time between checks for that many entries")
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		return c, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case c.dir == "":
		return c, errors.New("-dir is required")
	case c.node < 0 || c.node > clusterSize:
		return c, errors.New("-node must be 1, 2 or 3")
	case c.bootstrap && c.node == 0:
		return c, errors.New("-bootstrap needs -node")
	}
	return c, nil
}

func main() {
	c, err := parseFlags()
	if err != nil {
		fmt.Fprintln(os.Stderr, "replicated:", err)
		flag.Usage()
		os.Exit(2)
	}
	run := runNode
	if c.node == 0 {
		run = runCluster
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, c)
	stop()
	if err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, "replicated:", err)
		os.Exit(1)
	}
}
