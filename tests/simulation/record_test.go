package simulation

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	// slots is how many keys a client owns: few, so that writes often replace each other.
	slots = 48

	headerBytes   = 16
	maxValueBytes = 96 << 10
)

// record stands for a value, which can be made again from it. The zero record is no value.
type record struct {
	id       uint32 // rises with each write of a client
	size     int32
	deadline int64
	added    uint16 // by Adds since it was written
	bare     bool   // it is a counter alone, which an Add made of no value
}

func (r record) String() string {
	if r.deadline == 0 {
		return fmt.Sprint("#", r.id, "+", r.added)
	}
	return fmt.Sprint("#", r.id, "+", r.added, " until ", r.expiry().Format(clockFormat))
}

// filler supplies the bodies of values. It compresses to about half.
var filler = func() []byte {
	random, b := rand.New(rand.NewPCG(0, 0)), make([]byte, 2*maxValueBytes)
	for i := range b {
		b[i] = 'a' + byte(random.IntN(16))
	}
	return b
}()

// owner numbers a client and its keys.
type owner int

// key accepts slots as the end of a range.
func (o owner) key(slot int) []byte {
	return []byte{'c', '0' + byte(o), '/', '0' + byte(slot/10), '0' + byte(slot%10)}
}

func slotOf(key []byte) int { return int(key[3]-'0')*10 + int(key[4]-'0') }

func (r record) body() []byte { return filler[r.id*7919%maxValueBytes:][:r.size] }

func (o owner) encode(slot int, r record) []byte {
	b := binary.LittleEndian.AppendUint32(make([]byte, 0, headerBytes+r.size), r.id)
	b = binary.LittleEndian.AppendUint32(b, uint32(int(o)*slots+slot))
	return append(binary.LittleEndian.AppendUint64(b, uint64(r.deadline)), r.body()...)
}

// decode fails unless encode and Adds made value for this key.
func (o owner) decode(slot int, value []byte) (record, error) {
	if len(value) == 8 && binary.LittleEndian.Uint64(value)%(1<<addedShift) == 0 {
		return record{added: binary.LittleEndian.Uint16(value[6:]), bare: true}, nil
	}
	if size := len(value) - headerBytes; size >= 0 && size <= maxValueBytes {
		r := record{
			id: binary.LittleEndian.Uint32(value), size: int32(size),
			deadline: int64(binary.LittleEndian.Uint64(value[8:])), added: binary.LittleEndian.Uint16(value[6:]),
		}
		if int(binary.LittleEndian.Uint16(value[4:])) == int(o)*slots+slot && bytes.Equal(value[headerBytes:], r.body()) {
			return r, nil
		}
	}
	return record{}, violation(fmt.Sprintf("%s holds %d bytes that nobody wrote", o.key(slot), len(value)))
}

func (r record) expiry() time.Time {
	if r.deadline == 0 {
		return time.Time{}
	}
	return time.Unix(0, r.deadline)
}

// at returns what a reader sees of r.
func (r record) at(now time.Time) record {
	if r.deadline != 0 && r.deadline <= now.UnixNano() {
		return record{}
	}
	return r
}

// violation is an error that no fault excuses.
type violation string

func (v violation) Error() string { return string(v) }
