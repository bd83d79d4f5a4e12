// Package vfs is the one seam through which the engine reaches files. It is not
// a stable API.
//
// [OS] is the machine's own file system, with direct I/O; [Buffered] is the same
// through the page cache. [Limit] makes every call wait for a rate limiter.
//
// For tests and measurements, package memfs is a file system that can fail, hang,
// fill up and lose power, and package emulate models a cloud volume.
//
// A [File] moves only whole, aligned sectors. [ReadRange], [ReadFile], [Writer]
// and [WriteFile] hide that from callers who have plain bytes.
package vfs
