package manifest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sluice/sluice/vfs"
)

const (
	// maxRootEditBytes bounds what every save writes again. A longer edit becomes a part.
	maxRootEditBytes = 15 << 10
	// Each part is over partRatio times the size of the next. So there are few, together they take
	// under twice the first, and a table is written again only once for each doubling of its part.
	partRatio = 2
	// maxParts is more than that ratio allows in files of the largest size.
	maxParts = 32
)

// stored is how a manifest lies on the disk. Its lists are shared between clones, and never changed in place.
type stored struct {
	rootBytes int
	parts     []part     // oldest first. They are durable, though the root may not name the last yet
	replaced  []partName // to be removed once a root that does not name them is durable
}

// part is a file with an edit of the contents of the part before it.
type part struct {
	name   partName
	bytes  int
	result *contents
}

func contentsAfter(parts []part) *contents {
	if len(parts) == 0 {
		return new(contents)
	}
	return parts[len(parts)-1].result
}

func (s *stored) bytes() int64 {
	total := s.rootBytes
	for _, p := range s.parts {
		total += p.bytes
	}
	return int64(total)
}

// partName has a random id, so that no copy of a store uses the same name for other contents.
type partName struct{ id, storeID uint64 }

const partFormat = Name + "-%016x-%016x"

func (n partName) String() string { return fmt.Sprintf(partFormat, n.id, n.storeID) }

// ParsePartName reports whether name is that of a part, whole or being written, and of which store.
func ParsePartName(name string) (storeID uint64, ok bool) {
	if !strings.HasPrefix(name, Name) { // most names, and scanning is slow
		return 0, false
	}
	var n partName
	name = strings.TrimSuffix(name, vfs.TempExt)
	_, err := fmt.Sscanf(name, partFormat, &n.id, &n.storeID)
	return n.storeID, err == nil && name == n.String()
}

// HasPart reports whether m is stored partly in the file of that name.
func (m *Manifest) HasPart(name string) bool {
	return slices.ContainsFunc(m.stored.parts, func(p part) bool { return p.name.String() == name })
}

// update is the files that bring the disk up to a manifest.
type update struct {
	root    []byte
	newPart []byte // the file of the last of after's parts, or nil if no part is added
	after   stored
}

// planUpdate keeps as many parts as it should, and puts the rest of m in one edit.
func (m *Manifest) planUpdate() update {
	now, parts := m.contents(), m.stored.parts
	// A store that has shrunk should not go on reading, and keeping in memory, all that it once had.
	keep := slices.IndexFunc(parts, func(p part) bool { return p.result.roughBytes() > 2*now.roughBytes() })
	if keep < 0 {
		keep = len(parts)
	}
	edit := m.editFrom(contentsAfter(parts[:keep]))
	for len(edit) > maxRootEditBytes && keep > 0 && parts[keep-1].bytes <= partRatio*(len(edit)+vfs.SectorBytes) {
		keep--
		edit = m.editFrom(contentsAfter(parts[:keep]))
	}

	u := update{after: stored{parts: slices.Clone(parts[:keep]), replaced: slices.Clone(m.stored.replaced)}}
	for _, p := range parts[keep:] {
		u.after.replaced = append(u.after.replaced, p.name)
	}
	if len(edit) > maxRootEditBytes {
		name := partName{rand.Uint64(), m.StoreID}
		u.newPart = encodePart(name, edit)
		u.after.parts = append(u.after.parts, part{name, len(u.newPart), now})
		edit = m.editFrom(now)
	}
	u.root = m.encodeRoot(u.after.parts, edit)
	u.after.rootBytes = len(u.root)
	return u
}

// ModelUpdate stands in for Update where there is no disk: it returns the bytes that Update
// would write, and leaves m as Update would. Make each next manifest with Clone, as a store does.
func (m *Manifest) ModelUpdate() (writtenBytes int64) {
	u := m.planUpdate()
	m.stored, m.stored.replaced = u.after, nil
	return int64(len(u.root) + len(u.newPart))
}
