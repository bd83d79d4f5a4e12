package raftstore

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs/memfs"
)

var soloMembers = raft.Configuration{Servers: []raft.Server{{ID: "solo", Address: "solo"}}}

// loseQuorum leaves a stopped node that has applied a and b, and whose only peer is gone.
func loseQuorum(t *testing.T, s *Storage, snapshot bool) {
	node := lead(t, s, appendCommand)
	propose(t, node, "a")
	if snapshot {
		must(t, node.Snapshot().Error())
	}
	propose(t, node, "b")
	_ = node.AddVoter("gone", "gone", 0, 0).Error() // The leader may step down before it answers.
	time.Sleep(time.Second)
	if node.State() == raft.Leader {
		t.Fatal("the node leads without a quorum")
	}
	must(t, node.Shutdown().Error())
}

func TestRecoverFromALostQuorum(t *testing.T) {
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			disk := memfs.New()
			s := open(t, disk)
			loseQuorum(t, s, seed&1 != 0)
			if seed&2 != 0 {
				must(t, s.State.DeleteRange(t.Context(), nil, nil))
			}
			must(t, s.Recover(soloConfig(), appendCommand, nil, soloMembers))
			if seed&4 != 0 {
				s = open(t, disk.AfterPowerCut(seed))
			}
			if got := propose(t, lead(t, s, appendCommand), "c"); got != "abc" {
				t.Errorf("seed %d: the state is %v", seed, got)
			}
		})
	}
}

func TestFailedRecoveryKeepsTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, broken := memfs.New(), errors.New("broken")
		s := open(t, disk)
		loseQuorum(t, s, false)
		must(t, s.State.DeleteRange(t.Context(), nil, nil))
		fail := func(context.Context, *db.Txn, *raft.Log) (any, error) { return nil, broken }
		if err := s.Recover(soloConfig(), fail, nil, soloMembers); !errors.Is(err, broken) {
			t.Fatalf("got %v", err)
		}
		must(t, s.Close())

		s = open(t, disk)
		must(t, s.Recover(soloConfig(), appendCommand, nil, soloMembers))
		if got := propose(t, lead(t, s, appendCommand), "c"); got != "abc" {
			t.Errorf("the state is %v", got)
		}
	})
}

func TestRecoverRefusesAnEmptyNode(t *testing.T) {
	if open(t, memfs.New()).Recover(soloConfig(), appendCommand, nil, soloMembers) == nil {
		t.Error("an empty node became a cluster")
	}
}
