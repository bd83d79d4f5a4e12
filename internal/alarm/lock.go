package alarm

import "context"

// Lock is a mutex that may be held across I/O. A wait for it can be cancelled, and lets
// testing/synctest advance its clock, which a wait for a sync.Mutex does not.
type Lock chan struct{}

// NewLock returns a lock that nobody holds.
func NewLock() Lock { return make(Lock, 1) }

// Lock waits for the lock.
func (l Lock) Lock() { l <- struct{}{} }

// LockContext waits for the lock, or returns the error of ctx.
func (l Lock) LockContext(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Unlock may be called by any goroutine.
func (l Lock) Unlock() { <-l }
