// Package compaction decides what to merge and what a merge keeps. It is pure: it
// has no files, locks or clock. It is not a stable API.
//
// The tree is levels of disjoint tables, level 0 the oldest. A flush goes on top, and
// every table sinks, without being rewritten, until it rests on one that it overlaps.
// Fences divide the keys into about eight slices, and no new table crosses one, so a
// slice can be merged without touching the rest. A large merge is installed in steps.
//
// A point read gains nothing from a merge while filters are in memory, so merges are chosen by what they buy:
//
//  1. Bounds. From 24 runs, or garbage of a third of the live data, merges must run, and
//     package pressure slows writers so that neither passes MaxRuns or MaxGarbage.
//     While scans are paying for the runs, 5 take the place of 24.
//  2. Filters. Only the lowest two or three runs may have filters that do not fit in memory.
//  3. Extra reads. Once scans have spent as many operations on some runs as merging them would cost, they are merged.
//  4. Spare bandwidth. While writers leave it idle, runs are merged until each is
//     a twelfth of the one below, and tables that are a quarter garbage are rewritten.
//
// Its cases are in testdata/pick.txt.
package compaction
