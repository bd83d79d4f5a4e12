// Package raftstore keeps a hashicorp/raft node's log, state and snapshots in Sluice.
//
// [Open] puts all three in one directory and one db.Pool, so that together they
// stay within the volume's budget. [Storage.NewRaft] starts a node on them. A
// program with a raft.FSM of its own can use the parts alone: [NewLogStore],
// [Snapshot] and [Restore].
//
// # Formats
//
// Integers are big-endian. A time is 8 bytes of Unix seconds and 4 of nanoseconds.
//
// The log store keeps a stable value under 's' and its key, and an entry under
// 'l' and its 8-byte index:
//
//	0      8      9             21                  25
//	| term | type | appended at | extensions length | extensions | data |
//
// A state snapshot is a checksummed Zstandard stream. It holds the line
// "sluice state 1\n", then records in key order:
//
//	0            4              8          20
//	| key length | value length | deadline | key | value |
//
// A snapshot file holds a snapshot, then a JSON description that includes the
// snapshot's XXH64, then 12 bytes that locate and protect the description:
//
//	| snapshot | description | description length, 4 | its XXH64, 8 |
package raftstore
