// Package vfs is the one seam through which the engine reaches files. It is not
// a stable API.
//
// Two file systems store bytes:
//
//   - [OS] is the machine's own, with direct I/O; [Buffered] is the same through
//     the page cache.
//   - [Mem] lives in memory, and can fail, hang, fill up and lose power.
//
// Layers go over either:
//
//   - [Limit] makes every call wait for a rate limiter.
//   - [Emulate] delays and throttles every call as a cloud volume would.
//   - [Unsynced] leaves out the syncs, for throwaway data beneath Emulate.
//
// A [File] moves only whole, aligned sectors. [ReadRange], [ReadFile], [Writer]
// and [WriteFile] hide that from callers who have plain bytes.
package vfs
