// Package advise turns what a store did into what its volume should be: which
// budget binds, what is paid for and unused, what more memory would save, the
// cheapest AWS gp3 volume that carries the load, and the cheapest way to serve more reads.
//
// Read takes the loads from a saved file. Advise is a pure function of one load.
package advise
