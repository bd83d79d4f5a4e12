package emulate

import "time"

// Admit bills a read or write that another engine makes through a file system of its
// own, and returns when the volume would finish it. A large one goes as several
// requests at once, as the kernel would send it.
func (e *FS) Admit(bytes int, write bool) (done time.Time) {
	size := meter{e}.RequestBytes()
	for ; bytes > 0; bytes -= size {
		if due := e.epoch.Add(e.admit(1, min(bytes, size), write)); due.After(done) {
			done = due
		}
	}
	return done
}
