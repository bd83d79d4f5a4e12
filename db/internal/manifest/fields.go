package manifest

import (
	"fmt"

	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/prefix"
	"github.com/sluice/sluice/internal/wire"
)

// field is a part of the manifest that is stored behind a tag and a length.
//
// A new one needs no new version. Give it an even tag if a store stays right when a build
// that does not know it skips it, and leaves it out of the next manifest. Give it an odd
// tag otherwise: such a build then refuses the store. Never use a tag again.
type field struct {
	tag uint64
	// encode returns nothing if the manifest has no use for the field.
	encode func(*Manifest) []byte
	decode func(*Manifest, *wire.Decoder)
}

// fields is in order of tag.
var fields = []field{
	{1, encodeExpired, decodeExpired},
	{9, encodeAppendLimit, decodeAppendLimit},
	{10, encodePrefixes, decodePrefixes},
}

func required(tag uint64) bool { return tag%2 == 1 }

func (m *Manifest) appendFields(b []byte) []byte {
	var present []byte
	count := 0
	for _, f := range fields {
		if body := f.encode(m); len(body) > 0 {
			present = wire.AppendBytes(wire.AppendInts(present, f.tag), body)
			count++
		}
	}
	return append(wire.AppendInts(b, count), present...)
}

// decodeFields returns an error for a required field that it does not know. A malformed one fails d.
func (m *Manifest) decodeFields(path string, d *wire.Decoder) error {
	var previous uint64
	for range d.Items() {
		tag, body := d.Uint(), &wire.Decoder{Rest: d.Bytes()}
		if d.Failed || tag <= previous {
			d.Fail()
			break
		}
		previous = tag
		known := m.decodeField(tag, body)
		if !known && required(tag) {
			return fmt.Errorf("%s: %w: it needs field %d, which this build does not know", path, wire.ErrNewerFormat, tag)
		}
		if body.Failed {
			d.Fail()
		}
	}
	return nil
}

func (m *Manifest) decodeField(tag uint64, body *wire.Decoder) (known bool) {
	for _, f := range fields {
		if f.tag == tag {
			f.decode(m, body)
			return true
		}
	}
	return false
}

func encodeExpired(m *Manifest) []byte {
	if len(m.Expired) == 0 {
		return nil
	}
	b := wire.AppendInts(nil, len(m.Expired))
	for _, mark := range m.Expired {
		b = wire.AppendInts(b, mark.Seq, uint64(mark.Time))
	}
	return b
}

func decodeExpired(m *Manifest, d *wire.Decoder) {
	for range d.Items() {
		m.Expired = append(m.Expired, expiry.Mark{Seq: d.Uint(), Time: int64(d.Uint())})
	}
	if !m.Expired.Valid() {
		d.Fail()
	}
}

func encodeAppendLimit(m *Manifest) []byte {
	if m.AppendLimit == 0 {
		return nil
	}
	return wire.AppendInts(nil, m.AppendLimit)
}

func decodeAppendLimit(m *Manifest, d *wire.Decoder) { m.AppendLimit = d.Uint() }

func encodePrefixes(m *Manifest) []byte {
	if m.Prefixes.IsZero() {
		return nil
	}
	return m.Prefixes.Append(nil)
}

func decodePrefixes(m *Manifest, d *wire.Decoder) { m.Prefixes = prefix.Decode(d) }
