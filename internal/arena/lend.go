package arena

import "github.com/sluice/sluice/internal/memplan"

// OnRecall names, before first use, the function that repays some loan or reports that
// it has none left. It is called from Alloc, Borrow and Reserve.
func (a *Arena) OnRecall(recall func() bool) { a.recall = recall }

// CanLend reports whether Lend would succeed.
func (a *Arena) CanLend(n int) bool { return a.idle()-memplan.NeverLent.Of(a.limit) >= int64(n) }

// FreeToLend takes a few steps to reclaim memory for a loan of n bytes, and reports whether Lend would now succeed.
func (a *Arena) FreeToLend(n int) bool {
	const maxSteps = 4 // the caller is a reader, and each step may take 0.1 ms
	for step := 0; step < maxSteps && !a.CanLend(n) && a.reclaim(); step++ {
	}
	return a.CanLend(n)
}

// Lend returns n bytes that nothing else wants, or nil. They still count as Room.
func (a *Arena) Lend(n int) []byte {
	if !a.CanLend(n) {
		return nil
	}
	a.lent.Add(int64(n))
	return a.take(n)
}

// Repay takes back a whole slice from Lend.
func (a *Arena) Repay(b []byte) {
	a.lent.Add(-int64(cap(b)))
	a.giveBack(b)
}

// idle returns the bytes that are neither in use nor lent.
func (a *Arena) idle() int64 { return a.Room() - a.lent.Load() }

// charge adds n bytes to what is in use, and recalls loans to make way for them.
func (a *Arena) charge(n int64) {
	a.used.Add(n)
	for n > 0 && a.lent.Load() > max(a.Room()-memplan.NeverLent.Of(a.limit)/2, 0) && a.recall() {
	}
}
