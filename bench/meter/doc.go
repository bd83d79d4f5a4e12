// Package meter asks Linux what a process and the device under it have used, so
// that no figure rests on an engine's account of itself. It is not a stable API.
package meter
