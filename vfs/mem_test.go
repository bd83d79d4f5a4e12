package vfs

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func memSubject(t testing.TB) (subject, *Mem) {
	m := NewMem()
	return subject{m, t.Context(), "/"}, m
}

// on strikes every operation of one kind.
func on(kind OpKind, fault Fault) Hook {
	return func(_ context.Context, op Op) Fault {
		if op.Kind == kind {
			return fault
		}
		return Fault{}
	}
}

// sectorsOf returns one sector for each letter, filled with it.
func sectorsOf(letters string) []byte {
	p := NewBuffer(len(letters) * SectorBytes).Bytes
	for i := range p {
		p[i] = letters[i/SectorBytes]
	}
	return p
}

// describe lists the files under dir as name=sectors, with '.' for a sector of zeros.
func describe(m *Mem, dir string) string {
	var files []string
	for _, e := range must(m.List(context.Background(), dir)) {
		text := dir + e.Name + "="
		if e.IsDir {
			text = describe(m, dir+e.Name+"/")
		} else {
			for s := range slices.Chunk(must(ReadFile(context.Background(), m, dir+e.Name)), SectorBytes) {
				text += string(max(s[0], '.'))
			}
		}
		files = append(files, text)
	}
	return strings.TrimSpace(strings.Join(files, " "))
}

// wantOutcomes checks the whole set of states that a power cut can leave.
func wantOutcomes(t *testing.T, m *Mem, want ...string) {
	t.Helper()
	seen := map[string]bool{}
	for seed := range uint64(300) {
		state := describe(m.Clone().AfterPowerCut(seed), "")
		if again := describe(m.Clone().AfterPowerCut(seed), ""); again != state {
			t.Fatalf("seed %d gave %q, then %q", seed, state, again)
		}
		seen[state] = true
	}
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
		t.Fatalf("a power cut can leave %q, want %q", got, want)
	}
}

// durableFile returns a Mem whose file "f" holds "aa".
func durableFile(t *testing.T, mode WriteMode) (subject, *Mem, File) {
	s, m := memSubject(t)
	f := s.create(t, "f", mode)
	check(t, f.WriteAt(s.ctx, sectorsOf("aa"), 0))
	check(t, f.Sync(s.ctx))
	wantOutcomes(t, m, "", "f=aa")
	check(t, m.SyncDir(s.ctx, "/"))
	return s, m, f
}

func TestPowerCutKeepsAnySubsetOfData(t *testing.T) {
	s, m, f := durableFile(t, SyncLater)
	check(t, f.WriteAt(s.ctx, sectorsOf("bb"), SectorBytes))
	wantOutcomes(t, m, "f=aa", "f=ab", "f=aa.", "f=ab.", "f=aab", "f=abb")
	check(t, f.Sync(s.ctx))
	check(t, f.Truncate(s.ctx, SectorBytes))
	wantOutcomes(t, m, "f=abb", "f=a")
}

func TestPowerCutKeepsAnySubsetOfNames(t *testing.T) {
	s, m, _ := durableFile(t, SyncLater)
	s.create(t, "new", SyncLater)
	check(t, m.Link(s.ctx, "f", "g"))
	check(t, m.Remove(s.ctx, "f"))
	wantOutcomes(t, m, "", "f=aa", "g=aa", "f=aa g=aa", "new=", "f=aa new=", "g=aa new=", "f=aa g=aa new=")
}

func TestPowerCutKeepsRenamesWhole(t *testing.T) {
	s, m, _ := durableFile(t, SyncLater)
	check(t, m.MkdirAll(s.ctx, "d"))
	check(t, m.Rename(s.ctx, "f", "g"))
	s.create(t, "f", SyncLater)
	wantOutcomes(t, m, "f=aa", "g=aa", "f= g=aa")
	check(t, m.Rename(s.ctx, "g", "d/h"))
	check(t, m.SyncDir(s.ctx, "d"))
	wantOutcomes(t, m, "d/h=aa", "d/h=aa f=")
}

func TestDurableWriteIsTornOnlyInFlight(t *testing.T) {
	torn := []string{"f=aa", "f=ab", "f=ba", "f=bb"}
	for _, c := range []struct {
		fault Fault
		err   error
		want  []string
	}{
		{Fault{}, nil, []string{"f=bb"}},
		{Fault{CutPower: true}, ErrCrashed, torn},
		{Fault{CutPower: true, After: true}, ErrCrashed, []string{"f=bb"}},
		{Fault{Err: ErrInjected}, ErrInjected, []string{"f=aa"}},
		{Fault{Err: ErrInjected, After: true}, ErrInjected, []string{"f=bb"}},
		{Fault{ShortBytes: SectorBytes + 1}, ErrInjected, []string{"f=aa", "f=ba"}},
	} {
		t.Run(fmt.Sprintf("%+v", c.fault), func(t *testing.T) {
			s, m, f := durableFile(t, SyncEachWrite)
			m.SetHook(on(OpWrite, c.fault))
			wantErr(t, f.WriteAt(s.ctx, sectorsOf("bb"), 0), c.err)
			wantOutcomes(t, m, c.want...)
		})
	}
	synctest.Test(t, func(t *testing.T) {
		s, m, f := durableFile(t, SyncEachWrite)
		m.SetHook(on(OpWrite, Fault{Hang: make(chan struct{})}))
		time.AfterFunc(time.Hour, func() { m.AfterPowerCut(0) })
		wantErr(t, f.WriteAt(s.ctx, sectorsOf("bb"), 0), ErrCrashed)
		wantOutcomes(t, m, torn...)
	})
}

