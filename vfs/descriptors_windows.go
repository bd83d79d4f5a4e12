package vfs

// DescriptorLimit returns how many files the process may have open.
func DescriptorLimit() int { return 1 << 24 }
