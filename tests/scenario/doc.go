// Package scenario holds only tests. Each is a failure that users of some other
// storage engine have met, scaled down and tried on Sluice through its public API.
package scenario
