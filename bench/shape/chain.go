package shape

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"time"

	"github.com/sluice/sluice/ycsb"
)

// The nodes of a Merkle trie, as go-ethereum keeps them. Keys and values are hashes, which do not compress.
var chainShape = Shape{
	Name: "chain", About: "a blockchain's state", Traits: Traits{OftenAbsent: true},
	dataset: "random", itemBytes: 49 + 240, program: func(items int64) program { return chain{items} },
}

const (
	chainShortKeyBytes, chainLongKeyBytes  = 33, 65
	chainMinValueBytes, chainMaxValueBytes = 72, 570
	chainMinBatchBytes, chainMaxBatchBytes = 100 << 10, 256 << 20
	chainBatchEvery                        = 2000 // requests; about as many nodes are then written as read
	trieFanOut                             = 16
)

// A chain has two slots in the key space for each item. The second stays empty.
type chain struct{ items int64 }

func (p chain) setKey(c *client, slot int64) {
	size := chainShortKeyBytes
	if hash(^slot)%2 == 0 {
		size = chainLongKeyBytes
	}
	c.key = append(c.key[:0], 'n')
	for n := position(slot, 2*p.items); len(c.key) < size; n = hash(int64(n)) {
		c.key = binary.BigEndian.AppendUint64(c.key, n)
	}
}

// chainValueBytes spreads sizes evenly on a logarithmic scale.
func chainValueBytes(item int64) int {
	return int(chainMinValueBytes * math.Pow(float64(chainMaxValueBytes)/chainMinValueBytes, fraction(item)))
}

func (p chain) fill(c *client, item int64) {
	p.setKey(c, 2*item)
	c.put(c.valueOf(c.key, chainValueBytes(item)), time.Time{})
}

func (p chain) step(c *client) (ycsb.Kind, error) {
	if c.request%chainBatchEvery == 0 {
		return ycsb.Update, p.writeBatch(c)
	}
	if c.random.IntN(3) == 0 {
		return ycsb.Read, p.getAbsent(c)
	}
	item := p.chooseOnAPath(c)
	p.setKey(c, 2*item)
	return ycsb.Read, c.getChecked(chainValueBytes(item))
}

// chooseOnAPath makes each depth of the trie equally likely, as walks from the root to uniformly chosen leaves do.
func (p chain) chooseOnAPath(c *client) int64 {
	depths := int(math.Ceil(math.Log(float64(p.items)) / math.Log(trieFanOut)))
	nodes := int64(math.Pow(trieFanOut, float64(1+c.random.IntN(depths))))
	return scatter(c.random.Int64N(min(nodes, p.items)), p.items)
}

func (p chain) getAbsent(c *client) error {
	p.setKey(c, 2*c.random.Int64N(p.items)+1)
	switch _, err := c.get(); {
	case err == nil:
		return errWrongKey(c.key)
	case !errors.Is(err, ycsb.ErrNotFound):
		return err
	}
	return nil
}

// writeBatch makes batches of twice the size half as often, so that each size carries as many bytes.
func (p chain) writeBatch(c *client) error {
	doublings := bits.TrailingZeros64(uint64(c.request / chainBatchEvery))
	for size := min(chainMinBatchBytes<<doublings, chainMaxBatchBytes); c.batchBytes < size; {
		p.fill(c, c.random.Int64N(p.items))
	}
	return c.commit()
}
