// Package simulation tests the store's promises on a hostile disk, in virtual time. It holds only tests.
//
// A world is one disk and a series of lives. In each life a process opens the store,
// checks what survived, and runs concurrent clients until it crashes or closes. Each
// client owns some keys and keeps a ledger of what they may hold; all share a bank,
// which they change in transactions. A client that reads another's keys must see them
// as they were at one moment of the call.
//
// A pressed world has writers that outrun its volumes. It draws the ways of writing, the writers, the sizes of
// the volumes, open iterators and short lives, and checks the bounds on space, runs and waiting.
//
//	go test ./tests/simulation                                      the quick set
//	go test ./tests/simulation -v -timeout 0 -run Soak -soak 10m    or -faults 100000
//	go test ./tests/simulation -run Seeds -seed 7 -count 20         one world again
//	go test ./tests/simulation -v -run Pressure -pressure 100       more pressed worlds, from -seed on
//	go test ./tests/simulation -v -timeout 0 -run Mutants -mutants  the quick set must catch each planted bug
//	go test ./tests/simulation -v -timeout 0 -run Stalls -stalls    with stalls between statements; takes -soak too
//
// A seed fixes the calls and the faults but not the order in which goroutines run,
// so a failure may take a few tries to repeat.
package simulation
