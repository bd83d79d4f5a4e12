package db_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
)

// killHistory is a fixed, endless series of batches. Each records its own number, so
// that a store says which prefix of the series it should hold.
func killHistory(n int) *db.Batch {
	const keys = 3000
	random := rand.New(rand.NewPCG(uint64(n), 0))
	b := new(db.Batch)
	for range 1 + random.IntN(12) {
		switch key, choice := random.IntN(keys), random.IntN(200); {
		case choice == 0:
			b.DeleteRange(rig.Key(key), rig.Key(key+50))
		case choice == 1: // too large for a memtable
			b.Put(rig.Key(key), rig.Value(random.Uint64(), 60*rig.KiB))
		case choice < 30:
			b.Delete(rig.Key(key))
		default:
			b.Put(rig.Key(key), rig.Value(random.Uint64(), random.IntN(2000)))
		}
	}
	b.Put([]byte("applied"), strconv.AppendInt(nil, int64(n), 10))
	return b
}

func appliedSoFar(s *rig.Store) int {
	value, err := s.Get(s.Ctx, []byte("applied"))
	if err == db.ErrNotFound {
		return 0
	}
	s.Must(err)
	n, err := strconv.Atoi(string(value))
	s.Must(err)
	return n
}

func TestKilledProcessLosesAndInventsNothing(t *testing.T) {
	opts := db.Options{MemoryBytes: rig.MiB}
	if dir := rig.ChildArgument(); dir != "" {
		fmt.Println(0)
		s := rig.Create(t, nil, dir, opts)
		for n := appliedSoFar(s) + 1; ; n++ {
			s.Must(s.NoSync().Apply(s.Ctx, killHistory(n)))
			n++
			s.Must(s.Apply(s.Ctx, killHistory(n)))
			fmt.Println(n)
		}
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	want, modelled, acknowledged := map[string][]byte{}, 0, 0
	for round := range 15 {
		child, output := rig.StartChild(t, dir), ""
		for range 1 + random.IntN(60)*min(round%3, 1) { // every third kill strikes near recovery
			child.Lines.Scan()
			output += child.Lines.Text() + "\n"
		}
		time.Sleep(time.Duration(random.IntN(10_000)) * time.Microsecond)
		output += child.Kill()
		for _, line := range strings.Fields(output) {
			n, err := strconv.Atoi(line)
			if err != nil {
				t.Fatalf("the child failed:\n%s", output)
			}
			acknowledged = max(acknowledged, n)
		}
		if round%3 == 2 {
			continue // leave the recovery to the next child
		}
		s := rig.Create(t, nil, dir, opts)
		applied := appliedSoFar(s)
		s.Expect(applied >= max(acknowledged, modelled), "round %d: %d batches are there, and %d were acknowledged", round, applied, acknowledged)
		for s.Want = want; modelled < applied; modelled++ {
			s.Expected(killHistory(modelled + 1))
		}
		s.Verify()
		s.Must(s.Close())
	}
}
