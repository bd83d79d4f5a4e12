package local

import (
	"encoding/binary"

	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

const (
	// PageBytes is the most that one operation of the volume can bring.
	PageBytes = vfs.MaxRequestBytes

	// dirName keeps the lock off the directory that the user gave, which may have other uses.
	dirName  = "sluice-cache"
	fileName = "PAGES"

	magic          = "SluiceC1"
	directoryBytes = vfs.SectorBytes
	entryBytes     = 12
	groupSlots     = 256
	groupBytes     = directoryBytes + groupSlots*PageBytes
)

// pageID names a page of a table.
type pageID struct {
	table uint64
	page  uint32
}

// entry says what a slot holds.
type entry struct {
	pageID
	filled bool
}

type directory [groupSlots]entry

func directoryOffset(group int) int64 { return int64(group) * groupBytes }

func slotOffset(slot int) int64 {
	return directoryOffset(slot/groupSlots) + directoryBytes + int64(slot%groupSlots)*PageBytes
}

// slotsWithin returns how many whole slots a file of this size has.
func slotsWithin(bytes int64) int {
	return int(bytes/groupBytes*groupSlots + max(bytes%groupBytes-directoryBytes, 0)/PageBytes)
}

// fileBytes returns the size of a file of so many slots.
func fileBytes(slots int) int64 {
	if slots == 0 {
		return 0
	}
	return slotOffset(slots-1) + PageBytes
}

// encode fills sector.
func (d *directory) encode(sector []byte, group int) {
	clear(sector)
	b := append(sector[:0], magic...)
	for _, e := range d {
		page := uint32(0)
		if e.filled {
			page = e.page + 1
		}
		b = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(b, e.table), page)
	}
	wire.Seal(sector[:directoryBytes-wire.ChecksumBytes], 0, uint64(group))
}

// decodeDirectory takes a sector that is damaged, or of another version, for an empty group.
func decodeDirectory(sector []byte, group int) (d directory) {
	body, ok := wire.Unseal(sector, uint64(group))
	if !ok || len(sector) != directoryBytes || string(body[:len(magic)]) != magic {
		return d
	}
	for i := range d {
		b := body[len(magic)+i*entryBytes:]
		if page := binary.LittleEndian.Uint32(b[8:]); page != 0 {
			d[i] = entry{pageID{binary.LittleEndian.Uint64(b), page - 1}, true}
		}
	}
	return d
}
