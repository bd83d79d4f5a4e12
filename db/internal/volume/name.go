package volume

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/vfs"
)

// The extensions of numbered files.
const (
	TableExt = ".sst"
	LogExt   = ".wal"
)

// UnfinishedName is an empty file that marks a store being built. Without a manifest
// beside it, the tables there are the remains of a build that a crash cut short.
const UnfinishedName = "UNFINISHED"

// MarkerName is the file by which every volume but the home one is known.
const MarkerName = "VOLUME"

// warmFormat names, by the store's id, the file of what was hot in the cache.
const warmFormat = "WARM-%016x"

var warmName = regexp.MustCompile(`^WARM-[0-9a-f]{16}$`)

// WarmPath returns the path of the file of what was hot in the cache. Nothing depends on it.
func (v *Volume) WarmPath() string { return filepath.Join(v.Dir, fmt.Sprintf(warmFormat, v.StoreID)) }

// KeptExt is added to the name of a file that Open sets aside. Nothing removes such a file.
const KeptExt = ".kept"

// Kind is what a file is for.
type Kind int

// The kinds of file.
const (
	Data     Kind = iota // a table or a log file
	Upkeep               // holds no writes
	Manifest             // names the others
)

// KindOf reports whether a store keeps a file of this name, and for what.
func KindOf(name string) (_ Kind, ours bool) {
	if _, numbered := ParseName(strings.TrimSuffix(name, KeptExt)); numbered {
		return Data, true
	}
	if _, isPart := manifest.ParsePartName(name); isPart {
		return Data, true
	}
	if name == manifest.Name {
		return Manifest, true
	}
	if _, _, isProgress := parseProgress(name); isProgress || warmName.MatchString(name) {
		return Upkeep, true
	}
	switch strings.TrimSuffix(name, vfs.TempExt) {
	case manifest.Name, MarkerName, BallastName, UnfinishedName, vfs.LockName:
		return Upkeep, true
	}
	return 0, false
}

// Name is a numbered file's. It holds the store's id, since a crash may leave a file
// with no contents to know it by, and a store must remove no file but its own.
type Name struct {
	StoreID, Num uint64
	Ext          string
}

func (n Name) String() string { return fmt.Sprintf("%06d-%016x%s", n.Num, n.StoreID, n.Ext) }

var numbered = regexp.MustCompile(`^([0-9]{6,18})(?:-([0-9a-f]{16}))?(\.sst|\.wal)$`)

// ParseName reports whether a Name could have made s.
func ParseName(s string) (n Name, ok bool) {
	if parts := numbered.FindStringSubmatch(s); parts != nil {
		n.Num, _ = strconv.ParseUint(parts[1], 10, 64)
		n.StoreID, _ = strconv.ParseUint(parts[2], 16, 64)
		n.Ext = parts[3]
	}
	if n.Ext == "" || n.String() != s {
		return Name{}, false
	}
	return n, true
}

// OfAnyStore reports whether s names a numbered file of Sluice or of one of LevelDB's family.
func OfAnyStore(s string) bool { return numbered.MatchString(s) }
