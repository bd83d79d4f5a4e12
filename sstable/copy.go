package sstable

import (
	"context"
	"io"
)

// Copy writes a table's bytes to w, each only once its checksum has matched.
// It keeps one read in flight, and uses no cache.
func Copy(ctx context.Context, file File, meta *Meta, w io.Writer) error {
	t := newPass(ctx, file, meta)
	sections, err := t.summary()
	if err != nil {
		return err
	}
	emit := func(from *sequentialReader, at extent) error {
		if _, err := from.unseal(at); err != nil {
			return err
		}
		_, err := w.Write(from.held(at))
		return err
	}
	for i := range sections {
		index, err := t.index(&sections[i])
		for b := 0; err == nil && b < index.count(); b++ {
			err = emit(&t.data, index.block(&sections[i], position{i, b}).extent)
		}
		if err != nil {
			return err
		}
	}
	for _, s := range sections {
		for _, at := range s.pages() {
			if err := emit(&t.pages, at); err != nil {
				return err
			}
		}
	}
	_, err = w.Write(t.tail)
	return err
}
