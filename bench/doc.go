// Bench compares Sluice with RocksDB, Pebble and Badger on one volume, through
// one driver. It runs on Linux. See README.md.
//
// "bench run" starts this program again for each engine, so that memory and
// processor time are that engine's alone. It sends the child a job on standard
// input and reads one result for each phase from its standard output, as JSON.
package main
