package calls

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"math/bits"

	"github.com/sluice/sluice/ycsb/dataset"
)

const (
	// maxKeyBytes is more than the longest key of any shape.
	maxKeyBytes = 128
	// minRecords leaves room for every call at the smallest scale.
	minRecords = 4
	// golden is 2^64 over the golden ratio: a multiplier that spreads neighbours apart.
	golden = 0x9e3779b97f4a7c15
	// stampBytes begin a value, and follow from its key. The generation is the byte after them.
	stampBytes = 4
)

// A keyShape appends the key in a slot. Keys ascend with their slots, so nothing
// has to be stored or sorted. stride is the share of 64 bits that each slot has.
type keyShape func(dst []byte, slot, stride uint64) []byte

// hashedKey is 16 hexadecimal digits that look random.
func hashedKey(dst []byte, slot, stride uint64) []byte {
	return appendHex(dst, scatter(slot, stride), 8)
}

// stateKey is 32 bytes that look random.
func stateKey(dst []byte, slot, stride uint64) []byte {
	word := scatter(slot, stride)
	for range 4 {
		dst = binary.BigEndian.AppendUint64(dst, word)
		word = mix(word)
	}
	return dst
}

// pathKey is about 100 bytes, nearly all of them shared with its neighbours.
func pathKey(dst []byte, slot, _ uint64) []byte {
	dst = appendHex(append(dst, "tenants/"...), slot>>16, 4)
	dst = appendHex(append(dst, "/buckets/production-assets/objects/uploads/originals/"...), slot>>8, 4)
	return appendHex(append(dst, "/attachment-"...), slot, 8)
}

// timeKey is a name and a time in nanoseconds.
func timeKey(dst []byte, slot, _ uint64) []byte {
	const start, step = 1.7e18, 5e6
	return binary.BigEndian.AppendUint64(append(dst, "series/"...), start+slot*step)
}

func appendHex(dst []byte, n uint64, lowBytes int) []byte {
	var word [8]byte
	binary.BigEndian.PutUint64(word[:], n)
	return hex.AppendEncode(dst, word[len(word)-lowBytes:])
}

// scatter returns a number somewhere in the slot's share of 64 bits.
func scatter(slot, stride uint64) uint64 {
	within, _ := bits.Mul64(mix(slot), stride)
	return slot*stride + within
}

func mix(n uint64) uint64 {
	high, low := bits.Mul64(n+golden, n*golden+1)
	return high ^ low
}

// data makes a store's records. Record i is in slot 2i; the odd slots stay empty.
type data struct {
	shape       keyShape
	count       int
	valueBytes  int
	recordBytes int
	stride      uint64
	text        *dataset.Set
}

func newData(p storePlan, scale float64) (d data, err error) {
	d = data{shape: p.keys, valueBytes: p.valueBytes, recordBytes: len(p.keys(nil, 0, 1)) + p.valueBytes}
	d.count = max(minRecords, int(float64(p.dataBytes)*scale)/d.recordBytes)
	d.stride = math.MaxUint64 / uint64(2*d.count)
	d.text, err = dataset.Generate("medium", dataset.Fixed(min(p.valueBytes, dataset.MaxSize)))
	return d, err
}

// key, keyAfter and value overwrite buf.
func (d *data) key(buf []byte, i int) []byte { return d.shape(buf[:0], uint64(2*i), d.stride) }

// keyAfter is a missing key, between record i and the next.
func (d *data) keyAfter(buf []byte, i int) []byte { return d.shape(buf[:0], uint64(2*i+1), d.stride) }

// value returns key's value in a generation, which tells one cell's writes from another's.
func (d *data) value(buf, key []byte, generation byte) []byte {
	buf = buf[:0]
	for piece := uint64(0); len(buf) < d.valueBytes; piece++ {
		buf = d.text.Append(buf, key, uint64(generation)<<4+piece)
	}
	binary.LittleEndian.PutUint32(buf, stamp(key))
	buf[stampBytes] = generation
	return buf
}

// stamp is four letters, so that values stay text.
func stamp(key []byte) uint32 {
	hash := binary.BigEndian.Uint64(key[len(key)-8:]) * golden
	return uint32(hash>>32)&0x0f0f0f0f + 0x61616161
}

// matches reports whether value has the length and the stamp of key's.
func (d *data) matches(key, value []byte) bool {
	return len(value) == d.valueBytes && binary.LittleEndian.Uint32(value) == stamp(key)
}

// verify takes the results of a read of key.
func (d *data) verify(key, value []byte, err error) error {
	if err == nil && !d.matches(key, value) {
		return fmt.Errorf("key %q: its value is missing or wrong (%d bytes)", key, len(value))
	}
	return err
}

// firstGeneration is that of the records that a store is filled with.
const firstGeneration = 'A'

// sorted returns every record in order.
func (d *data) sorted() source { return d.every(1) }

// shuffled returns every record, each far from the one before.
func (d *data) shuffled() source {
	step := int64(float64(d.count) / math.Phi)
	for new(big.Int).GCD(nil, nil, big.NewInt(step), big.NewInt(int64(d.count))).Int64() != 1 {
		step++
	}
	return d.every(int(step))
}

func (d *data) every(step int) source {
	return func(put func(key, value []byte) error) error {
		var key, value []byte
		for i := range d.count {
			key = d.key(key, i*step%d.count)
			value = d.value(value, key, firstGeneration)
			if err := put(key, value); err != nil {
				return err
			}
		}
		return nil
	}
}
