//go:build !unix

package arena

func mapMemory(n int) []byte { return make([]byte, n) }

func unmapMemory([]byte) {}
