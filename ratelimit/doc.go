// Package ratelimit keeps I/O inside the budget of a cloud block volume.
//
// A volume sells bytes and operations a second, counts both over a short window,
// and holds every request once either is spent. A [Limiter] has a token bucket for
// each, and lets a request go only when both can pay for it. Requests that must
// wait are served by weighted fair queuing, by [Class] and then by share, measured
// in whichever resource is scarce at that moment.
//
// In the default mode, [Paced], the limiter also watches the requests run by
// [Limiter.Do] for the provider's throttling. It learns any figure that the
// [Budget] leaves out, and backs off from one that the volume does not deliver.
//
// The package knows nothing of files, and can meter any I/O. A Limiter works
// inside a testing/synctest bubble with no set-up.
package ratelimit
