package raftstore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

func contents(t testing.TB, d *db.DB) (lines []string) {
	t.Helper()
	it, err := d.NewIterator(t.Context(), db.Range{})
	must(t, err)
	for it.Next() {
		lines = append(lines, fmt.Sprintf("%q=%q until %v", it.Key(), it.Value(), it.Deadline().UTC()))
	}
	must(t, errors.Join(it.Err(), it.Close()))
	return lines
}

// sampleSnapshot returns a persisted snapshot, and what it should hold.
func sampleSnapshot(t testing.TB) ([]byte, []string) {
	s := open(t, memfs.New())
	var batch db.Batch
	batch.Put(nil, []byte("empty key"))
	batch.Put([]byte("empty value"), nil)
	batch.PutTTL([]byte("\xff\x00"), []byte("expires"), time.Hour+time.Millisecond)
	must(t, s.State.Apply(t.Context(), &batch))
	want := contents(t, s.State)

	snapshot, err := Snapshot(s.State)
	must(t, err)
	defer snapshot.Release()
	must(t, s.State.Put(t.Context(), []byte("too late"), nil))
	sink, err := s.Snapshots.Create(1, 1, 1, raft.Configuration{}, 0, nil)
	must(t, err)
	must(t, snapshot.Persist(sink))
	stream, err := readSnapshot(s, sink.ID())
	must(t, err)
	return stream, want
}

// persist returns a state snapshot of d.
func persist(t testing.TB, d *db.DB) []byte {
	t.Helper()
	snapshot, err := Snapshot(d)
	must(t, err)
	defer snapshot.Release()
	var stream bytes.Buffer
	must(t, snapshot.(stateSnapshot).writeTo(&stream))
	return stream.Bytes()
}

var sampleMembers = raft.Configuration{Servers: []raft.Server{{ID: "a", Address: "a:1"}, {ID: "b", Address: "b:2", Suffrage: raft.Nonvoter}}}

// storeSnapshot adds a snapshot file that holds stream.
func storeSnapshot(t testing.TB, s *Storage, index uint64, stream []byte) {
	t.Helper()
	sink, err := s.Snapshots.Create(1, index, 2, sampleMembers, 3, nil)
	must(t, err)
	_, err = sink.Write(stream)
	must(t, errors.Join(err, sink.Close()))
}

func readSnapshot(s *Storage, id string) ([]byte, error) {
	_, r, err := s.Snapshots.Open(id)
	if err != nil {
		return nil, err
	}
	stream, err := io.ReadAll(r)
	return stream, errors.Join(err, r.Close())
}

func TestRestoreIsAllOrNothing(t *testing.T) {
	stream, want := sampleSnapshot(t)
	disk := memfs.New()
	state := open(t, disk).State
	must(t, state.NoSync().Put(t.Context(), []byte("old"), nil))
	before := contents(t, state)

	badChecksum := slices.Clone(stream)
	badChecksum[len(stream)-1] ^= 1
	damaged := [][]byte{badChecksum, []byte("not a snapshot")}
	for n := range stream {
		damaged = append(damaged, stream[:n])
	}
	for _, bad := range damaged {
		if err := Restore(t.Context(), state, bytes.NewReader(bad)); err == nil {
			t.Fatalf("restored %d damaged bytes of %d", len(bad), len(stream))
		}
		if got := contents(t, state); !slices.Equal(got, before) {
			t.Fatalf("a failed restore left %q", got)
		}
	}

	must(t, Restore(t.Context(), state, bytes.NewReader(stream)))
	for _, d := range []*db.DB{state, open(t, disk.AfterPowerCut(1)).State} {
		if got := contents(t, d); !slices.Equal(got, want) {
			t.Errorf("restored %q, want %q", got, want)
		}
	}
}

