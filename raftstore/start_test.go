package raftstore

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

// Places in a snapshot file to damage.
var damages = map[string]func(file []byte) []byte{
	"contents":    func(file []byte) []byte { file[stampBytes+9] ^= 1; return file },
	"description": func(file []byte) []byte { file[len(file)-footerBytes-2] ^= 1; return file },
	"length":      func(file []byte) []byte { return file[:len(file)/2] },
}

// twoSnapshots leaves a stopped node that has applied a, b and c, with a snapshot after a and after b.
// It returns their files, newest first.
func twoSnapshots(t *testing.T, disk *memfs.FS, keepLog, keepState bool) (paths []string) {
	s := open(t, disk)
	node := lead(t, s, appendCommand)
	if keepLog {
		config := node.ReloadableConfig()
		config.TrailingLogs = 100
		must(t, node.ReloadConfig(config))
	}
	for _, command := range []string{"a", "b"} {
		propose(t, node, command)
		must(t, node.Snapshot().Error())
	}
	propose(t, node, "c")
	must(t, node.Shutdown().Error())
	metas, err := s.Snapshots.List()
	must(t, err)
	for _, meta := range metas {
		paths = append(paths, s.Snapshots.(*snapshotStore).path(meta.ID, finishedSuffix))
	}
	if !keepState {
		must(t, s.State.DeleteRange(t.Context(), nil, nil))
	}
	must(t, s.Close())
	return paths
}

func damageFile(t *testing.T, disk vfs.FS, path string, damage func([]byte) []byte) {
	file, err := vfs.ReadFile(t.Context(), disk, path)
	must(t, err)
	must(t, vfs.WriteFile(t.Context(), disk, path, damage(file)))
}

func TestDamagedSnapshotIsReportedAndSkipped(t *testing.T) {
	for place, damage := range damages {
		for age, name := range []string{"newest", "oldest"} {
			t.Run(place+" of the "+name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					disk := memfs.New()
					path := twoSnapshots(t, disk, name == "newest", false)[age]
					damageFile(t, disk, path, damage)
					var log strings.Builder
					s, err := Open(t.Context(), "/node", Options{FS: disk, Pool: db.NewPool(ratelimit.Unlimited, 16<<20),
						Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))})
					must(t, err)
					t.Cleanup(func() { must(t, s.Close()) })
					if got := propose(t, lead(t, s, appendCommand), "d"); got != "abcd" {
						t.Errorf("the state is %v", got)
					}
					unread := place == "contents" && name == "oldest"
					if !unread && !strings.Contains(log.String(), "skipping") {
						t.Errorf("the log has only %q", log.String())
					}
				})
			})
		}
	}
}

func TestDamagedSnapshotThatTheLogCannotReplaceIsRefused(t *testing.T) {
	for place, damage := range damages {
		for name, dropLastEntry := range map[string]bool{"gap in the log": false, "empty log": true} {
			t.Run(place+", "+name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					disk := memfs.New()
					damageFile(t, disk, twoSnapshots(t, disk, false, false)[0], damage)
					s := open(t, disk)
					if dropLastEntry {
						must(t, s.Log.DeleteRange(0, 100))
					}
					if err := startError(t, s); err == nil || !strings.Contains(err.Error(), "replace the whole node") {
						t.Errorf("got %v", err)
					}
				})
			})
		}
	}
}

// watchedSnapshots counts the snapshots whose contents were asked for.
type watchedSnapshots struct {
	raft.SnapshotStore
	opened atomic.Int32
}

func (w *watchedSnapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	w.opened.Add(1)
	return w.SnapshotStore.Open(id)
}

func TestCurrentStateIsNotRestored(t *testing.T) {
	for name, takeSnapshot := range map[string]func(*testing.T, *raft.Raft){
		"ends on a barrier": func(t *testing.T, node *raft.Raft) {
			must(t, node.Barrier(0).Error())
			must(t, node.Snapshot().Error())
		},
		"was installed": func(t *testing.T, node *raft.Raft) {
			taken := node.Snapshot()
			must(t, taken.Error())
			meta, contents, err := taken.Open()
			must(t, err)
			must(t, errors.Join(node.Restore(meta, contents, 0), contents.Close()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				disk := memfs.New()
				s := open(t, disk)
				node := lead(t, s, appendCommand)
				propose(t, node, "a")
				takeSnapshot(t, node)
				must(t, errors.Join(node.Shutdown().Error(), s.Close()))

				s = open(t, disk)
				snapshots := &watchedSnapshots{SnapshotStore: s.Snapshots}
				s.Snapshots = snapshots
				if got := propose(t, lead(t, s, appendCommand), "b"); got != "ab" || snapshots.opened.Load() > 0 {
					t.Errorf("the state is %v after reading %d snapshots", got, snapshots.opened.Load())
				}
			})
		})
	}
}

func TestStateBehindABarrierSnapshotIsRestored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, memfs.New())
		node := lead(t, s, appendCommand)
		propose(t, node, "a")
		early := persist(t, s.State)
		propose(t, node, "b")
		must(t, errors.Join(node.Barrier(0).Error(), node.Snapshot().Error(), node.Shutdown().Error()))
		must(t, Restore(t.Context(), s.State, strings.NewReader(string(early)))) // as a crash would leave it
		if got := propose(t, lead(t, s, appendCommand), "c"); got != "abc" {
			t.Errorf("the state is %v", got)
		}
	})
}
