// Package backups keeps a history of incremental backups in object storage.
//
// It reaches storage through gocloud.dev/blob. file:// URLs work as they are. For another
// provider import its driver, so that a program builds only the one that it uses:
//
//	import _ "gocloud.dev/blob/s3blob"    // s3://
//	import _ "gocloud.dev/blob/gcsblob"   // gs://
//	import _ "gocloud.dev/blob/azureblob" // azblob://
//
// # Objects
//
//	backups/NAME          the record of a complete backup
//	pending/NAME          the same record, while the backup is being written
//	pieces/PIECE.ID.N     a copy of a db.Piece, from upload N of the backup whose NAME ends in ID
//	condemned/PIECE.ID.N  empty: a prune may delete that copy at any moment
//	damaged/PIECE.ID.N    empty: that copy failed its checksum
//
// In a record, integers are varints, strings follow their length, and the checksum is little-endian:
//
//	| magic, 8 | version | name | Unix time in ns | source | db.Catalog | xxhash, 8 |
//
// # Pruning beside a backup
//
// There is no lock. Each side announces itself before it looks at the other, so at least one
// of them sees the other. That needs listings that show every finished write.
//
// A backup:
//
//  1. writes its pending record;
//  2. lists the marks, then the copies, and uploads each piece that has no unmarked copy;
//  3. writes its complete record, and removes the pending one.
//
// A prune:
//
//  1. marks as condemned the copies that no record needs;
//  2. reads the pending records again, then the complete ones;
//  3. deletes those copies that are still not needed, and then their marks.
//
// A mark outlives its copy, and no two copies ever have one name. So a delete that
// lands late harms nobody, and either side may be killed at any step.
package backups
