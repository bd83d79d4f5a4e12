// Package sstable writes and reads immutable sorted tables. It is not a stable API.
//
//	| data blocks ... | prefix filter page, index page, filter page ... | summary | footer |
//
// Fixed-width integers are little-endian, the rest are varints. Every block, page
// and summary ends in 8 bytes: its xxhash, XOR the table's id, XOR its offset.
//
// A data block is entries, perhaps compressed, then a byte naming the compression.
// All versions of a key lie in one block.
//
//	| bytes shared with the last key | rest's length | rest | seq | payload length | payload |
//
// A run of blocks is a section, with one index page and one filter page, so that a
// store too large for memory can page them. It has a second filter, of prefixes, if the
// table's Meta has a rule for them. A block's separator is at or after
// its last key, and before the next block's first. An index page leaves out the prefix
// that all its separators share, so its size does not depend on the length of that.
//
//	index:  | blocks, 4 | for each: end offset, 4; entries, 2; suffix end, 4 | suffixes |
//	filter: lines of 64 bytes; a key sets one bit in each 8 bytes of one line
//
// The summary holds the table's Meta, the store's code books, and a row for each section.
// Its keys are one series of a KeyCoder. Zeros pad it so that the file ends on a sector.
//
//	| last separator | data size | index size | filter size | prefix length | entries before | prefix filter size |
//
// In version 1 the summary's keys are whole, Meta lacks its count of Adds and its rule, a row
// lacks its last three fields, and no prefix is left out. The footer's checksum has no salt:
//
//	0       8         16   24             32               40         48
//	| magic | version | id | index offset | summary offset | checksum |
package sstable
