// Package calls times every call of Sluice beside Pebble's best equivalent. It is not a stable API.
//
// A cell is one call on one store, named STORE/CALL. matrix.go lists them. A Job
// takes one engine through one store's cells, and should have a process to itself.
// Both engines do the same work for their user, behind the interfaces in product.go,
// and what they return is checked, so no cell can be won by doing nothing.
package calls