func TestRestoreOfEmptyState(t *testing.T) {
	state := open(t, memfs.New()).State
	stream := persist(t, state)
	must(t, state.Put(t.Context(), []byte("old"), nil))
	must(t, Restore(t.Context(), state, bytes.NewReader(stream)))
	if got := contents(t, state); len(got) > 0 {
		t.Errorf("restored %q", got)
	}
}

func TestSnapshotFiles(t *testing.T) {
	disk := memfs.New()
	s := open(t, disk)
	data := make([]byte, readAheadBytes+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	members := raft.Configuration{Servers: []raft.Server{{ID: "a", Address: "b", Suffrage: raft.Nonvoter}}}
	write := func(index uint64) raft.SnapshotSink {
		sink, err := s.Snapshots.Create(1, index, 2, members, 3, nil)
		must(t, err)
		_, err = sink.Write(data)
		must(t, err)
		return sink
	}
	for index := uint64(8); index <= 10; index++ {
		must(t, write(index).Close())
	}
	must(t, write(11).Cancel())
	if metas, err := s.Snapshots.List(); len(metas) != keptSnapshots || err != nil {
		t.Errorf("%d snapshots are kept: %v", len(metas), err)
	}
	write(12) // unfinished when the power fails

	disk = disk.AfterPowerCut(1)
	s = open(t, disk)
	metas, err := s.Snapshots.List()
	must(t, err)
	if len(metas) < keptSnapshots || metas[0].Index != 10 || metas[1].Index != 9 || !slices.Equal(metas[0].Configuration.Servers, members.Servers) {
		t.Fatalf("listed %+v", metas)
	}
	if left, err := s.Snapshots.(*snapshotStore).ids(t.Context(), unfinishedSuffix); len(left) > 0 || err != nil {
		t.Errorf("unfinished files remain: %v, %v", left, err)
	}
	id := metas[0].ID
	if got, err := readSnapshot(s, id); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("read %d bytes of %d: %v", len(got), len(data), err)
	}

	path := s.Snapshots.(*snapshotStore).path(id, finishedSuffix)
	file, err := vfs.ReadFile(t.Context(), disk, path)
	must(t, err)
	for _, offset := range []int{0, len(data) + 9, len(file) - footerBytes, len(file) - stampBytes + magicBytes, len(file) - 1} {
		bad := slices.Clone(file)
		bad[offset] ^= 1
		must(t, vfs.WriteFile(t.Context(), disk, path, bad))
		if got, err := readSnapshot(s, id); !errors.Is(err, db.ErrCorrupt) || len(got) == len(data) {
			t.Errorf("with byte %d damaged, read %d bytes: %v", offset, len(got), err)
		}
	}
}

func FuzzReadRecords(f *testing.F) {
	stream, _ := sampleSnapshot(f)
	f.Add(stream)
	f.Fuzz(func(t *testing.T, b []byte) {
		refused := errors.New("refused")
		var calls int
		err := readRecords(bytes.NewReader(b), func(_, _ []byte, _ time.Time) error {
			if calls++; calls > 10 {
				return refused
			}
			return nil
		})
		if (calls > 10) != errors.Is(err, refused) {
			t.Errorf("%d records, then %v", calls, err)
		}
	})
}

func FuzzReadDescription(f *testing.F) {
	file := bytes.NewBufferString("data")
	must(f, writeDescription(file, description{Meta: raft.SnapshotMeta{Size: 4}}))
	f.Add(file.Bytes())
	f.Fuzz(func(t *testing.T, b []byte) {
		disk := memfs.New()
		must(t, disk.MkdirAll(t.Context(), "/d"))
		must(t, vfs.WriteFile(t.Context(), disk, "/d/f", b))
		file, err := disk.Open(t.Context(), "/d/f")
		must(t, err)
		about, err := readDescription(file)
		if err == nil && about.Meta.Size >= int64(len(b)) || err != nil && !errors.Is(err, db.ErrCorrupt) && !errors.Is(err, db.ErrNewerFormat) {
			t.Errorf("%+v, %v", about, err)
		}
	})
}
