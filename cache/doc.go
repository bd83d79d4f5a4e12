// Package cache keeps what saves the most device operations. It is not a stable API.
//
// Records, table blocks and index pages share one Cache, compressed and off the
// Go heap, so memory moves to whichever the workload uses. Entries lie end to end
// in segments, and segments wait in three queues:
//
//   - Passing holds what came for free with a read, and is given up first.
//   - Probation holds new entries. One that is used before its turn comes moves to
//     Main; the rest leave a fingerprint, and go straight to Main if they return soon.
//   - Main gives each entry one more turn for each recent use.
//
// Decoded holds blocks in decompressed form as well. Most of its memory is on loan: the arena
// lends what nothing else wants, and recalls it as soon as something does.
package cache
