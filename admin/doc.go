// Package admin lets the sluice command work on a store while a program has it open.
//
// The program calls Serve, which answers HTTP on the Unix socket admin.sock in the store's
// directory, and never on a network port. The command calls Dial. Both ends meet in the
// interface Store, so a command is the same code on an open store and on a closed one.
//
// Each call is a POST to /v1/NAME. Its body is one gob value, and its answer is a gob stream
// of frames, the last of which holds the result or the error. An answer that lacks
// that frame was cut short.
package admin
