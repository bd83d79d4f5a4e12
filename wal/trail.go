package wal

import (
	"fmt"
	"path/filepath"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

// trail follows a replay, to say where damage lies. A gap shows only at the next
// sound frame, which may be in another file.
type trail struct {
	seq    keys.Seq // the highest write met
	file   string   // with offset, where the write after it should be
	offset int64

	headless string // a file that was used, but whose first frame cannot be read
}

func (t *trail) reach(seq keys.Seq, file string, offset int64) {
	if seq >= t.seq {
		t.seq, t.file, t.offset = seq, file, offset
	}
}

// gap describes the missing writes before the frame at offset in file.
func (t *trail) gap(first, last keys.Seq, file string, offset int64) *wire.Damage {
	d := &wire.Damage{File: t.file, Offset: t.offset}
	switch {
	case t.file == file:
	case offset == firstFrame && t.headless != "":
		d.File, d.Offset = t.headless, firstFrame
	case offset > firstFrame || t.file == "":
		d.File, d.Offset = file, firstFrame
	}
	d.Detail = fmt.Sprintf("log writes %d to %d are damaged or missing; the log goes on at offset %d of %s", first, last, offset, filepath.Base(file))
	return d
}
