package db_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
)

var allPrefixLoads = flag.Bool("prefix.all", false, "run TestCostOfAPrefixLookupAfterALoad with tiny values too, which takes a while")

var atSign = db.Prefixes{EndBytes: "@"}

// row returns a prefix that lies anywhere among the others.
func row(n int) []byte { return fmt.Appendf(nil, "r%016x@", uint64(n)*0x9e3779b97f4a7c15) }

// loadRows writes the even rows below 2*rows.
func loadRows(s *rig.Store, rows, versions, valueBytes int) {
	random, value := rand.NewChaCha8([32]byte{}), make([]byte, valueBytes)
	for n := range rows {
		for version := range versions {
			_, _ = random.Read(value)
			s.Must(s.NoSync().Put(s.Ctx, binary.BigEndian.AppendUint64(row(2*n), ^uint64(version)), value))
		}
	}
}

// costOfNewest returns the reads for each lookup of a row that is there, and of one that is not.
func costOfNewest(s *rig.Store, rows, lookups int) (present, absent float64) {
	random := rand.New(rand.NewPCG(2, 3))
	cost := func(odd, want int) float64 {
		before := s.Stats().Volumes[0].IO.Foreground.Ops
		for range lookups {
			r := db.Prefix(row(2*random.IntN(rows) + odd))
			r.Limit, r.Reverse = 1, random.IntN(4) == 0
			s.Expect(s.Count(r) == want, "a scan of %s does not find %d keys", r.Start, want)
		}
		return float64(s.Stats().Volumes[0].IO.Foreground.Ops-before) / float64(lookups)
	}
	absent = cost(1, 0)
	return cost(0, 1), absent
}

func TestCostOfAPrefixLookupAfterALoad(t *testing.T) {
	const memory, keyBytes = 4 * rig.MiB, 26
	for _, c := range []struct{ versions, valueBytes int }{{1, 8}, {1, 64}, {10, 64}, {1, 200}, {10, 1000}} {
		t.Run(fmt.Sprintf("%d versions of %d bytes", c.versions, c.valueBytes), func(t *testing.T) {
			if c.valueBytes < 100 && !*allPrefixLoads {
				t.Skip("it needs -prefix.all")
			}
			opts := db.Options{MemoryBytes: memory, NoPageCache: true, Prefixes: atSign, Budget: ratelimit.Budget{BytesPerSec: 20 * rig.MiB, IOPS: 1000}}
			rig.Run(t, opts, func(s *rig.Store) {
				rows := 10 * memory / (keyBytes + c.valueBytes) / c.versions
				loadRows(s, rows, c.versions, c.valueBytes)
				runs := len(s.Stats().Tree.Runs)
				present, absent := costOfNewest(s, rows, 1000)
				figures := fmt.Sprintf("over %d runs, and %d at the end, a lookup costs %.3f reads, and %.3f if absent", runs, len(s.Stats().Tree.Runs), present, absent)
				t.Log(figures)
				maxPresent, maxAbsent := 1.3, 0.2
				if c.valueBytes == 8 { // the filters would take half of the memory, and a load leaves them a quarter
					maxPresent, maxAbsent = 1.6, 0.7
				}
				s.Expect(runs >= 8 && present <= maxPresent && absent <= maxAbsent, "%s", figures)
			})
		})
	}
}

func TestPrefixesStayWithTheStore(t *testing.T) {
	const rows = 4000
	rig.Run(t, db.Options{MemoryBytes: rig.MiB, NoPageCache: true}, func(s *rig.Store) {
		filters := func(s *rig.Store) bool {
			costOfNewest(s, rows, 50) // which reads the pages
			_, absent := costOfNewest(s, rows, 200)
			return absent < 0.2
		}
		loadRows(s, rows, 1, rig.KiB)
		s.CompactAll()
		s.Expect(!filters(s), "scans are filtered without Prefixes")

		s.Opts.Prefixes = db.Prefixes{EndBytes: "@@", Lengths: []int{9, 3}}
		s.Reopen()
		s.Opts.Prefixes = db.Prefixes{}
		s.CutPower()
		s.Open()
		want := db.Prefixes{EndBytes: "@", Lengths: []int{3, 9}}
		s.Expect(reflect.DeepEqual(s.Prefixes(), want), "after a power cut, Prefixes = %+v", s.Prefixes())
		s.Expect(!filters(s), "the old tables have filters")
		s.CompactAll()
		s.Expect(filters(s), "Compact made no filters")

		_, err := s.Backup(s.Ctx, "/backup")
		s.Must(err)
		s.Must(db.Restore(s.Ctx, "/backup", "/restored", db.Options{FS: s.Disk}))
		s.Must(s.Checkpoint(s.Ctx, "/lost"))
		s.Must(s.Disk.Remove(s.Ctx, "/lost/MANIFEST"))
		_, err = db.Repair(s.Ctx, "/lost", "/repaired", db.Options{FS: s.Disk})
		s.Must(err)
		for _, dir := range []string{"/restored", "/repaired"} {
			copied := rig.Create(s.T, s.Disk, dir, s.Opts)
			s.Expect(reflect.DeepEqual(copied.Prefixes(), want) && filters(copied), "%s has no filters, or Prefixes of %+v", dir, copied.Prefixes())
			s.Must(copied.Close())
		}

		s.Opts.Prefixes = db.Prefixes{Lengths: []int{18, 20}}
		s.Reopen()
		s.Expect(filters(s), "the tables lost the use of their own filters")
	})
}

func TestDamagedPrefixFilterHidesNoKey(t *testing.T) {
	const rows = 200
	rig.Run(t, db.Options{Prefixes: atSign}, func(s *rig.Store) {
		loadRows(s, rows, 1, 8)
		s.Must(s.Close())
		for path := range s.Files(s.Dir, ".sst") {
			s.Rewrite(path, func(table []byte) []byte {
				firstPage := binary.LittleEndian.Uint64(table[len(table)-24:])
				copy(table[firstPage:], bytes.Repeat([]byte{0}, 64))
				return table
			})
		}
		report, _ := db.Check(s.Ctx, s.Dir, db.Options{FS: s.Disk})
		s.Expect(len(report.Problems) == 1, "Check found %v", report.Problems)
		s.Open()
		for n := range rows {
			s.Expect(s.Count(db.Prefix(row(2*n))) == 1, "row %d is hidden", n)
		}
	})
}

func TestBadPrefixesAreNamed(t *testing.T) {
	for want, lengths := range map[string][]int{
		"negative: -3": {4, -3},
		"but is 0":     {0},
		"but is 70000": {70_000},
		"17 lengths":   {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17},
	} {
		_, err := db.Open(t.Context(), t.TempDir(), db.Options{Create: true, Prefixes: db.Prefixes{Lengths: lengths}})
		if err == nil || !strings.Contains(err.Error(), "Prefixes.Lengths") || !strings.Contains(err.Error(), want) {
			t.Errorf("Lengths of %v: %v", lengths, err)
		}
	}
}
