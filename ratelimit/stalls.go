package ratelimit

import "time"

const (
	// minStall is the shortest silence that counts as a stall. Shorter ones are
	// common on a healthy volume, and do little harm.
	minStall = 5 * time.Millisecond

	// longestWindow bounds the provider's window. A longer silence is a hang.
	longestWindow = 2500 * time.Millisecond

	// beatInterval is the period of the heartbeat. It is well under minStall, so
	// that the part of a pause that no late beat reveals is too short for a stall.
	beatInterval = 3 * time.Millisecond

	// sureBeats is how many beats, however late, prove a silence real: the
	// scheduler went round that often and found no request finished.
	sureBeats = 5

	// minLull is the shortest time without requests that shows a lack of demand,
	// rather than the spacing of paced requests.
	minLull = 20 * time.Millisecond
)

// stall is a time in which the device had requests and finished none. Its last
// three fields are the watch's running totals, just before the request that ended it.
type stall struct {
	end, length time.Duration
	largest     amounts // the most that one request cost since the stall before
	done        amounts
	unevenly    int64
	lull        time.Duration
}

// stallWatch finds stalls in the starts and ends of requests.
//
// A process that does not run sees no request finish either. So a heartbeat runs
// while requests are in flight, and the time by which it is late is not held
// against the device.
type stallWatch struct {
	inFlight int
	held     amounts // the cost of the requests in flight
	done     amounts
	largest  amounts
	lull     time.Duration

	// unevenly counts requests that sat through no stall, or through several. On
	// a device that is merely slow, each request sits through exactly one.
	unevenly int64
	lastEnds [2]time.Duration // of the latest stall and the one before

	quietSince time.Duration // the latest finish, or the start that ended a lull
	beats      int           // since then
	late       time.Duration // by how much, in all
	beatDue    time.Duration // 0 while the heartbeat is stopped
}

// begin notes the start of a request, and reports whether to start the heartbeat.
func (w *stallWatch) begin(now time.Duration, cost amounts) (startBeat bool) {
	if w.inFlight == 0 {
		if idle := now - w.quietSince; idle >= minLull {
			w.lull += idle
		}
		w.restart(now)
	}
	w.inFlight++
	w.held = w.held.plus(cost)
	if w.beatDue != 0 {
		return false
	}
	w.beatDue = now + beatInterval
	return true
}

func (w *stallWatch) restart(now time.Duration) {
	w.quietSince, w.beats, w.late = now, 0, 0
}

// beat notes a heartbeat, and reports whether another is due after beatInterval.
func (w *stallWatch) beat(now time.Duration) bool {
	w.beats++
	w.late += w.overdue(now)
	w.beatDue = 0
	if w.inFlight > 0 && now-w.quietSince <= longestWindow {
		w.beatDue = now + beatInterval
	}
	return w.beatDue != 0
}

// overdue returns the part of the present silence for which a beat has been owed.
func (w *stallWatch) overdue(now time.Duration) time.Duration {
	return max(now-max(w.beatDue, w.quietSince), 0)
}

// abandon notes a request that failed or was cancelled, which says nothing of the device.
func (w *stallWatch) abandon(cost amounts) {
	w.inFlight--
	w.held = w.held.minus(cost)
	w.count(cost)
}

// count notes work whose timing is not watched.
func (w *stallWatch) count(cost amounts) {
	w.done = w.done.plus(cost)
}

// finish notes the end of a request, and returns the stall that it ended, if any.
func (w *stallWatch) finish(now, start time.Duration, cost amounts) (s stall, stalled bool) {
	silence := now - w.quietSince
	awake := silence - w.late - w.overdue(now) // the part in which this process was running
	deviceWasSilent := awake >= max(minStall, silence/2) || w.beats >= sureBeats
	if deviceWasSilent && silence <= longestWindow {
		s, stalled = stall{now, silence, w.largest, w.done, w.unevenly, w.lull}, true
		w.lastEnds, w.largest = [2]time.Duration{now, w.lastEnds[0]}, amounts{}
	}
	w.largest = w.largest.max(cost)
	satThroughNone := start >= w.lastEnds[0] && start < now
	satThroughSeveral := start < w.lastEnds[1]
	if satThroughNone || satThroughSeveral {
		w.unevenly++
	}
	w.abandon(cost)
	w.restart(now)
	return s, stalled
}
