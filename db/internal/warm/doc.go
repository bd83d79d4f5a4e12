// Package warm saves what is hot in a store's cache, and loads it at the next Open.
//
// Hot keys lie scattered through the tables, where each would cost an operation. So the
// file holds the records and blocks themselves, and is read at the volume's bandwidth.
//
// The file is disposable. It names the tables that it was made from by their random ids,
// and tables never change, so it can be judged against any later state of the store or of
// a copy. A block is good if its table is live. A record is good if the tables that may
// have held it are live and still span its key, and no table made since may hold a later version.
//
// It is a series of frames, and whatever follows an unsound one is ignored. Other
// integers are varints, and byte strings and lists follow their length:
//
//	frame:  | length of the body, 4, little-endian | body | xxhash of the body, 8 |
//	first:  | magic, 8 | version | nonce | number of code books | their xxhash | list of table ids |
//	others: | items |
//	record: | 0 | list of tables | seq | key | payload |
//	block:  | 1 | table | offset | the block as stored, without its checksum |
//
// An item names a table by its place in the list. The first frame's checksum is
// salted with the store's id, and the nth after it with the nonce plus n.
package warm
