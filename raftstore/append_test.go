package raftstore

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestEveryNodeAppendsUnderTheSameKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logOfANode := func() (entries []string) {
			s := open(t, memfs.New())
			node := lead(t, s, func(_ context.Context, tx *db.Txn, entry *raft.Log) (_ any, err error) {
				for letter := range slices.Chunk(entry.Data, 1) {
					err = tx.Append([]byte("log/"), letter)
				}
				return nil, err
			})
			propose(t, node, "ab")
			propose(t, node, "c")
			must(t, s.State.Scan(t.Context(), db.Prefix([]byte("log/")), func(key, value []byte) bool {
				entries = append(entries, string(key), string(value))
				return true
			}))
			return entries
		}
		one := logOfANode()
		time.Sleep(time.Hour)
		if other := logOfANode(); len(one) != 6 || one[1]+one[3]+one[5] != "abc" || !slices.Equal(one, other) {
			t.Errorf("one node has %q, and another %q", one, other)
		}
	})
}
