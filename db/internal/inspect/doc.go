// Package inspect reads a store that may be damaged: to list the damage, or to save the rest.
//
// It trusts nothing that it has not verified, goes on past whatever it cannot read,
// and changes no file of the store.
package inspect
