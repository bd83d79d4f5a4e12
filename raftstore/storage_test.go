package raftstore

import (
	"context"
	"errors"
	"io"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs/memfs"
)

// appendCommand is not idempotent, so a command applied twice or never shows in the response.
func appendCommand(ctx context.Context, tx *db.Txn, entry *raft.Log) (any, error) {
	value, err := tx.Get(ctx, []byte("k"))
	if err != nil && !errors.Is(err, db.ErrNotFound) {
		return nil, err
	}
	value = append(value, entry.Data...)
	return string(value), tx.Put([]byte("k"), value)
}

func soloConfig() *raft.Config {
	const timeout = 10 * time.Millisecond
	c := raft.DefaultConfig()
	c.LocalID, c.LogOutput, c.TrailingLogs = "solo", io.Discard, 0
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = timeout, timeout, timeout
	return c
}

// lead starts a cluster of one.
func lead(t *testing.T, s *Storage, apply ApplyFunc) *raft.Raft {
	t.Helper()
	address, transport := raft.NewInmemTransport("solo")
	node, err := s.NewRaft(soloConfig(), apply, transport)
	must(t, err)
	t.Cleanup(func() { must(t, node.Shutdown().Error()) })
	members := raft.Configuration{Servers: []raft.Server{{ID: "solo", Address: address}}}
	if err := node.BootstrapCluster(members).Error(); !errors.Is(err, raft.ErrCantBootstrap) {
		must(t, err)
	}
	<-node.LeaderCh()
	return node
}

func propose(t *testing.T, node *raft.Raft, command string) any {
	t.Helper()
	future := node.Apply([]byte(command), 0)
	must(t, future.Error())
	return future.Response()
}

func TestEachCommandAppliesOnceAcrossRestarts(t *testing.T) {
	synctest.Test(t, testEachCommandAppliesOnceAcrossRestarts)
}

func testEachCommandAppliesOnceAcrossRestarts(t *testing.T) {
	disk, want := memfs.New(), ""
	for round := range uint64(12) {
		s := open(t, disk)
		node := lead(t, s, appendCommand)
		for i, command := range []string{"a", "b", "c"} {
			want += command
			if got := propose(t, node, command); got != want {
				t.Fatalf("round %d: state is %v, want %s", round, got, want)
			}
			if i == 1 && round%3 == 2 {
				must(t, node.Snapshot().Error())
			}
		}
		must(t, node.Shutdown().Error())
		if round%2 == 0 {
			must(t, s.Close()) // the state is ahead of the snapshot; after the other rounds it may be behind
		}
		disk = disk.AfterPowerCut(round)
	}
}

func TestFailedCommandHaltsUntilRestart(t *testing.T) {
	disk, broken := memfs.New(), errors.New("broken")
	s := open(t, disk)
	node := lead(t, s, func(ctx context.Context, tx *db.Txn, entry *raft.Log) (any, error) {
		response, err := appendCommand(ctx, tx, entry)
		if string(entry.Data) == "b" {
			err = broken
		}
		return response, err
	})
	propose(t, node, "a")
	for _, command := range []string{"b", "c"} {
		if err, _ := propose(t, node, command).(error); !errors.Is(err, broken) {
			t.Errorf("the response to %s is %v", command, err)
		}
	}
	<-s.Halted()
	if node.Snapshot().Error() == nil || !errors.Is(s.Err(), broken) {
		t.Errorf("a halted machine took a snapshot, or lost its cause: %v", s.Err())
	}
	must(t, errors.Join(node.Shutdown().Error(), s.Close()))

	if got := propose(t, lead(t, open(t, disk), appendCommand), "d"); got != "abcd" {
		t.Errorf("after a restart the state is %v", got)
	}
}

func TestStateWithoutItsLogIsRefused(t *testing.T) {
	s := open(t, memfs.New())
	node := lead(t, s, appendCommand)
	propose(t, node, "a")
	must(t, node.Shutdown().Error())
	must(t, s.Log.DeleteRange(0, math.MaxUint64))
	if _, err := s.NewRaft(soloConfig(), appendCommand, nil); err == nil || !strings.Contains(err.Error(), "replace the whole node") {
		t.Errorf("got %v", err)
	}
}

func TestOpenNeedsCreate(t *testing.T) {
	if _, err := Open(t.Context(), "/node", Options{FS: memfs.New()}); !errors.Is(err, db.ErrNoStore) {
		t.Errorf("got %v", err)
	}
}
