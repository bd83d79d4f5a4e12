// Package records reads and writes the files of "sluice import" and "sluice
// export". Every format carries any key, value and deadline exactly, and is
// processed as a stream, in memory proportional to the largest record.
//
// # CSV and TSV
//
//	key,value,sluice_expires,sluice_escaped
//	plain,text,2031-05-06T07:08:09Z,
//	sum,'=1+1,,value
//	base64:/wA=,'a%0Db,,both
//
// The last column says which of a row's cells are escaped. No other cell is
// ever interpreted, so a file from elsewhere is taken as it stands.
//
// # JSON Lines
//
//	{"key":"plain","value":"text","sluice_expires":"2031-05-06T07:08:09Z"}
//	{"key_base64":"/wA=","value":""}
//
// # Binary
//
// Fixed-width integers are little-endian. A block of length 0 ends the file.
//
//	file:   | "\x89SLUICE\n" | version, 4 bytes | block ... |
//	block:  | length, 4 bytes | whole records, length bytes | checksum, 8 bytes |
//	record: | uvarint key length | key | uvarint value length | value | deadline |
//
// A deadline is the byte 0 for none, or the byte 1, Unix seconds in 8 bytes and
// nanoseconds in 4. A checksum is the XXH64 of the file up to it, less earlier
// checksums, so blocks cannot be dropped or swapped unnoticed either.
package records
