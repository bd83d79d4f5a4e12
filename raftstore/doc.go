// Package raftstore keeps a hashicorp/raft node's log, state and snapshots in Sluice.
//
// [Open] puts all three in one directory and one db.Pool, so that together they
// stay within the volume's budget. [Storage.NewRaft] starts a node on them, and
// [Storage.Recover] is the way back from a lost quorum. A program with a raft.FSM
// of its own can use the parts alone: [NewLogStore], [Snapshot] and [Restore].
//
// # Formats
//
// Integers are big-endian. A time is 8 bytes of Unix seconds and 4 of nanoseconds.
//
// Every format has a version, and a newer one is refused with db.ErrNewerFormat.
//
// The log store keeps an entry under 'l' and its 8-byte index:
//
//	0         1      9      10            22                  26
//	| version | term | type | appended at | extensions length | extensions | data |
//
// It keeps a stable value under 's' and its key, after the same version byte. A
// stable number is 8 bytes after the version, and so is the state's [AppliedKey].
// Beside raft's stable values there is "raftstore.lastCommand": the 8-byte index of
// the last command in a snapshot, then that snapshot's ID. It only saves a restore.
//
// A stamp names the format of a stream. Its own layout and place never change:
//
//	0       12        16                   24
//	| magic | version | XXH64 of those two |
//
// A state snapshot is a stamp with the magic "sluice state", then a checksummed
// Zstandard stream. That holds records in key order, and ends with 20 bytes of 0xff:
//
//	0            4              8          20
//	| key length | value length | deadline | key | value |
//
// A snapshot file holds a snapshot, then a JSON description that includes the
// snapshot's XXH64, then a footer whose stamp has the magic "sluice snaps":
//
//	| snapshot | description | description length, 4 | its XXH64, 8 | stamp, 24 |
package raftstore
