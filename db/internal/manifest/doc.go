// Package manifest is the files that say what a store consists of.
//
// The root, called MANIFEST, is replaced whole at every change. The long lists are stored as a
// chain of edits: each part edits the one before it, the first edits empty lists, and the root
// edits the last. A part is written when the root's edit grows long, and takes in the parts that
// are not much larger. So a save costs about what changed, and a small store has no parts.
//
// No file is ever appended to, and a part is durable before a root names it. So none is ever
// torn, and any flaw is damage. Integers are varints, and byte strings and lists follow their length:
//
//	root: | magic, 8 | version | store id | flushed seq | next file | volumes | log volume | logs |
//	      | ids of the parts | edit, a byte string | fields | zeros to a sector | xxhash, 8 |
//	part: | magic, 8 | version | store id | part id | edit, a byte string | zeros to a sector | xxhash, 8 |
//	edit: | code books | fences | spans taken out of the deleted ranges | deleted ranges put in | levels |
//
// The code books, the fences and each level are a list of pieces. A piece is | 0 | new item |, or
// | count | index | for items of the earlier list. Tables are indexed through all its levels in turn.
// The keys of an edit are one series of an sstable.KeyCoder.
//
//	table: | sstable.Meta | number | volume | clean seq | shadow bytes | pinned bytes |
//	       | trimmed bytes | the file's first key, if they are not 0 |
//
// Version 1 has only a root. After the logs come plain lists of code books, fences, deleted
// ranges and levels of tables, with whole keys, no trimming and no fields.
//
// Each field is a tag and a byte string, in rising order of tag. A reader skips an even tag
// that it does not know, and refuses an odd one.
//
//	1  expiry marks: a list of | seq | Unix nanoseconds |
//	9  the limit of the numbers that appended keys have been given
//	10 the prefix.Rule for new tables
package manifest
