package compaction

import (
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

// Sink returns the levels with each table as low as it can go, which is how
// tables move without being rewritten. Tables within a running merge's span and
// levels stay where they are, and none sinks into it. The levels under from are taken to have sunk
// already. Tables are inserted into their lists in place.
func Sink[T any](levels [][]T, from int, spanOf func(T) keys.Span, running []*Plan) [][]T {
	sunk := make([][]T, len(levels))
	copy(sunk, levels[:from])
	for level := from; level < len(levels); level++ {
		for _, table := range levels[level] {
			span, floor := spanOf(table), 0
			for _, p := range running {
				if level >= p.Low && span.Overlaps(p.Span) {
					floor = max(floor, min(level, p.High+1))
				}
			}
			rest := level
			for rest > floor {
				if from, to := keys.Overlapping(sunk[rest-1], spanOf, span); from < to {
					break
				}
				rest--
			}
			sunk[rest] = Insert(sunk[rest], spanOf, table)
		}
	}
	for len(sunk) > 0 && len(sunk[len(sunk)-1]) == 0 {
		sunk = sunk[:len(sunk)-1]
	}
	return sunk
}

// Insert adds tables, which are in order and overlap none in it, to a level.
func Insert[T any](level []T, spanOf func(T) keys.Span, tables ...T) []T {
	for _, table := range tables {
		at, _ := keys.Overlapping(level, spanOf, spanOf(table))
		level = slices.Insert(level, at, table)
	}
	return level
}
