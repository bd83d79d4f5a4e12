package local

import (
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/internal/wire"
)

func TestSlotsStayWithinTheSize(t *testing.T) {
	for bytes := int64(0); bytes < 3*groupBytes; bytes += 1 + bytes/50 {
		if n := slotsWithin(bytes); fileBytes(n) > bytes || fileBytes(n+1) <= bytes {
			t.Fatalf("%d bytes have %d slots, which take %d", bytes, n, fileBytes(n))
		}
	}
}

func FuzzDirectory(f *testing.F) {
	sector := make([]byte, directoryBytes)
	(&directory{{pageID{7, 0}, true}, {}, {pageID{7, 0}, true}, {pageID{8, 9}, true}}).encode(sector, 0)
	f.Add(sector[:64])
	f.Add([]byte("SluiceC2"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if decodeDirectory(body, 1) != (directory{}) {
			t.Fatal("unsealed bytes were taken for a directory")
		}
		sector := make([]byte, directoryBytes)
		copy(sector, body)
		wire.Seal(sector[:directoryBytes-wire.ChecksumBytes], 0, 1)
		d := decodeDirectory(sector, 1)
		d.encode(sector, 2)
		if decodeDirectory(sector, 2) != d || decodeDirectory(sector, 3) != (directory{}) {
			t.Fatal("a directory changed on its way to the disk, or passes for another group's")
		}
		x := newIndex(nil, groupSlots)
		x.restore(&d, groupSlots)
		wantConsistent(t, x)
	})
}

// wantConsistent checks that each slot is either free or holds one page that leads back to it.
func wantConsistent(t *testing.T, x *index) {
	t.Helper()
	seen := map[int]bool{}
	for _, n := range x.free {
		seen[n] = !x.slot(n).filled
	}
	count := len(x.free)
	for table, pages := range x.pages {
		if x.unclaimed[table] != (x.claims[table] == 0) {
			t.Fatalf("table %d has %d claims, and unclaimed is %v", table, x.claims[table], x.unclaimed[table])
		}
		for page, n := range pages {
			seen[int(n)] = x.slot(int(n)).entry == entry{pageID{table, page}, true}
			count++
		}
	}
	for n := range x.slots {
		if !seen[n] || count != x.slots || x.slots > x.capacity {
			t.Fatalf("slot %d of %d is lost, shared or beyond the capacity", n, x.slots)
		}
	}
}

func TestIndexAgainstRandomUse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	x := newIndex(map[uint64]int{}, groupSlots+10)
	for range 2000 {
		id := pageID{random.Uint64N(20), random.Uint32N(100)}
		_, present := x.find(id)
		switch choice := random.IntN(200); {
		case choice == 0:
			x.dropTable(id.table)
		case choice < 10:
			x.drop(id)
		case choice < 20 && x.claims[id.table] > 0:
			x.release(id.table)
		case choice < 30:
			x.claim(id.table)
		case !present:
			replace := choice%2 == 0
			want := replace || x.hasRoom()
			n, ok := x.take(replace)
			if ok != want {
				t.Fatalf("take(%v) = %v", replace, ok)
			}
			if ok {
				x.fill(n, id)
			}
		}
		wantConsistent(t, x)
	}
}

func TestPagesInUseAreReplacedLast(t *testing.T) {
	x := newIndex(map[uint64]int{1: 1}, 8)
	for page := range uint32(100) {
		n, _ := x.take(true)
		x.fill(n, pageID{1, page})
		n, kept := x.find(pageID{1, 0})
		if !kept {
			t.Fatalf("page %d replaced the one that is in use", page)
		}
		x.slot(n).used.Store(true)
	}
}
