// Package watch signals the watchers of a range when a write touches it.
//
// The watchers' bounds cut the keys into segments, so a write costs one search however many
// watchers there are. The writer itself signals the few that watch its segment. Where there is a
// crowd it only marks the segment, and a timer signals them all.
package watch

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
)

const (
	// maxDirect is how many watchers a writer signals for one key. They cost it less than its search does.
	maxDirect = 8
	// crowdDelay gathers the writes for one round of signals to the rest.
	crowdDelay = time.Millisecond
)

// Set is the watchers of one store. The zero Set is ready, and is safe for concurrent use.
type Set struct {
	count atomic.Int64

	membersMu sync.Mutex // taken before mu. Writers never wait for it
	members   map[*watcher]struct{}
	closed    bool

	mu       sync.Mutex
	segments segments
	marked   []*segment // whose crowds the timer has yet to signal
	timer    *time.Timer
}

type watcher struct {
	span keys.Span
	bell alarm.Bell
	stop func() bool // waiting for the end of its context
}

// Add returns a channel that is signalled by writes to span, and closes with ctx or the set. It keeps span's slices.
func (s *Set) Add(ctx context.Context, span keys.Span) (<-chan struct{}, error) {
	s.membersMu.Lock()
	defer s.membersMu.Unlock()
	if s.closed {
		return nil, tree.ErrClosed
	}
	if s.members == nil {
		s.members = map[*watcher]struct{}{}
	}
	w := &watcher{span: span, bell: alarm.NewBell()}
	s.members[w] = struct{}{}
	s.mu.Lock()
	s.segments.add(w)
	s.mu.Unlock()
	s.count.Add(1)
	w.stop = context.AfterFunc(ctx, func() {
		s.membersMu.Lock()
		defer s.membersMu.Unlock()
		if !s.closed {
			s.remove(w)
		}
	})
	return w.bell, nil
}

// remove requires s.membersMu.
func (s *Set) remove(w *watcher) {
	delete(s.members, w)
	s.count.Add(-1)
	s.mu.Lock()
	s.segments.remove(w)
	s.mu.Unlock()
	close(w.bell)
}

// Close closes every channel, and refuses new watchers.
func (s *Set) Close() {
	s.signalCrowds()
	s.membersMu.Lock()
	defer s.membersMu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	for w := range s.members {
		w.stop()
		close(w.bell)
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	s.count.Store(0)
	s.closed, s.members, s.segments = true, nil, segments{}
}

// Signal tells the watchers of b's keys and ranges. Call it once the writes are visible.
func (s *Set) Signal(b *batch.Batch) {
	if s.count.Load() == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, payload := range b.All() {
		if payload.Kind() != keys.DeleteRange {
			s.touch(s.segments.holding(key))
			continue
		}
		for _, seg := range s.segments.overlapping(keys.Span{Start: key, End: payload.Body()}) {
			s.touch(seg)
		}
	}
}

// touch takes nil for a key that lies before every segment. It requires s.mu.
func (s *Set) touch(seg *segment) {
	if seg == nil {
		return
	}
	for _, w := range seg.direct {
		w.bell.Ring()
	}
	if seg.watchers == len(seg.direct) || seg.marked {
		return
	}
	seg.marked, s.marked = true, append(s.marked, seg)
	if len(s.marked) == 1 {
		s.timer = time.AfterFunc(crowdDelay, s.signalCrowds)
	}
}

// signalCrowds signals all the watchers of the marked segments.
func (s *Set) signalCrowds() {
	s.membersMu.Lock()
	defer s.membersMu.Unlock()
	s.mu.Lock()
	var starts [][]byte
	for _, seg := range s.marked {
		seg.marked, starts = false, append(starts, seg.start)
	}
	s.marked = nil
	s.mu.Unlock()

	slices.SortFunc(starts, bytes.Compare)
	for w := range s.members {
		i, _ := slices.BinarySearchFunc(starts, w.span.Start, bytes.Compare)
		if i < len(starts) && w.span.Contains(starts[i]) {
			w.bell.Ring()
		}
	}
}
