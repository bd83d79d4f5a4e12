// Package wal is the write-ahead log. It is not a stable API.
//
// The log is a few files, filled with zeros once and then reused, so that a commit
// is one device write and the file system journals nothing. Each group of commits
// is one frame, padded to whole sectors so that no later write touches it.
// Integers are little-endian:
//
//	0       4         8        16          24         32              40                48
//	| magic | version | length | first seq | last seq | body's xxhash | header's xxhash | batches |
//
// The header's checksum is XORed with a salt made of the store's id, the file's
// number and the offset, so neither a user's value nor another file can pass for a frame.
// A file's first sector holds an empty frame, its label, so that a file that was wiped or
// swapped does not pass for one that is unused.
//
// Three rules let recovery tell a torn write from damage:
//
//  1. One frame is written at a time, so only the last can be torn.
//  2. A frame is written only when every earlier write is durable, so a gap is damage.
//  3. A file is reused only when tables hold all of it, so stale frames are too old to replay.
package wal
