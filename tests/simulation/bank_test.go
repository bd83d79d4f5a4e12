package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/sluice/sluice/db"
)

// The bank is the keys that all clients write. Its accounts add up to zero, and each
// transfer raises its serial number, which is odd if that transfer was durable.
const (
	accounts  = 4
	serialKey = "bank/serial"
)

func accountKey(i int) string { return "bank/" + strconv.Itoa(i) }

// bank is what the clients know of those keys.
type bank struct {
	mu       sync.Mutex
	seen     int          // no later read may see a lower serial in this life
	durable  int          // nor, after a crash, one lower than this
	replaced map[int]bool // serials that an acknowledged transfer started from
}

func readBank(ctx context.Context, r db.Reader) (map[string]int, error) {
	books, sum := map[string]int{}, 0
	var malformed error
	err := r.Scan(ctx, db.Prefix([]byte("bank/")), func(key, value []byte) bool {
		books[string(key)], malformed = strconv.Atoi(string(value))
		sum += books[string(key)]
		return malformed == nil
	})
	if malformed != nil || err == nil && sum != books[serialKey] {
		return nil, violation(fmt.Sprintf("the bank does not balance: %v", books))
	}
	return books, err
}

// readBankFrom checks that time does not run backwards.
func readBankFrom(ctx context.Context, r db.Reader, floor int) (map[string]int, error) {
	books, err := readBank(ctx, r)
	if err != nil {
		return nil, err
	}
	if books[serialKey] < floor {
		return nil, violation(fmt.Sprintf("the bank went back from serial %d to %d", floor, books[serialKey]))
	}
	return books, nil
}

func (b *bank) floor() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.seen
}

// saw holds the store to revealing a durable write only once it is durable.
func (b *bank) saw(serial int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.seen = max(b.seen, serial); serial%2 == 1 {
		b.durable = max(b.durable, serial)
	}
}

func (b *bank) replace(serial int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.replaced[serial] {
		return violation(fmt.Sprintf("two transfers from serial %d both committed", serial))
	}
	b.replaced[serial] = true
	return nil
}

func (c *client) audit(ctx context.Context) error {
	books, err := readBankFrom(ctx, c.store, c.bank.floor())
	if err == nil {
		c.bank.saw(books[serialKey])
	}
	return err
}

// auditInTransaction holds a transaction that writes nothing, or is withdrawn, to the rules for readers once it has returned.
func (c *client) auditInTransaction(ctx context.Context) error {
	w, _ := c.writer()
	floor, outcome := c.bank.floor(), pick(c.rand, nil, errWithdrawn)
	var books map[string]int
	err := w.Update(ctx, func(t *db.Txn) (err error) {
		books, err = readBankFrom(ctx, t, floor)
		return cmp.Or(err, outcome)
	})
	if err == outcome {
		c.bank.saw(books[serialKey])
	}
	return err
}

func (c *client) transfer(ctx context.Context) error {
	w, durable := c.writer()
	began, floor := c.tick(), c.bank.floor()
	var old, next int
	err := w.Update(ctx, func(t *db.Txn) error {
		books, err := readBankFrom(ctx, t, floor) // which may not be durable until Update returns
		if err != nil {
			return err
		}
		old = books[serialKey]
		if next = old + 1; next%2 == 1 != durable {
			next++
		}
		from, to, amount := accountKey(c.rand.IntN(accounts)), accountKey(c.rand.IntN(accounts)), 1+c.rand.IntN(100)
		books[from] -= amount
		books[to] += amount
		books[serialKey] = next
		for _, key := range []string{from, to, serialKey} {
			err = errors.Join(err, t.Put([]byte(key), []byte(strconv.Itoa(books[key]))))
		}
		return err
	})
	c.history.add("client %d moved the bank from %d to %d: %v", c.owner, old, next, err)
	if err != nil {
		return err
	}
	if c.bank.saw(next); durable {
		c.secure(began)
	}
	return c.bank.replace(old)
}
