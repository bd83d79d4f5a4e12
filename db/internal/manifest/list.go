package manifest

import "github.com/sluice/sluice/internal/wire"

// listWriter writes a list as pieces, each a new item or a stretch of an earlier list.
// So an item that is removed costs nothing, and neighbours that move together cost a few bytes.
type listWriter[T any] struct {
	base       []T
	same       func(a, b T) bool
	find       func(T) (indexInBase int, found bool)
	appendItem func([]byte, T) []byte
}

func (w listWriter[T]) append(b []byte, list []T) []byte {
	var pieces []byte
	count := 0
	copied := make([]bool, len(w.base))
	for ; len(list) > 0; count++ {
		first, found := w.find(list[0])
		n := 0
		for found && n < min(len(list), len(w.base)-first) && !copied[first+n] && w.same(list[n], w.base[first+n]) {
			copied[first+n] = true
			n++
		}
		if n == 0 {
			pieces, list = w.appendItem(wire.AppendInts(pieces, 0), list[0]), list[1:]
		} else {
			pieces, list = wire.AppendInts(pieces, n, first), list[n:]
		}
	}
	return append(wire.AppendInts(b, count), pieces...)
}

// listReader reads what a listWriter wrote.
type listReader[T any] struct {
	base     []T
	copied   []bool // no item is copied twice, so a short edit cannot make a huge list
	readItem func() T
}

func newListReader[T any](base []T, readItem func() T) listReader[T] {
	return listReader[T]{base, make([]bool, len(base)), readItem}
}

func (r listReader[T]) read(d *wire.Decoder) (list []T) {
	for range d.Items() {
		n := d.Uint()
		if n == 0 {
			list = append(list, r.readItem())
			continue
		}
		first := d.Uint()
		for i := first; i-first < n; i++ {
			if i >= uint64(len(r.base)) || r.copied[i] {
				d.Fail()
				return nil
			}
			list, r.copied[i] = append(list, r.base[i]), true
		}
	}
	return list
}
