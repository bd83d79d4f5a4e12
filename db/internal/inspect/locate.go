package inspect

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

// expected is what the manifest says of a file.
type expected struct {
	volumeID  uint64
	bytes     int64
	span      keys.Span
	invariant string // the one that its absence breaks
}

// locate finds the files that the manifest names, on whichever volume they are.
func (s *store) locate() {
	byName := map[volume.Name][]file{}
	for _, f := range s.files {
		byName[f.Name] = append(byName[f.Name], f)
	}
	m := s.manifest
	for _, t := range m.Tables() {
		name := volume.Name{StoreID: m.StoreID, Num: t.Num, Ext: volume.TableExt}
		f, found := s.choose(name, byName[name], expected{t.Volume, t.Bytes, t.Span, "liveTablesExist"})
		if !found {
			continue
		}
		s.tables = append(s.tables, table{f, t.FileMeta(), t.Span.Start})
		if t.Newest() > m.FlushedSeq {
			const detail = "tablesPrecedeLog: the table holds writes that the manifest leaves to the log"
			s.report(wire.Damage{File: f.path(), Detail: detail}, t.Span, false)
		}
	}
	for _, log := range m.Logs {
		name := volume.Name{StoreID: m.StoreID, Num: log.Num, Ext: volume.LogExt}
		if f, found := s.choose(name, byName[name], expected{m.LogVolume, log.Bytes, allKeys, "liveLogsExist"}); found {
			s.logs = append(s.logs, f)
		}
	}
}

// choose picks among the files of one name, and reports how the choice differs from what is expected.
func (s *store) choose(name volume.Name, candidates []file, want expected) (f file, found bool) {
	missing := wire.Damage{File: filepath.Join(s.dirOf(want.volumeID), name.String()), Detail: want.invariant + ": the file is missing"}
	if len(candidates) == 0 {
		s.report(missing, want.span, true)
		return file{}, false
	}
	f = candidates[0]
	if i := slices.IndexFunc(candidates, func(f file) bool { return f.volume.ID == want.volumeID }); i >= 0 {
		f = candidates[i]
	} else if s.matched { // It is on the wrong volume, where Open would not find it but a repair does.
		s.report(missing, want.span, false)
	}
	if f.bytes != want.bytes {
		detail := fmt.Sprintf("the file has %d bytes, not %d", f.bytes, want.bytes)
		lost := name.Ext == volume.LogExt // what a table has lost shows when it is read
		s.report(wire.Damage{File: f.path(), Offset: min(f.bytes, want.bytes), Detail: detail}, want.span, lost)
	}
	return f, true
}

// dirOf returns where a volume is, or last was.
func (s *store) dirOf(id uint64) string {
	if v := s.Volumes.ByID(id); v != nil {
		return v.Dir
	}
	if i := slices.IndexFunc(s.manifest.Volumes, func(v manifest.Volume) bool { return v.ID == id }); i >= 0 {
		return s.manifest.Volumes[i].Dir
	}
	return ""
}
