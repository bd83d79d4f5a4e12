// Package model is tests that drive the real picker and pressure policy through stores too large to
// build. Tables are descriptions with no data, and time is computed from the volume's budget.
//
//	go test ./db/internal/model -run Sizes -v -sizes 1TB,10TB
//
// It takes keys to be spread evenly, estimates of garbage to be exact, and the processor to be no limit.
package model
