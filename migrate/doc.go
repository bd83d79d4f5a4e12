// Package migrate copies a Pebble v2 or Badger v4 store into a new Sluice store,
// and a Sluice store into a new Pebble store. It is not a stable API; the command
// sluice-migrate is its interface, and docs/migrating.md is its guide.
//
// A conversion opens the source read-only, and then:
//
//  1. Copies it in key order to a staging store beside the destination, making
//     it durable chunk by chunk. A later run goes on after the last key there.
//  2. Reopens the staging store and compares every key, value and deadline.
//  3. Renames it to the destination, which therefore never holds half a store.
package migrate
