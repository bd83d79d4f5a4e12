//go:build !linux && !darwin

package vfs

func (f *osFile) enableDirect() bool { return false }
