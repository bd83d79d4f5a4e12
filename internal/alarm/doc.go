// Package alarm provides timers that are precise to tens of microseconds on Linux.
//
// An idle Go process waits in epoll, whose timeout counts whole milliseconds, so
// its timers fire up to a millisecond late. A busy one checks its timers at every
// goroutine switch but seldom polls descriptors. Each Timer therefore uses both:
// a runtime timer does the work, and a timerfd set to the same moment ends the
// epoll wait. Nothing reads the timerfd, so no goroutine is needed.
//
// Inside a testing/synctest bubble, and on other systems, the runtime timer works alone.
package alarm
