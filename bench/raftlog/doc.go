// Package raftlog compares appends to raftstore's log with appends to raft-boltdb's.
// Both make each call durable before it returns. From the bench directory:
//
//	go test ./raftlog -bench . -dir /mnt/volume -budget pl0
package raftlog
