//go:build !linux

package vfs

// usePageCache refuses: only Linux can tell a hit from a miss without mapping the file.
func (f *osFile) usePageCache() bool { return false }
