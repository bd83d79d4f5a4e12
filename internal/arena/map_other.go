//go:build !unix

package arena

func mapMemory(n int) []byte { return make([]byte, n) }

func mapAligned(n int) []byte { return mapMemory(n) }

func unmapMemory([]byte) {}
