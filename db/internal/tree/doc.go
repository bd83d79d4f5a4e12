// Package tree holds what a store consists of right now. It alone changes the manifest, by an Edit.
//
// Readers take a State, which never changes, and a sequence number. A flush or a
// merge saves a new manifest and then publishes a new State; files and memory of
// the old one go when its last reader has.
//
// # Lock order
//
// This is the order for the whole store. A goroutine that holds one lock takes only later ones.
// Only the first two are held across I/O.
//
//  1. ingest.Service.committing: one ingest at a time counts the runs and commits
//  2. Tree.editing: one edit at a time; and Tree.emptying, which is never held with it
//  3. background.Worker.reviewing: so that older limits never replace newer
//  4. commit.Pipeline.mu: the order of writes; and the pacer's lock, which is never held with it
//  5. Tree.stamping, and then Tree.mu: the State, and the running merges
//  6. Tree.snapshotsMu
//  7. the locks of the watchers, the trash, the clock, the caches, the arena and the limiter, under which no other is taken
package tree
