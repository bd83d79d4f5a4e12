package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	historyClients = 4
	historyKeys    = 6

	// callsPerPhase is enough for a snapshot and a log truncation between faults.
	callsPerPhase = 200
)

type request struct{ method, key, token string }

// appendModel is a map of strings that only grow. Each token is unique, so a write
// that is lost, repeated or reordered shows in every later read.
var appendModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) (partitions [][]porcupine.Operation) {
		byKey := map[string][]porcupine.Operation{}
		for _, op := range history {
			key := op.Input.(request).key
			byKey[key] = append(byKey[key], op)
		}
		for _, ops := range byKey {
			partitions = append(partitions, ops)
		}
		return partitions
	},
	Init: func() any { return "" },
	Step: func(state, input, output any) (bool, any) {
		if r := input.(request); r.method == http.MethodPost {
			return true, state.(string) + r.token
		}
		return output == state, state
	},
}

// history records what clients saw.
type history struct {
	start time.Time

	mu        sync.Mutex
	answered  []porcupine.Operation
	uncertain []porcupine.Operation // writes that may take effect at any later time
}

// call makes one request, and reports whether it was answered.
func (h *history) call(c *cluster, node int, r request) bool {
	op := porcupine.Operation{Input: r, Call: int64(time.Since(h.start))}
	status, text, err := c.call(node, r.method, "/kv/"+r.key, r.token)
	op.Output, op.Return = text, int64(time.Since(h.start))
	if status == http.StatusNotFound {
		op.Output = ""
	}
	netErr, _ := errors.AsType[*net.OpError](err)
	neverSent := netErr != nil && netErr.Op == "dial"

	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case err == nil && (status == http.StatusOK || status == http.StatusNoContent || status == http.StatusNotFound):
		h.answered = append(h.answered, op)
		return true
	case neverSent, status == http.StatusTemporaryRedirect, status == http.StatusServiceUnavailable:
	case r.method == http.MethodPost:
		op.Return = math.MaxInt64
		h.uncertain = append(h.uncertain, op)
	}
	return false
}

func (h *history) len() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.answered)
}

// operations leaves out the uncertain writes that no read saw. They could all be
// placed last, and each would multiply the orders that the checker has to try.
func (h *history) operations() []porcupine.Operation {
	ops := slices.Clone(h.answered)
	for _, write := range h.uncertain {
		token := write.Input.(request).token
		if slices.ContainsFunc(h.answered, func(op porcupine.Operation) bool { return strings.Contains(op.Output.(string), token) }) {
			ops = append(ops, write)
		}
	}
	return ops
}

func (h *history) runClient(ctx context.Context, c *cluster, id int) {
	random, node := rand.New(rand.NewPCG(1, uint64(id))), 1
	for n := 0; ctx.Err() == nil; n++ {
		r := request{method: http.MethodGet, key: fmt.Sprint(random.IntN(historyKeys))}
		if random.IntN(2) == 0 {
			r.method, r.token = http.MethodPost, fmt.Sprintf("<%d.%d>", id, n)
		}
		if !h.call(c, node, r) {
			node = 1 + random.IntN(clusterSize)
		}
		time.Sleep(5 * time.Millisecond) // keeps the history short enough to check
	}
}

func (h *history) readAll(c *cluster) {
	for key := range historyKeys {
		c.await("a read", func() bool { return h.call(c, c.leader(), request{method: http.MethodGet, key: fmt.Sprint(key)}) })
	}
}

func TestLinearizableThroughKillsAndAWipe(t *testing.T) {
	c, h := startCluster(t), &history{start: time.Now()}
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for id := range historyClients {
		clients.Go(func() { h.runClient(ctx, c, id) })
	}
	progress := func() {
		target := h.len() + callsPerPhase
		c.await("clients to make progress", func() bool { return h.len() >= target })
	}

	progress()
	for range 2 {
		leader := c.leader()
		c.kill(leader)
		progress()
		c.start(leader)
		c.awaitCatchUp(leader)
	}

	// Wipe the leader. The others have dropped the start of the log, so only a snapshot can refill it.
	wiped := c.leader()
	for node := range c.processes {
		c.await("a snapshot", func() bool { return c.index(node, "last_snapshot_index") > callsPerPhase })
	}
	c.kill(wiped)
	must(t, os.RemoveAll(nodeDir(c.config, wiped)))
	c.leader()
	c.start(wiped)
	c.awaitCatchUp(wiped)
	if c.index(wiped, "last_snapshot_index") == 0 {
		t.Fatal("the wiped node caught up without a snapshot")
	}

	// Only a leader answers, so the refilled state is checked only if its node leads.
	c.await("the wiped node to lead", func() bool {
		_, _, _ = c.call(c.leader(), http.MethodPost, fmt.Sprint("/leader/", wiped), "") // judged by its effect
		return c.leader() == wiped
	})
	progress()
	stop()
	clients.Wait()
	h.readAll(c)

	ops := h.operations()
	t.Logf("%d calls answered, %d writes uncertain", len(h.answered), len(h.uncertain))
	if result := porcupine.CheckOperationsTimeout(appendModel, ops, patience); result != porcupine.Ok {
		t.Fatalf("the history of %d calls is not shown to be linearizable: %s", len(ops), result)
	}
}
