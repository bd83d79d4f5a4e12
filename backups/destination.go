package backups

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
)

// Destination is a place that holds backups, of any number of stores. Any of its methods may
// run beside any other, in this process or another. Their errors hold no credential.
type Destination struct {
	bucket *blob.Bucket
	name   string // for messages

	// For a file:// destination: its directory, and the nearest one, itself or above, that existed at Open.
	dir, existingDir string
}

// New returns the destination at the top of bucket, which Close closes.
// For a directory use Open, which makes its files durable.
func New(bucket *blob.Bucket) *Destination {
	return &Destination{bucket: bucket, name: "the bucket"}
}

// s3Validation is turned off. Every object has a checksum of ours, and with it on, the
// AWS library writes a line to standard error for each download that has none of its own.
const s3Validation = "response_checksum_validation"

// Open returns the destination at a URL, such as s3://bucket/orders?region=eu-west-1 or
// file:///mnt/backups/orders. The query is the driver's, and credentials come from its usual sources.
func Open(ctx context.Context, location string) (_ *Destination, err error) {
	defer redactError(&err)
	u, err := url.Parse(location)
	switch {
	case err != nil: // its message would quote a part of the URL
		return nil, errors.New("the URL is malformed; want one such as s3://bucket/path, with no credentials in it")
	case u.Scheme == fileblob.Scheme:
		return openDirectory(u)
	case u.User != nil || u.Port() != "":
		return nil, errors.New("the URL may hold only a bucket and a path: give credentials in the provider's usual way, and a server as ?endpoint=")
	case !blob.DefaultURLMux().ValidBucketScheme(u.Scheme):
		return nil, fmt.Errorf("this program has no driver for %q URLs, only for %s", u.Scheme, strings.Join(blob.DefaultURLMux().BucketSchemes(), ", "))
	}

	name := u.Scheme + "://" + u.Host + u.Path
	prefix := strings.Trim(u.Path, "/")
	u.Path, u.RawPath = "", "" // the drivers would ignore it
	if u.Scheme == "s3" && !u.Query().Has(s3Validation) {
		u.RawQuery = s3Validation + "=when_required&" + u.RawQuery
	}
	bucket, err := blob.DefaultURLMux().OpenBucketURL(ctx, u)
	if err != nil {
		return nil, err
	}
	if prefix != "" {
		bucket = blob.PrefixedBucket(bucket, prefix+"/")
	}
	return &Destination{bucket: bucket, name: name}, nil
}

// openDirectory makes no directory: the first backup does.
func openDirectory(u *url.URL) (*Destination, error) {
	isLocal := u.User == nil && slices.Contains([]string{"", "localhost", "."}, u.Host)
	endsWithPath := u.Path != "" && u.RawQuery == "" && u.Fragment == ""
	if !isLocal || !endsWithPath {
		return nil, errors.New("want file:///absolute/path or file://./relative/path, and nothing after the path")
	}
	path := u.Path
	if u.Host == "." || runtime.GOOS == "windows" {
		path = strings.TrimPrefix(path, "/")
	}
	dir, err := filepath.Abs(filepath.FromSlash(path))
	if err != nil {
		return nil, err
	}
	existing := dir
	for isMissing(existing) && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
	}
	bucket, err := fileblob.OpenBucket(existing, &fileblob.Options{NoTempDir: true, Metadata: fileblob.MetadataDontWrite, DirFileMode: 0o700})
	if err != nil {
		return nil, err
	}
	if below := strings.TrimLeft(filepath.ToSlash(strings.TrimPrefix(dir, existing)), "/"); below != "" {
		bucket = blob.PrefixedBucket(bucket, below+"/")
	}
	return &Destination{bucket: bucket, name: "file://" + filepath.ToSlash(dir), dir: dir, existingDir: existing}, nil
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Close releases the bucket.
func (d *Destination) Close() (err error) {
	defer redactError(&err)
	return d.bucket.Close()
}
