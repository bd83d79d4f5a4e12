package tree

import (
	"bytes"
	"context"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/sstable"
)

// RunCursor is a keys.Cursor over the tables of a run.
type RunCursor struct {
	sstable.Cursor
	run Run
	dir keys.Direction
	at  int
}

// Reset readies c to read the tables that overlap the plan's bounds, and keeps its memory.
func (c *RunCursor) Reset(ctx context.Context, run *Run, plan sstable.Plan) {
	c.Cursor.Reset(ctx, plan)
	c.run = Run{Tables: run.Overlapping(plan.Bounds)}
}

// Close releases the buffers and the tables.
func (c *RunCursor) Close() {
	c.Cursor.Close()
	c.run = Run{}
}

// Table returns the table of the current entry.
func (c *RunCursor) Table() *Table { return c.run.Tables[c.at] }

// Prepare starts the read that Seek will need, if any.
func (c *RunCursor) Prepare(key []byte, dir keys.Direction) {
	if c.open(c.start(key, dir)) {
		c.Cursor.Prepare(c.within(key, dir), dir)
	}
}

// Seek implements keys.Cursor.
func (c *RunCursor) Seek(key []byte, dir keys.Direction) *keys.Entry {
	if c.dir = dir; !c.open(c.start(key, dir)) {
		return nil
	}
	return c.orNextTable(c.seekInTable(key))
}

// Step implements keys.Cursor.
func (c *RunCursor) Step() *keys.Entry { return c.orNextTable(c.Cursor.Step()) }

// Pass moves on from an entry that f deletes. Where f is newer than a whole table,
// it seeks past f instead of reading what f covers.
func (c *RunCursor) Pass(f *rangedel.Fragment) *keys.Entry {
	for c.Table().Newest() < f.Seq {
		span := c.Table().Span
		if c.dir == keys.Forward && keys.Before(f.End, span.End) && len(f.End) > 0 {
			return c.orNextTable(c.seekInTable(f.End))
		}
		if c.dir == keys.Backward && bytes.Compare(f.Start, span.Start) > 0 {
			return c.orNextTable(c.seekInTable(f.Start))
		}
		if !c.open(c.next()) {
			return nil
		}
		if !f.Overlaps(c.Table().Span) || c.Table().Newest() >= f.Seq {
			return c.orNextTable(c.seekInTable(nil))
		}
	}
	return c.Step()
}

func (c *RunCursor) start(key []byte, dir keys.Direction) int {
	if dir == keys.Forward {
		return c.run.Search(key)
	}
	return len(c.run.Overlapping(keys.Span{End: key})) - 1
}

func (c *RunCursor) next() int {
	if c.dir == keys.Forward {
		return c.at + 1
	}
	return c.at - 1
}

func (c *RunCursor) open(i int) bool {
	if i < 0 || i >= len(c.run.Tables) {
		return false
	}
	c.at = i
	c.Open(c.Table().Reader)
	return true
}

func (c *RunCursor) seekInTable(key []byte) *keys.Entry {
	return c.Cursor.Seek(c.within(key, c.dir), c.dir)
}

// within moves the key of a forward seek past what has been trimmed off the current table.
func (c *RunCursor) within(key []byte, dir keys.Direction) []byte {
	if dir == keys.Forward && c.trimmedOff(key) {
		return c.Table().Span.Start
	}
	return key
}

func (c *RunCursor) trimmedOff(key []byte) bool {
	table := c.Table()
	return table.TrimmedBytes > 0 && bytes.Compare(key, table.Span.Start) < 0
}

// orNextTable returns e, or if the current table has ended, the first entry of a later one.
func (c *RunCursor) orNextTable(e *keys.Entry) *keys.Entry {
	for e == nil || c.dir == keys.Backward && c.trimmedOff(e.Key) {
		if c.Err() != nil || !c.open(c.next()) {
			return nil
		}
		e = c.seekInTable(nil)
	}
	return e
}