func TestFailedSyncDropsTheData(t *testing.T) {
	for after, want := range map[bool]string{false: "f=aa", true: "f=bbb"} {
		s, m, f := durableFile(t, SyncLater)
		check(t, f.WriteAt(s.ctx, sectorsOf("bbb"), 0))
		m.SetHook(on(OpSync, Fault{Err: ErrInjected, After: after}))
		wantErr(t, f.Sync(s.ctx), ErrInjected)
		m.SetHook(nil)
		check(t, f.Sync(s.ctx))
		wantOutcomes(t, m, want)
	}
}

func TestAbandonedWriteLandsOnlyIfLate(t *testing.T) {
	for late, want := range map[bool]string{false: "f=aa", true: "f=ba"} {
		synctest.Test(t, func(t *testing.T) {
			s, m, f := durableFile(t, SyncEachWrite)
			m.SetHook(on(OpWrite, Fault{Delay: time.Minute, Late: late}))
			ctx, cancel := context.WithTimeout(s.ctx, time.Second)
			defer cancel()
			wantErr(t, f.WriteAt(ctx, sectorsOf("b"), 0), context.DeadlineExceeded)
			wantOutcomes(t, m, "f=aa")
			time.Sleep(time.Minute)
			wantOutcomes(t, m, want)
		})
	}
}

func TestKillFreesLocksAndSyncsNothing(t *testing.T) {
	s, m, f := durableFile(t, SyncLater)
	must(m.Lock(s.ctx, "/", false))
	check(t, f.WriteAt(s.ctx, sectorsOf("b"), 0))
	next := m.AfterKill()
	wantErr(t, f.Sync(s.ctx), ErrCrashed)
	must(next.Lock(s.ctx, "/", false))
	wantFile(t, next, "f", sectorsOf("ba"))
	wantOutcomes(t, next, "f=aa", "f=ba")
}

func TestSpaceIsHeldByNamesAndHandles(t *testing.T) {
	s, m := memSubject(t)
	m.SetCapacity(3 * SectorBytes)
	check(t, WriteFile(s.ctx, m, "f", sectorsOf("aa")))
	check(t, m.Link(s.ctx, "f", "g"))
	if used := m.Clone().Stats().UsedBytes; used != 2*SectorBytes {
		t.Fatalf("a clone uses %d bytes", used)
	}
	reader, other := must(m.Open(s.ctx, "f")), s.create(t, "other", SyncLater)
	for _, release := range []func() error{
		func() error { return m.Remove(s.ctx, "f") },
		func() error { return m.Rename(s.ctx, "other", "g") },
		reader.Close,
	} {
		wantErr(t, other.WriteAt(s.ctx, sectorsOf("bb"), 0), ErrNoSpace)
		check(t, release())
	}
	check(t, other.WriteAt(s.ctx, sectorsOf("bb"), 0))
	if free := must(m.FreeBytes(s.ctx, "/")); free != SectorBytes {
		t.Fatalf("%d bytes free", free)
	}
}

func TestFailedCallsLeakNoHandle(t *testing.T) {
	s, m := memSubject(t)
	m.SetHook(func(context.Context, Op) Fault { return Fault{Err: ErrInjected, After: true} })
	wantErr(t, errOf(m.Create(s.ctx, "f", SyncLater)), ErrInjected)
	wantErr(t, errOf(m.Lock(s.ctx, "/", false)), ErrInjected)
	m.SetHook(nil)
	must(m.Open(s.ctx, "f"))
	if got := m.Stats(); got.OpenFiles != 1 || got.Locks != 0 || got.Ops != 3 {
		t.Fatalf("%+v", got)
	}
}

func TestFlipBitLeavesClonesAlone(t *testing.T) {
	_, m, _ := durableFile(t, SyncLater)
	clone := m.Clone()
	check(t, m.FlipBit("f", SectorBytes, 1))
	wantOutcomes(t, m, "f=ac")
	wantOutcomes(t, clone, "f=aa")
	check(t, m.FlipBit("f", SectorBytes, 1))
	wantFile(t, m, "f", bytes.Repeat([]byte("a"), 2*SectorBytes))
}

func TestReadOnlyRefusesChanges(t *testing.T) {
	s, m, f := durableFile(t, SyncLater)
	m.SetReadOnly(true)
	for _, err := range []error{
		f.WriteAt(s.ctx, sectorsOf("b"), 0), f.Truncate(s.ctx, 0), errOf(m.Create(s.ctx, "g", SyncLater)),
		m.Remove(s.ctx, "f"), m.Rename(s.ctx, "f", "g"), m.MkdirAll(s.ctx, "d"),
	} {
		wantErr(t, err, syscall.EROFS)
	}
	check(t, must(m.Lock(s.ctx, "/", true)).Close())
	wantFile(t, m, "f", sectorsOf("aa"))
}

func BenchmarkPowerCut(b *testing.B) {
	s, m := memSubject(b)
	for i := range 20 {
		check(b, s.create(b, fmt.Sprint(i), WriteMode(i%2)).WriteAt(s.ctx, noise(1, 64<<10), 0))
	}
	for seed := uint64(0); b.Loop(); seed++ {
		m.AfterPowerCut(seed)
	}
}
