package raftstore

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
	"github.com/klauspost/compress/zstd"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

var update = flag.Bool("update", false, "rewrite the golden files; never do so for a format that has been released")

// golden returns a file in testdata, which -update first replaces with written.
func golden(t *testing.T, name string, written []byte) []byte {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		must(t, os.WriteFile(path, written, 0o644))
	}
	stored, err := os.ReadFile(path)
	must(t, err)
	return stored
}

func wantSameBytes(t *testing.T, written, stored []byte) {
	t.Helper()
	if !bytes.Equal(written, stored) {
		t.Errorf("the format has changed:\nwritten %q\n golden %q", written, stored)
	}
}

// goldenRecords compares d with a file of keys and values, and loads that file into fresh.
func goldenRecords(t *testing.T, name string, d, fresh *db.DB) {
	t.Helper()
	var written []byte
	must(t, d.Scan(t.Context(), db.Range{}, func(key, value []byte) bool {
		written = fmt.Appendf(written, "%+q %x\n", key, value)
		return true
	}))
	stored := golden(t, name, written)
	wantSameBytes(t, written, stored)
	for line := range strings.Lines(string(stored)) {
		var key, value []byte
		_, err := fmt.Sscanf(line, "%q %x", &key, &value)
		must(t, err)
		must(t, fresh.Put(t.Context(), key, value))
	}
}

func TestGoldenLog(t *testing.T) {
	entries := []*raft.Log{
		{Index: 255, Term: 1, Type: raft.LogNoop},
		{Index: 256, Term: 2, Type: raft.LogConfiguration, Data: []byte("data"), Extensions: []byte("ext"), AppendedAt: time.Unix(1700000000, 123456789).UTC()},
	}
	s, loaded := open(t, memfs.New()), open(t, memfs.New())
	must(t, s.Log.StoreLogs(entries))
	must(t, s.Log.SetUint64([]byte("CurrentTerm"), 258))
	must(t, s.Log.Set([]byte("LastVoteCand"), []byte("n2")))
	goldenRecords(t, "log-v1.txt", s.LogDB, loaded.LogDB)

	must(t, loaded.Log.checkFormat(t.Context()))
	for _, want := range entries {
		var got raft.Log
		if err := loaded.Log.GetLog(want.Index, &got); err != nil || !reflect.DeepEqual(&got, want) {
			t.Errorf("read %+v, %v; want %+v", got, err, want)
		}
	}
	first, firstErr := loaded.Log.FirstIndex()
	last, lastErr := loaded.Log.LastIndex()
	term, termErr := loaded.Log.GetUint64([]byte("CurrentTerm"))
	vote, voteErr := loaded.Log.Get([]byte("LastVoteCand"))
	must(t, errors.Join(firstErr, lastErr, termErr, voteErr))
	if first != 255 || last != 256 || term != 258 || string(vote) != "n2" {
		t.Errorf("read entries %d to %d, term %d and vote %q", first, last, term, vote)
	}
}

func TestGoldenAppliedIndex(t *testing.T) {
	s, loaded := open(t, memfs.New()), open(t, memfs.New())
	m := &machine{state: s.State, apply: appendCommand, running: s.running, halt: s.halt}
	m.Apply(&raft.Log{Index: 258, Data: []byte("a")})
	goldenRecords(t, "applied-v1.txt", s.State, loaded.State)

	m = &machine{state: loaded.State, running: loaded.running}
	if err := m.loadApplied(); err != nil || m.applied != 258 {
		t.Errorf("read index %d, %v", m.applied, err)
	}
}

// Virtual time fixes the deadline, and keeps it in the future.
func TestGoldenStateSnapshot(t *testing.T) { synctest.Test(t, testGoldenStateSnapshot) }

func testGoldenStateSnapshot(t *testing.T) {
	written, want := sampleSnapshot(t)
	stored := golden(t, "state-v1.bin", written)
	wantSameBytes(t, decompressed(t, written), decompressed(t, stored))

	state := open(t, memfs.New()).State
	must(t, Restore(t.Context(), state, bytes.NewReader(stored)))
	if got := contents(t, state); !slices.Equal(got, want) {
		t.Errorf("restored %q, want %q", got, want)
	}
}

// decompressed lets the compressor's output vary, which is no change of format.
func decompressed(t *testing.T, snapshot []byte) []byte {
	t.Helper()
	in, err := zstd.NewReader(bytes.NewReader(snapshot[stampBytes:]), zstd.WithDecoderConcurrency(1))
	must(t, err)
	defer in.Close()
	records, err := io.ReadAll(in)
	must(t, err)
	return slices.Concat(snapshot[:stampBytes], records)
}

// Virtual time fixes the snapshot's id.
func TestGoldenSnapshotFile(t *testing.T) { synctest.Test(t, testGoldenSnapshotFile) }

func testGoldenSnapshotFile(t *testing.T) {
	const id = "00000000000000000002-00000000000000000009-00946684800000000000"
	const path, snapshot = "/node/snapshots/" + id + ".snap", "any snapshot"
	disk := memfs.New()
	storeSnapshot(t, open(t, disk), 9, []byte(snapshot))
	written, err := vfs.ReadFile(t.Context(), disk, path)
	must(t, err)
	stored := golden(t, "file-v1.bin", written)
	wantSameBytes(t, written, stored)

	disk = memfs.New()
	loaded := open(t, disk)
	must(t, vfs.WriteFile(t.Context(), disk, path, stored))
	want := []*raft.SnapshotMeta{{
		Version: 1, ID: id, Index: 9, Term: 2, Configuration: sampleMembers, ConfigurationIndex: 3, Size: int64(len(snapshot)),
	}}
	if got, err := loaded.Snapshots.List(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("listed %+v, %v", got, err)
	}
	if got, err := readSnapshot(loaded, id); err != nil || string(got) != snapshot {
		t.Errorf("read %q, %v", got, err)
	}
}
