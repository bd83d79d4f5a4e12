package scenario

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
)

func TestLock(t *testing.T) {
	if role, dir, isChild := strings.Cut(rig.ChildArgument(), " "); role == "holder" {
		rig.Create(t, nil, dir, db.Options{})
		rig.Pause()
		return
	} else if isChild {
		wantLocked(t, dir, db.Options{})
		return
	}
	s := rig.Create(t, nil, t.TempDir(), db.Options{})
	wantLocked(t, s.Dir, db.Options{})
	if link := filepath.Join(t.TempDir(), "link"); runtime.GOOS != "windows" { // where links need a privilege
		s.Must(os.Symlink(s.Dir, link))
		wantLocked(t, link, db.Options{})
	}
	rig.StartChild(t, "latecomer "+s.Dir).Finish()
	s.Must(s.Close())

	holder := rig.StartChild(t, "holder "+s.Dir)
	holder.AwaitPause()
	wantLocked(t, s.Dir, db.Options{})
	holder.Kill()
	s.Open()
}

func wantLocked(t *testing.T, dir string, opts db.Options) {
	t.Helper()
	if _, err := db.Open(t.Context(), dir, opts); !errors.Is(err, db.ErrLocked) || !strings.Contains(err.Error(), "Checkpoint") {
		t.Fatalf("Open(%s) = %v, want ErrLocked and a pointer to checkpoints", dir, err)
	}
}

func TestReadersShareAStore(t *testing.T) {
	if dir := rig.ChildArgument(); dir != "" {
		s := &rig.Store{T: t, Ctx: t.Context(), Dir: dir, Opts: db.Options{ReadOnly: true}}
		s.Open()
		rig.Pause()
		s.Expect(s.Count(db.Range{}) == 2000, "keys are missing")
		s.Must(s.Close())
		return
	}
	s := rig.Create(t, nil, t.TempDir(), db.Options{})
	s.Fill(0, 2000, rig.KiB)
	wantLocked(t, s.Dir, db.Options{ReadOnly: true})
	s.Must(s.Close())
	describe := func() (text string) {
		s.Must(filepath.Walk(s.Dir, func(path string, info os.FileInfo, err error) error {
			if err == nil {
				text += fmt.Sprintln(path, info.Size(), info.ModTime())
			}
			return err
		}))
		return text
	}
	before := describe()

	other := rig.StartChild(t, s.Dir)
	other.AwaitPause()
	s.Opts.ReadOnly = true
	s.Open()
	s.Verify()
	wantLocked(t, s.Dir, db.Options{})
	other.Finish()
	s.Must(s.Close())
	s.Expect(describe() == before, "readers changed\n%sto\n%s", before, describe())
}
