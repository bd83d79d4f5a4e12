package records

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"os"
	"slices"
)

const (
	// batchHashes is how many hashes are kept in memory: 8 MiB of them.
	batchHashes = 1 << 20
	hashBytes   = 8
	// A hash's top bits choose its part. Counting loads one part of every batch at a time.
	partBits = 8
	parts    = 1 << partBits
)

// RepeatCounter counts the keys that repeat an earlier one. It compares 64-bit hashes, so among a
// billion keys it has a 3% chance to count one too many. Beyond a million keys it keeps them in a temporary file.
// The zero value is ready to use, and must be closed.
type RepeatCounter struct {
	batchSize int // 0 is batchHashes
	seed      maphash.Seed
	keys      int64
	hashes    []uint64

	file    *os.File
	batches [][parts + 1]int64 // for each sorted batch in the file, the offsets at which its parts start and end
	written int64
	err     error
}

// Add notes a key. A failure shows in Count.
func (c *RepeatCounter) Add(key []byte) {
	if c.err != nil {
		return
	}
	if c.keys == 0 {
		c.seed = maphash.MakeSeed()
	}
	c.keys++
	c.hashes = append(c.hashes, maphash.Bytes(c.seed, key))
	if len(c.hashes) == cmp.Or(c.batchSize, batchHashes) {
		c.err = c.writeBatch()
	}
}

func (c *RepeatCounter) writeBatch() (err error) {
	if c.file == nil {
		if c.file, err = os.CreateTemp("", "sluice-import-"); err != nil {
			return err
		}
		_ = os.Remove(c.file.Name()) // so that a kill leaves nothing; Windows refuses until Close
	}
	hashes := sortDistinct(c.hashes)
	var offsets [parts + 1]int64
	for part := range parts {
		start, _ := slices.BinarySearch(hashes, uint64(part)<<(64-partBits))
		offsets[part] = c.written + int64(start)*hashBytes
	}
	c.written += int64(len(hashes)) * hashBytes
	offsets[parts] = c.written
	c.batches, c.hashes = append(c.batches, offsets), c.hashes[:0]
	return binary.Write(c.file, binary.LittleEndian, hashes)
}

// Count returns the number of keys, less the number of different ones. Call it once, after the last Add.
func (c *RepeatCounter) Count() (int64, error) {
	if c.err != nil {
		return 0, c.err
	}
	if c.file == nil {
		return c.keys - int64(len(sortDistinct(c.hashes))), nil
	}
	if err := c.writeBatch(); err != nil {
		return 0, err
	}
	repeats := c.keys
	for part := range parts {
		hashes := c.hashes[:0]
		for _, offsets := range c.batches {
			stored := make([]byte, offsets[part+1]-offsets[part])
			if _, err := c.file.ReadAt(stored, offsets[part]); err != nil {
				return 0, err
			}
			for hash := range slices.Chunk(stored, hashBytes) {
				hashes = append(hashes, binary.LittleEndian.Uint64(hash))
			}
		}
		repeats -= int64(len(sortDistinct(hashes)))
	}
	return repeats, nil
}

// Close removes the temporary file, if there is one.
func (c *RepeatCounter) Close() error {
	if c.file == nil {
		return nil
	}
	return errors.Join(c.file.Close(), os.RemoveAll(c.file.Name()))
}

func sortDistinct(hashes []uint64) []uint64 {
	slices.Sort(hashes)
	return slices.Compact(hashes)
}
