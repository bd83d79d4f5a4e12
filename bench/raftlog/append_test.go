package raftlog

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/raftstore"
	"github.com/sluice/sluice/ratelimit"
)

var (
	volumeDir = flag.String("dir", "", "directory on the volume to measure (required)")
	budget    = flag.String("budget", "pl0", "that volume's budget")
)

// entryBytes is the size of each entry's data, which is random so that compression gains nothing.
const entryBytes = 256

type openFunc func(b *testing.B, dir string) (raft.LogStore, io.Closer)

func openSluice(b *testing.B, dir string) (raft.LogStore, io.Closer) {
	limits, err := ratelimit.Parse(*budget)
	must(b, err)
	storage, err := raftstore.Open(b.Context(), dir, raftstore.Options{Create: true, Pool: db.NewPool(limits, 0)})
	must(b, err)
	return storage.Log, storage
}

func openBolt(b *testing.B, dir string) (raft.LogStore, io.Closer) {
	store, err := raftboltdb.NewBoltStore(filepath.Join(dir, "raft.db"))
	must(b, err)
	return store, store
}

// BenchmarkAppend stores from one entry a call up to raft's default most, 64.
func BenchmarkAppend(b *testing.B) {
	if *volumeDir == "" {
		b.Skip("needs -dir")
	}
	for _, batch := range []int{1, 16, 64} {
		b.Run(fmt.Sprintf("batch=%d/store=sluice", batch), func(b *testing.B) { measure(b, openSluice, batch) })
		b.Run(fmt.Sprintf("batch=%d/store=boltdb", batch), func(b *testing.B) { measure(b, openBolt, batch) })
	}
}

func measure(b *testing.B, open openFunc, batch int) {
	dir, err := os.MkdirTemp(*volumeDir, "raftlog")
	must(b, err)
	log, closer := open(b, dir)
	defer func() { must(b, errors.Join(closer.Close(), os.RemoveAll(dir))) }()

	entries := make([]*raft.Log, batch)
	for i := range entries {
		entries[i] = &raft.Log{Term: 1, Data: make([]byte, entryBytes)}
	}
	random := rand.NewChaCha8([32]byte{})
	var index uint64
	for b.Loop() {
		for _, entry := range entries {
			index++
			entry.Index = index
			_, _ = random.Read(entry.Data) // never fails
		}
		must(b, log.StoreLogs(entries))
	}
	b.ReportMetric(float64(index)/b.Elapsed().Seconds(), "entries/s")

	var last raft.Log
	must(b, log.GetLog(index, &last))
	if !bytes.Equal(last.Data, entries[batch-1].Data) {
		b.Fatal("the last entry reads back differently")
	}
}

func must(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}
