package main

import (
	"bytes"
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/records"
)

// rangeFlags selects a span of keys.
type rangeFlags struct{ prefix, start, end string }

func addRangeFlags(cmd *cobra.Command) *rangeFlags {
	f := new(rangeFlags)
	cmd.Flags().StringVar(&f.prefix, "prefix", "", "only keys that begin with this `key`")
	cmd.Flags().StringVar(&f.start, "start", "", "only this `key` and later ones")
	cmd.Flags().StringVar(&f.end, "end", "", "only keys before this `key`")
	for _, name := range rangeFlagNames {
		completeFlag(cmd, name)
	}
	return f
}

var rangeFlagNames = []string{"prefix", "start", "end"}

// addBoundEncodingFlag is for commands whose only keys are the bounds of a range.
func addBoundEncodingFlag(cmd *cobra.Command) *byteEncoding {
	e := asText
	addTextFlag(cmd, &e, "key-encoding", "name", "how --prefix, --start and --end are spelled: text, hex or base64", encodingNames...)
	return &e
}

// keyRange returns the keys that meet all the flags.
func (f *rangeFlags) keyRange(e byteEncoding) (db.Range, error) {
	var bounds [3][]byte
	for i, arg := range []string{f.prefix, f.start, f.end} {
		var err error
		if bounds[i], err = e.decodeArg(arg); err != nil {
			return db.Range{}, err
		}
	}
	r, start, end := db.Prefix(bounds[0]), bounds[1], bounds[2]
	if len(end) > 0 && bytes.Compare(start, end) > 0 {
		return db.Range{}, usagef("--start %q sorts after --end %q", f.start, f.end)
	}
	if bytes.Compare(start, r.Start) > 0 {
		r.Start = start
	}
	if len(end) > 0 && (len(r.End) == 0 || bytes.Compare(end, r.End) < 0) {
		r.End = end
	}
	return r, nil
}

// walk is Scan with deadlines and a visitor that can fail.
func walk(ctx context.Context, store *db.DB, r db.Range, visit func(records.Record) error) (err error) {
	it, err := store.NewIterator(ctx, db.Range{Start: r.Start, End: r.End, KeysOnly: r.KeysOnly})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, it.Close()) }()
	first, next := it.First, it.Next
	if r.Reverse {
		first, next = it.Last, it.Prev
	}
	for n, ok := 1, first(); ok; n, ok = n+1, next() {
		rec := records.Record{Key: it.Key(), Value: it.Value(), Deadline: it.Deadline()}
		if err := cmp.Or(it.Err(), ctx.Err()); err != nil {
			return err
		}
		if err := visit(rec); err != nil {
			return err
		}
		if n == r.Limit {
			break
		}
	}
	return nil
}
