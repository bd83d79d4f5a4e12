package shape

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/sluice/sluice/ycsb"
)

// Keys with several versions, in the sizes of CockroachDB's MVCC benchmarks, all in one store.
// A key is a row's name, "@" and a version that sorts newest first.
var versionsShape = Shape{
	Name: "versions", About: "newest by prefix", Traits: Traits{PrefixBytes: rowPrefixBytes},
	dataset: "medium", itemBytes: 174, // 2.8 versions of 26 + 36 bytes
	program: func(items int64) program { return versions{items} },
}

const (
	rowPrefixBytes = len("r0123456789abcdef@")
	maxFilled      = 100 // versions of one row
)

// versions has two slots in the key space for each row. The second stays empty.
type versions struct{ items int64 }

func (p versions) setPrefix(c *client, slot int64) {
	c.key = append(hashedKey(c.key, "r", slot, 2*p.items, rowPrefixBytes-1), '@')
}

func appendVersion(prefix []byte, version int64) []byte {
	return binary.BigEndian.AppendUint64(prefix, ^uint64(version))
}

// filledVersions gives rows with 1, 10 and 100 versions about a third of the records each.
func filledVersions(row int64) int64 {
	switch percent := hash(^row) % 100; {
	case percent < 90:
		return 1
	case percent < 99:
		return 10
	}
	return maxFilled
}

func versionValueBytes(row int64) int {
	if row%2 == 0 {
		return 8
	}
	return 64
}

func (p versions) put(c *client, row, version int64) {
	p.setPrefix(c, 2*row)
	c.key = appendVersion(c.key, version)
	c.put(c.valueOf(c.key, versionValueBytes(row)), time.Time{})
}

func (p versions) fill(c *client, row int64) {
	for version := filledVersions(row); version > 0; version-- {
		p.put(c, row, version)
	}
}

func (p versions) step(c *client) (ycsb.Kind, error) {
	row := c.random.Int64N(p.items)
	switch percent := c.random.IntN(100); {
	case percent < 10:
		p.put(c, row, maxFilled+c.request)
		return ycsb.Insert, c.commit()
	case percent < 10+20:
		p.setPrefix(c, 2*row+1)
		return ycsb.Scan, p.newest(c, row, 0)
	}
	p.setPrefix(c, 2*row)
	return ycsb.Scan, p.newest(c, row, 1)
}

func (p versions) newest(c *client, row int64, wantCount int) error {
	records := scanCheck{check: func(key, value []byte) error {
		oldestAllowed := appendVersion(make([]byte, 0, 8), filledVersions(row))
		if version, ok := bytes.CutPrefix(key, c.key); !ok || bytes.Compare(version, oldestAllowed) > 0 {
			return errWrongKey(key)
		}
		return c.check(key, value, versionValueBytes(row))
	}}
	return records.end(c.store.First(c.ctx, c.key, records.yield), wantCount)
}
