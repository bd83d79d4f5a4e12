// Package commit puts writes in order, makes them durable, and holds them to the limits of package pressure.
//
//  1. A writer waits for room and for the pacer, then takes the next sequence numbers and adds
//     its batch to the newest memtable.
//  2. It is revealed to readers and watchers at once, unless it or an earlier write must first
//     be durable. Until then it is hidden, and only transactions see it.
//  3. One goroutine copies from the memtables to the log, a group at a time. It leaves
//     a large backlog to a flush, which writes it once instead of twice.
package commit
