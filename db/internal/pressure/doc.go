// Package pressure decides how fast writers may go, what fits on the volumes, and which
// background work is urgent. It is pure: it has no files, locks or clock.
//
//  1. A few times a second, and after each change to the tree, Decide turns a Store into Limits.
//  2. Every write, whatever its size or durability, then asks Limits whether it Fits and at what Rate
//     it may go. Those take the Memtables as well, since they change with each write.
//
// Its cases are in testdata/cases.txt.
package pressure
