package raftstore

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

// newerValue is too short for today's layouts, which a later version need not keep.
var newerValue = []byte{valueVersion + 1, 0}

func newerStamp(f format) []byte {
	f.version++
	return f.stamp()
}

func newerState() []byte { return append(newerStamp(stateFormat), "not Zstandard"...) }

func wantNewer(t *testing.T, err error, subject string) {
	t.Helper()
	if !errors.Is(err, db.ErrNewerFormat) || errors.Is(err, db.ErrCorrupt) ||
		!strings.Contains(err.Error(), subject) || !strings.Contains(err.Error(), "newer version") {
		t.Errorf("got %v, want a refusal of %s as newer", err, subject)
	}
}

func reopenError(t *testing.T, s *Storage, disk vfs.FS) error {
	t.Helper()
	must(t, s.Close())
	s, err := Open(t.Context(), "/node", Options{FS: disk, Pool: db.NewPool(ratelimit.Unlimited, 16<<20)})
	if err == nil {
		must(t, s.Close())
	}
	return err
}

func startError(t *testing.T, s *Storage) error {
	t.Helper()
	_, transport := raft.NewInmemTransport("solo")
	node, err := s.NewRaft(soloConfig(), appendCommand, transport)
	if err == nil {
		must(t, node.Shutdown().Error())
	}
	return err
}

func TestNewerEntryIsRefused(t *testing.T) {
	disk := memfs.New()
	s := open(t, disk)
	must(t, s.Log.StoreLog(&raft.Log{Index: 6}))
	must(t, s.LogDB.Put(t.Context(), entryKey(7), newerValue))
	wantNewer(t, s.Log.GetLog(7, new(raft.Log)), "raft entry 7")
	wantNewer(t, reopenError(t, s, disk), "raft entry 7")
}

func TestNewerStableValueIsRefused(t *testing.T) {
	disk, key := memfs.New(), []byte("CurrentTerm")
	s := open(t, disk)
	must(t, s.LogDB.Put(t.Context(), stableKey(key), newerValue))
	must(t, s.Log.SetUint64([]byte("LastVoteTerm"), 1))
	_, err := s.Log.Get(key)
	wantNewer(t, err, "CurrentTerm")
	_, err = s.Log.GetUint64(key)
	wantNewer(t, err, "CurrentTerm")
	wantNewer(t, reopenError(t, s, disk), "CurrentTerm")
}

func TestNewerAppliedIndexIsRefused(t *testing.T) {
	s := open(t, memfs.New())
	must(t, s.State.Put(t.Context(), []byte(AppliedKey), newerValue))
	wantNewer(t, startError(t, s), "raftstore.applied")
}

func TestNewerSnapshotFileIsRefused(t *testing.T) {
	disk := memfs.New()
	s := open(t, disk)
	path := s.Snapshots.(*snapshotStore).path("later", finishedSuffix)
	must(t, vfs.WriteFile(t.Context(), disk, path, append([]byte("an unknown layout"), newerStamp(fileFormat)...)))
	_, _, err := s.Snapshots.Open("later")
	wantNewer(t, err, path)
	wantNewer(t, startError(t, s), path)
}

func TestNewerStateSnapshotIsRefused(t *testing.T) {
	s := open(t, memfs.New())
	storeSnapshot(t, s, 5, persist(t, s.State)) // raft must not fall back on this one
	storeSnapshot(t, s, 9, newerState())
	must(t, s.State.Put(t.Context(), []byte("kept"), nil))
	before := contents(t, s.State)

	wantNewer(t, Restore(t.Context(), s.State, bytes.NewReader(newerState())), "state snapshot")
	wantNewer(t, startError(t, s), "state snapshot")
	if got := contents(t, s.State); !slices.Equal(got, before) {
		t.Errorf("the refusal left %q", got)
	}
}

func TestNewerStateSnapshotHaltsARunningMachine(t *testing.T) {
	s := open(t, memfs.New())
	m := &machine{state: s.State, running: s.running, halt: s.halt}
	wantNewer(t, m.Restore(io.NopCloser(bytes.NewReader(newerState()))), "state snapshot")
	wantNewer(t, s.Err(), "state snapshot")
}

func TestDamageIsNotTakenForANewerFormat(t *testing.T) {
	_, entryErr := decodeEntry(1, make([]byte, entryHeaderBytes))
	_, emptyErr := decodeValue(nil, nil)
	errs := []error{entryErr, emptyErr, stateFormat.check([stampBytes]byte(newerStamp(fileFormat)))}
	for i := range stampBytes {
		stamp := [stampBytes]byte(stateFormat.stamp())
		stamp[i] ^= 2
		errs = append(errs, stateFormat.check(stamp))
	}
	for i, err := range errs {
		if !errors.Is(err, db.ErrCorrupt) || errors.Is(err, db.ErrNewerFormat) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func FuzzCheckStamp(f *testing.F) {
	f.Add(stateFormat.stamp())
	f.Add(newerStamp(stateFormat))
	f.Fuzz(func(t *testing.T, b []byte) {
		var stamp [stampBytes]byte
		copy(stamp[:], b)
		if err := stateFormat.check(stamp); (err == nil) != bytes.Equal(stamp[:], stateFormat.stamp()) {
			t.Errorf("%x: %v", stamp, err)
		}
	})
}

func FuzzDecodeValue(f *testing.F) {
	f.Add(encodeUint64(7))
	f.Add(newerValue)
	f.Fuzz(func(t *testing.T, b []byte) {
		value, err := decodeValue(nil, b)
		if err != nil {
			return
		}
		if !bytes.Equal(encodeValue(value), b) {
			t.Errorf("%x decodes to %x", b, value)
		}
		if n, err := decodeUint64(value, ""); err == nil && !bytes.Equal(encodeUint64(n), b) {
			t.Errorf("%x decodes to %d", b, n)
		}
	})
}
