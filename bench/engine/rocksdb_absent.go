//go:build !rocksdb

package engine

var rocksEngines []Engine
