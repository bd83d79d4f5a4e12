package backups

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/emulate"
)

var raceSeeds = flag.Uint64("seeds", 30, "histories for TestBackupsAndPrunesRaceAndDie")

// unreliable is the network of a client that dies after so many requests. Any request may
// take long enough for whole backups and prunes to overtake it, or for it to seem abandoned.
func unreliable(seed uint64, life int, die context.CancelFunc) network {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 1))
	return func(_, _ string, apply func()) error {
		mu.Lock()
		life--
		left := life
		delay := time.Duration(random.Int64N(int64(10 * time.Millisecond)))
		switch n := random.IntN(100); {
		case n == 0:
			delay += 2 * abandonedAfter
		case n < 12:
			delay *= 1000
		}
		mu.Unlock()

		if left < 0 {
			die()
			return errNetwork
		}
		time.Sleep(delay)
		apply()
		if left == 0 { // it took effect, but the client never learns that
			die()
			return errNetwork
		}
		return nil
	}
}

// Backups of old and new states make pieces needed again just as prunes find that they are not.
func TestBackupsAndPrunesRaceAndDie(t *testing.T) {
	seeds := *raceSeeds
	if testing.Short() {
		seeds /= 10
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { withSite(t, func(_ *testing.T, s *site) { race(s, seed) }) })
	}
}

func race(s *site, seed uint64) {
	var images []db.Image
	for range 5 {
		images = append(images, nextImage(s, s.disk, "/store"))
	}
	var clients sync.WaitGroup
	for client := range uint64(4) {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(seed, client))
			for range 8 {
				ctx, die := context.WithCancel(s.Context())
				dest := s.storage.via(unreliable(random.Uint64(), random.IntN(150), die))
				if client%2 == 0 {
					_, _ = dest.Upload(ctx, images[random.IntN(len(images))], Options{})
				} else {
					_, _ = dest.Prune(ctx, Policy{Keep: 1})
				}
				die()
				s.wantNoneHarmed()
			}
		})
	}
	clients.Wait()

	time.Sleep(2 * abandonedAfter)
	made, err := s.dest.Upload(s.Context(), images[4], Options{})
	must(s, err)
	_, err = s.dest.Prune(s.Context(), Policy{Keep: 1})
	must(s, err)
	wantVersion(s.T, s.dest, made.Name, 5)
	s.wantNoGarbage()
}

// wantNoneHarmed requires each listed backup to have all its pieces at this moment. The exception is one
// that stalled for a day in its last request, and was taken for abandoned: List must show that as damaged.
func (s *site) wantNoneHarmed() {
	now := s.storage.clone()
	dest := now.via(direct)
	list, err := dest.List(s.Context())
	if err != nil {
		s.Error(err)
	}
	for _, b := range list {
		record, _ := now.get(completeFolder + b.Name)
		stalled := record.written.Sub(b.Time) > abandonedAfter
		err := dest.Verify(s.Context(), b.Name, Options{})
		if (err == nil) != (b.Damage == "") || err != nil && !stalled {
			s.Errorf("%+v: %v", b, err)
		}
	}
}

const childVariable = "SLUICE_TEST_BACKUP_CHILD"

func TestProcessKilledAtRandom(t *testing.T) {
	if dir := os.Getenv(childVariable); dir != "" {
		backUpAndPruneForEver(t, dir)
	}
	kills := 100
	if testing.Short() {
		kills = 5
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	dest, err := Open(t.Context(), "file://"+filepath.Join(dir, "backups"))
	must(t, err)
	seen := map[string]bool{}
	var round time.Duration // about how long a backup and a prune take here
	for kill := range kills {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestProcessKilledAtRandom$")
		child.Env = append(os.Environ(), childVariable+"="+dir)
		stdout, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		lines := bufio.NewScanner(stdout)
		awaitRound := func() {
			if !lines.Scan() || lines.Text() != "round" {
				t.Fatal("the child failed:", lines.Text(), lines.Scan(), lines.Text())
			}
		}
		awaitRound()
		if start := time.Now(); kill%10 == 0 {
			awaitRound()
			round = time.Since(start)
		}
		time.Sleep(time.Duration(random.Int64N(int64(round) * 3 / 2)))
		must(t, child.Process.Kill())
		_ = child.Wait()
		for _, b := range wantAllWhole(t, dest) {
			seen[b.Name] = true
		}
	}
	if len(seen) == 0 {
		t.Error("no backup was ever completed")
	}
	t.Logf("%d kills, %d complete backups", kills, len(seen))
}

func backUpAndPruneForEver(t *testing.T, dir string) {
	store := openOn(t, emulate.Unsynced(vfs.Buffered()), filepath.Join(dir, "store"))
	dest, err := Open(t.Context(), "file://"+filepath.Join(dir, "backups"))
	must(t, err)
	for {
		advance(t, store)
		image, err := store.Image(t.Context())
		must(t, err)
		fmt.Println("round")
		_, err = dest.Upload(t.Context(), image, Options{})
		must(t, err)
		_, err = dest.Prune(t.Context(), Policy{Keep: 2})
		must(t, err)
		must(t, image.Close())
	}
}
