// Package local keeps copies of tables' pages on a fast disk that may fail at any
// moment. It is not a stable API.
//
// A page is 256 KiB of a table, and is known by the table's random id and its place
// there. What a read returns is unchecked. Every part of a table has a checksum salted
// with that id and its offset, so the reader finds out about any byte that is damaged,
// stale or another table's, and calls Drop. So nothing here needs to be synced, or
// written in any order.
//
// The cache is one file, a series of groups that grows as it fills. Integers are
// little-endian, and the checksum is XORed with the group's number:
//
//	group:     | directory, 4 KiB | 256 slots of 256 KiB |
//	directory: | magic and version, 8 | for each slot: table id, 8; page + 1 or 0, 4 | zeros | xxhash, 8 |
//
// Pages come in two ways. A table that is being written passes through a Filler. After
// a miss, the whole page is read from the volume in the background. While there is room
// both take every page. Once there is none, a small sample of the misses each replace a
// page that has not been read lately.
package local
