// Package build writes sorted entries to new tables, for flushes, merges and ingests alike.
// It cuts them at fences and by size, places them on volumes, and makes them durable.
// They become part of the store only when a tree.Edit adds them.
package build
