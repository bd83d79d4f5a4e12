package calls

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
)

const (
	getManyKeys      = 100
	transactionKeys  = 2
	deletedRangeKeys = 10
	// A short scan has fewer entries, though at least two, if they would pass maxShortScanBytes.
	shortScanEntries  = 50
	maxShortScanBytes = 4 << 20
	// A long scan is all of a small store, and of a large one as much as its memory.
	smallLongScanBytes = 50 << 20
	largeLongScanBytes = largeMemoryBytes
	cacheLineBytes     = 64
)

// A client is one goroutine's state. Once its buffers have grown it allocates nothing.
type client struct {
	*trial
	source rand.PCG
	random rand.Rand

	key, other, value []byte
	keys              [][]byte
	cursor            cursor
	batch             batch
	deleted           bool // key, which was otherwise the last to be written

	// The scan in progress.
	yield     func(key, value []byte) bool
	remaining int
	keysOnly  bool
	wrong     bool
	sum       byte // keeps the compiler from dropping the reads of values

	_ [cacheLineBytes]byte // keeps clients from slowing each other
}

// newClients returns clients whose choices follow from seed, and so are the same for every engine.
func (t *trial) newClients(n int, seed string) []*client {
	team := make([]*client, n)
	for i := range team {
		c := &client{trial: t, key: make([]byte, 0, maxKeyBytes), other: make([]byte, 0, maxKeyBytes)}
		c.source.Seed(uint64(crc32.ChecksumIEEE([]byte(seed))), mix(uint64(i)))
		c.random, c.yield = *rand.New(&c.source), c.visit
		team[i] = c
	}
	return team
}

func (c *client) close() error {
	if c.cursor == nil {
		return nil
	}
	return c.cursor.Close()
}

func (c *client) anyRecord() int { return c.random.IntN(c.data.count) }

func (c *client) anyKey() []byte {
	c.key = c.data.key(c.key, c.anyRecord())
	return c.key
}

func (c *client) anyKeys(n int) [][]byte {
	if c.keys == nil {
		c.keys = make([][]byte, n)
	}
	for i := range c.keys {
		c.keys[i] = c.data.key(c.keys[i], c.anyRecord())
	}
	return c.keys
}

func (c *client) get() (int, error) { return 1, c.getRecord(c.anyRecord()) }

func (c *client) getRecord(i int) error {
	c.key = c.data.key(c.key, i)
	value, err := c.store.get(c.key)
	return c.data.verify(c.key, value, err)
}

func (c *client) getMissing() (int, error) {
	c.key = c.data.keyAfter(c.key, c.anyRecord())
	return 1, c.verifyMissing(c.key)
}

func (c *client) verifyMissing(key []byte) error {
	value, err := c.store.get(key)
	if value != nil {
		return fmt.Errorf("key %q should have no value", key)
	}
	return err
}

func (c *client) has() (int, error) {
	found, err := c.store.has(c.anyKey())
	if err == nil && !found {
		err = fmt.Errorf("key %q is missing", c.key)
	}
	return 1, err
}

func (c *client) getMany() (int, error) {
	keys := c.anyKeys(getManyKeys)
	values, err := c.store.getMany(keys)
	for i := 0; i < len(keys) && err == nil; i++ {
		err = c.data.verify(keys[i], values[i], nil)
	}
	return len(keys), err
}

func (c *client) snapshotGet() (int, error) {
	value, err := c.store.snapshotGet(c.anyKey())
	return 1, c.data.verify(c.key, value, err)
}

func (c *client) seek() (n int, err error) {
	if c.cursor == nil {
		if c.cursor, err = c.store.newCursor(); err != nil {
			return 0, err
		}
	}
	key, value, err := c.cursor.seek(c.anyKey())
	if err == nil && !bytes.Equal(key, c.key) {
		err = fmt.Errorf("a seek to %q found %q", c.key, key)
	}
	return 1, c.data.verify(c.key, value, err)
}

func (c *client) shortScanLength() int {
	return min(shortScanEntries, max(2, maxShortScanBytes/c.data.recordBytes), c.data.count)
}

func (c *client) shortScan() (int, error) {
	n := c.shortScanLength()
	return 1, c.scan(c.random.IntN(c.data.count-n+1), n, span{limit: n})
}

