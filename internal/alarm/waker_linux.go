package alarm

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// waker is a timerfd that interrupts the runtime's poller. A failure here costs
// only precision, so none is reported.
type waker struct {
	fd   int
	file *os.File // keeps fd registered with the poller
}

// openWaker returns nil if the system has no descriptor to give.
func openWaker() *waker {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil
	}
	return &waker{fd, os.NewFile(uintptr(fd), "timerfd")}
}

func (w *waker) set(d time.Duration) {
	_ = unix.TimerfdSettime(w.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(max(d, 0)))}, nil)
}

func (w *waker) close() {
	_ = w.file.Close()
}
