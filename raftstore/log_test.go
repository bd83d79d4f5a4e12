package raftstore

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, disk vfs.FS) *Storage {
	t.Helper()
	s, err := Open(t.Context(), "/node", Options{
		Create: true, FS: disk, Pool: db.NewPool(ratelimit.Unlimited, 16<<20), Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	t.Cleanup(func() { _ = s.Close() }) // fails after a power cut
	return s
}

func TestLogAgainstMap(t *testing.T) { synctest.Test(t, testLogAgainstMap) }

func testLogAgainstMap(t *testing.T) {
	const indexes = 300 // past one byte, so that key order matters
	random, disk := rand.New(rand.NewPCG(1, 2)), memfs.New()
	s, want := open(t, disk), map[uint64]raft.Log{}
	must(t, s.Log.SetUint64([]byte("CurrentTerm"), 7)) // must never be taken for an entry
	for step := range uint64(200) {
		from := 1 + random.Uint64N(indexes-40)
		to := from + random.Uint64N(40)
		switch action := random.IntN(20); {
		case action == 0:
			disk = disk.AfterPowerCut(step)
			s = open(t, disk)
		case action < 10:
			if action == 1 {
				to = math.MaxUint64
			}
			must(t, s.Log.DeleteRange(from, to))
			for index := from; index <= min(to, indexes); index++ {
				delete(want, index)
			}
		default:
			var entries []*raft.Log
			for index := from; index <= to; index++ {
				entry := raft.Log{Index: index, Term: step, Type: raft.LogBarrier}
				if index%3 > 0 {
					entry.Data, entry.Extensions = fmt.Append(nil, "data", step), fmt.Append(nil, index)
					entry.AppendedAt = time.Unix(int64(step), int64(index)).UTC()
				}
				entries, want[index] = append(entries, &entry), entry
			}
			must(t, s.Log.StoreLogs(entries))
		}

		var wantFirst, wantLast uint64
		for index := uint64(1); index <= indexes; index++ {
			var got raft.Log
			err := s.Log.GetLog(index, &got)
			entry, stored := want[index]
			if !stored && err != raft.ErrLogNotFound || stored && (err != nil || !reflect.DeepEqual(got, entry)) { // raft compares with ==
				t.Fatalf("step %d: entry %d is %+v, %v; want %+v", step, index, got, err, entry)
			}
			if stored {
				wantFirst, wantLast = cmp.Or(wantFirst, index), index
			}
		}
		first, firstErr := s.Log.FirstIndex()
		last, lastErr := s.Log.LastIndex()
		must(t, errors.Join(firstErr, lastErr))
		if first != wantFirst || last != wantLast {
			t.Fatalf("step %d: the log spans %d to %d, want %d to %d", step, first, last, wantFirst, wantLast)
		}
	}
}

func TestAppendIsOneWrite(t *testing.T) {
	s := open(t, memfs.New())
	must(t, s.Log.StoreLogs([]*raft.Log{{Index: 1}, {Index: 2}, {Index: 3}}))
	if n := s.LogDB.Stats().Writes.LogWrites; n != 1 {
		t.Errorf("three entries took %d log writes", n)
	}
}

func TestStableValuesSurvivePowerCut(t *testing.T) { synctest.Test(t, testStableValuesSurvivePowerCut) }

func testStableValuesSurvivePowerCut(t *testing.T) {
	disk := memfs.New()
	log := open(t, disk).Log
	if n, err := log.GetUint64([]byte("term")); n != 0 || err != nil {
		t.Errorf("an unset number is %d, %v", n, err)
	}
	if value, err := log.Get([]byte("vote")); value != nil || err != nil {
		t.Errorf("an unset value is %q, %v", value, err)
	}
	must(t, log.SetUint64([]byte("term"), math.MaxUint64))
	must(t, log.Set([]byte("vote"), []byte("n2")))

	log = open(t, disk.AfterPowerCut(1)).Log
	if n, err := log.GetUint64([]byte("term")); n != math.MaxUint64 || err != nil {
		t.Errorf("term is %d, %v", n, err)
	}
	if value, err := log.Get([]byte("vote")); string(value) != "n2" || err != nil {
		t.Errorf("vote is %q, %v", value, err)
	}
	if _, err := log.GetUint64([]byte("vote")); !errors.Is(err, db.ErrCorrupt) {
		t.Errorf("reading text as a number: %v", err)
	}
}

func FuzzDecodeEntry(f *testing.F) {
	f.Add(appendEntry(nil, &raft.Log{Term: 3, Data: []byte("data"), Extensions: []byte("x")}))
	f.Add([]byte("short"))
	f.Fuzz(func(t *testing.T, b []byte) {
		entry, err := decodeEntry(1, b)
		if err == nil && !bytes.Equal(append(entry.Extensions, entry.Data...), b[entryHeaderBytes:]) {
			t.Errorf("%x decodes to %+v", b, entry)
		}
	})
}
