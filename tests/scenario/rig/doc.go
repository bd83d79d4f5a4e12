// Package rig is for tests only. It runs a store on a simulated disk and virtual
// time, beside a map of what the store should hold, and starts child processes.
package rig
