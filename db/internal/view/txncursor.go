package view

import (
	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/keys"
)

// txnCursor is a keys.Cursor over the writes that a transaction had made when it was created.
type txnCursor struct {
	writes *btree.BTreeG[ownWrite]
	at     btree.IterG[ownWrite]
	dir    keys.Direction
	entry  keys.Entry
}

func (c *txnCursor) Seek(key []byte, dir keys.Direction) *keys.Entry {
	c.at, c.dir = c.writes.Iter(), dir
	switch {
	case dir == keys.Forward:
		return c.land(c.at.Seek(at(key)))
	case len(key) > 0 && c.at.Seek(at(key)):
		return c.land(c.at.Prev())
	default:
		return c.land(c.at.Last())
	}
}

func (c *txnCursor) Step() *keys.Entry {
	if c.dir == keys.Forward {
		return c.land(c.at.Next())
	}
	return c.land(c.at.Prev())
}

func (c *txnCursor) Err() error { return nil }

func (c *txnCursor) land(ok bool) *keys.Entry {
	if !ok {
		return nil
	}
	c.entry = c.at.Item().Entry
	return &c.entry
}
