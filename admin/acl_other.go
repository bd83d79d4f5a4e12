//go:build unix && !linux

package admin

import "os"

// Only Linux's access control lists are copied to the socket.

func accessList(*os.File) (string, error)  { return "", nil }
func setAccessList(*os.Root, string) error { return nil }
