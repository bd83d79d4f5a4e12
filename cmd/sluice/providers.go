//go:build !nocloud

package main

// The providers' libraries are most of the command's size, and of its time to build.
// With the tag nocloud it has only file:// destinations.
import (
	_ "gocloud.dev/blob/azureblob"
	_ "gocloud.dev/blob/gcsblob"
	_ "gocloud.dev/blob/s3blob"
)