func longScanOf(s span) operation {
	return func(c *client) (int, error) {
		size := smallLongScanBytes
		if c.plan.large {
			size = largeLongScanBytes
		}
		n := min(c.data.count, size/c.data.recordBytes)
		return n, c.scan(c.random.IntN(c.data.count-n+1), n, s)
	}
}

// scan reads n records, of which the lowest is first. It checks each value, and the last key.
func (c *client) scan(first, n int, s span) error {
	last := first + n - 1
	if s.reverse {
		c.key, c.other = c.data.keyAfter(c.key, last), c.data.key(c.other, first)
	} else {
		c.key, c.other = c.data.key(c.key, first), c.data.key(c.other, last)
	}
	s.from = c.key
	return c.scanToOther(n, s)
}

// scanToOther expects the nth key to be c.other.
func (c *client) scanToOther(n int, s span) error {
	c.remaining, c.keysOnly = n, s.keysOnly
	err := c.store.scan(s, c.yield)
	if err == nil && (c.wrong || c.remaining > 0) {
		err = fmt.Errorf("a scan of %d entries from %q went wrong with %d to go", n, s.from, c.remaining)
	}
	return err
}

// visit reads from every cache line of a value, as any use of it would.
func (c *client) visit(key, value []byte) bool {
	sum := c.sum
	for i := 0; i < len(value); i += cacheLineBytes {
		sum += value[i]
	}
	c.sum = sum
	c.remaining--
	c.wrong = !c.keysOnly && !c.data.matches(key, value) || c.remaining == 0 && !bytes.Equal(key, c.other)
	return c.remaining > 0 && !c.wrong
}

// nextRecord sets key and value to the next record to write.
func (c *client) nextRecord() {
	if c.plan.appends {
		c.key = c.data.key(c.key, int(c.tail.Add(1)-1))
	} else {
		c.anyKey()
	}
	c.value = c.data.value(c.value, c.key, c.generation)
}

func putOf(d durability) operation {
	return func(c *client) (int, error) {
		c.nextRecord()
		return 1, c.store.put(c.key, c.value, d)
	}
}

func batchOf(n int) operation {
	return func(c *client) (int, error) {
		if c.batch == nil {
			c.batch = c.store.newBatch()
		}
		for range n {
			c.nextRecord()
			if err := c.batch.put(c.key, c.value); err != nil {
				return 0, err
			}
		}
		return n, c.batch.commit(durable)
	}
}

func (c *client) transact() (int, error) {
	return 1, c.store.transact(c.anyKeys(transactionKeys), func(key, old []byte) ([]byte, error) {
		c.key, c.value = append(c.key[:0], key...), c.data.value(c.value, key, c.generation)
		return c.value, c.data.verify(key, old, nil)
	})
}

func (c *client) delete() (int, error) {
	c.deleted = true
	return 1, c.store.delete(c.anyKey(), durable)
}

func (c *client) deleteRange() (int, error) {
	first := c.anyRecord()
	c.key, c.other = c.data.key(c.key, first), c.data.keyAfter(c.other, min(first+deletedRangeKeys, c.data.count)-1)
	c.deleted = true
	return 1, c.store.deleteRange(c.key, c.other)
}

// cycleOf appends to a queue, finds its first record from the start of the store, and deletes that.
// The delete follows the append in the log, so only it needs the durability.
func cycleOf(d durability) operation {
	appendRecord := putOf(unsynced)
	return func(c *client) (int, error) {
		if _, err := appendRecord(c); err != nil {
			return 0, err
		}
		c.other = c.data.key(c.other, int(c.head.Add(1)-1))
		if err := c.scanToOther(1, span{limit: 1}); err != nil {
			return 0, err
		}
		return 1, c.store.delete(c.other, d)
	}
}

func (c *client) verifyLastWrite() error {
	if c.deleted {
		return c.verifyMissing(c.key)
	}
	value, err := c.store.get(c.key)
	if err := c.data.verify(c.key, value, err); err != nil {
		return err
	}
	if value[stampBytes] != c.generation {
		return fmt.Errorf("key %q still has an older value", c.key)
	}
	return nil
}
