package memfs

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/vfs"
)

// sector is immutable, so that versions of a file and copies of an FS can share
// it. A nil one is all zeros.
type sector []byte

var zeroSector = make(sector, vfs.SectorBytes)

func (s sector) bytes() []byte {
	if s == nil {
		return zeroSector
	}
	return s
}

// content is one version of a file.
type content struct {
	size    int64
	sectors []sector // may stop short of size
}

// dataChange is the unit that a power cut keeps or loses: one sector, or the size.
type dataChange struct {
	resize bool
	at     int64 // the new size, or the sector's index
	data   sector
}

func resizeTo(size int64) dataChange { return dataChange{resize: true, at: size} }

// sectorChanges copies p, which is aligned.
func sectorChanges(p []byte, off int64) []dataChange {
	changes := make([]dataChange, len(p)/vfs.SectorBytes)
	for i := range changes {
		changes[i].at = off/vfs.SectorBytes + int64(i)
		if data := p[i*vfs.SectorBytes:][:vfs.SectorBytes]; !bytes.Equal(data, zeroSector) {
			changes[i].data = bytes.Clone(data)
		}
	}
	return changes
}

func (c content) usedBytes() int64 { return vfs.AlignUp(c.size, vfs.SectorBytes) }

func (c content) clone() content { return content{c.size, slices.Clone(c.sectors)} }

func (c content) sector(index int64) sector {
	if index >= int64(len(c.sectors)) {
		return nil
	}
	return c.sectors[index]
}

func (c content) read(p []byte, off int64) int {
	p = p[:max(0, min(int64(len(p)), c.size-off))]
	for n := 0; n < len(p); {
		at := off + int64(n)
		n += copy(p[n:], c.sector(at / vfs.SectorBytes).bytes()[at%vfs.SectorBytes:])
	}
	return len(p)
}

func (c *content) apply(change dataChange) {
	if change.resize {
		shrinks := change.at < c.size
		c.size = change.at
		if shrinks {
			c.trim()
		}
		return
	}
	if missing := int(change.at) + 1 - len(c.sectors); missing > 0 {
		c.sectors = append(c.sectors, make([]sector, missing)...)
	}
	c.sectors[change.at] = change.data
}

// trim forgets what lies past the end, so that growing again reveals zeros.
func (c *content) trim() {
	c.sectors = c.sectors[:min(int64(len(c.sectors)), c.usedBytes()/vfs.SectorBytes)]
	if last, tail := c.size/vfs.SectorBytes, c.size%vfs.SectorBytes; c.sector(last) != nil {
		cut := make(sector, vfs.SectorBytes)
		copy(cut, c.sectors[last][:tail])
		c.sectors[last] = cut
	}
}
