package main

import (
	"bytes"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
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
	prefixEndsLater := len(r.End) == 0 || bytes.Compare(end, r.End) < 0
	if len(end) > 0 && prefixEndsLater {
		r.End = end
	}
	return r, nil
}
