// Package dataset makes benchmark values of a known compressibility, and checks
// that a value read back is one that was made for its key. It is not a stable API.
//
// A value is a slice of a 16 MiB pool behind a short stamp:
//
//	0       3
//	| stamp | pool[offset : offset+size-3] |
//
// The stamp spells the value's version in three letters. Offset and size follow
// from a hash of the key and the version, so checking a value needs no record of
// what was written. The check finds a damaged or truncated value, and another
// key's; it cannot tell an older version of the same key from the newest.
package dataset
