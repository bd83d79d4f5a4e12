// Package backup copies a store: as a checkpoint, a backup directory or a stream.
//
// A backup is a catalog, and a piece for each table and log file that the catalog's
// manifest names. Fixed-width integers are little-endian, the rest are varints:
//
//	catalog: | magic, 8 | version | store id | log id | manifest's length | manifest | xxhash, 8 |
//	piece:   | the file's bytes | their xxhash XOR the piece's id, 8 |
//
// A table's piece has the table's random id. Log files change, so theirs have the
// catalog's log id, which is new each time.
//
// In a directory the catalog is the file BACKUP, and a piece is named for its file and
// id, with a hyphen between them. A piece gets that name only when it is whole and
// durable, and the catalog is replaced only when all its pieces are. A catalog without a
// manifest claims the directory for a store before its first backup.
//
// A stream is the same, back to back:
//
//	| magic, 8 | catalog's length, 8 | catalog | pieces, in the manifest's order |
package backup
