package backups

import "sync"

// DefaultParallel is what a Parallel of 0 means. It hides the latency of object storage from a fast volume.
const DefaultParallel = 8

// Options are those of a transfer. The zero value of each is right for most.
type Options struct {
	// Source names the history that a backup joins. Empty means the store's directory, which
	// keeps a checkpoint's backups apart from its original's. Only Backup and Upload use it.
	Source string
	// Parallel is how many pieces move at once.
	Parallel int
	// Progress, if not nil, is called often, one call at a time, with the bytes moved and the bytes to move.
	Progress func(done, total int64)
}

func (o Options) parallel() int {
	if o.Parallel <= 0 {
		return DefaultParallel
	}
	return o.Parallel
}

// progress counts the bytes of a transfer.
type progress struct {
	report func(done, total int64)
	total  int64

	mu   sync.Mutex
	done int64
}

func (p *progress) add(bytes int64) {
	if p.report == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done += bytes
	p.report(p.done, p.total)
}

// attempt is a writer that counts one attempt at a piece.
type attempt struct {
	progress *progress
	bytes    int64
}

func (a *attempt) Write(p []byte) (int, error) {
	a.bytes += int64(len(p))
	a.progress.add(int64(len(p)))
	return len(p), nil
}

// end takes back the count if the attempt failed, and returns err.
func (a *attempt) end(err error) error {
	if err != nil {
		a.progress.add(-a.bytes)
	}
	return err
}
