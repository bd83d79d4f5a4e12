package dataset

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// sampleBytes is the length of each piece taken from files that exceed the pool:
// long enough that few values span two pieces.
const sampleBytes = 64 << 10

// FromFiles returns a set whose values are cut from the given files, and from
// the regular files under the given directories. Of more than 16 MiB it takes
// evenly spaced samples; with much less, values repeat each other and compress
// better than the files would. The same files give the same values.
func FromFiles(paths []string, sizes Sizes) (*Set, error) {
	if err := sizes.Validate(); err != nil {
		return nil, err
	}
	files, total, err := listFiles(paths)
	if err != nil {
		return nil, fmt.Errorf("data files: %w", err)
	}
	if need := 2 * int64(sizes.Max); total < need {
		return nil, fmt.Errorf("data files %s hold %d bytes: values of %d bytes need at least %d",
			strings.Join(paths, ", "), total, sizes.Max, need)
	}

	// Seen as one stream, the files give the first sampleBytes of every stride.
	stride := max(sampleBytes, total/(poolBytes/sampleBytes))
	pool := make([]byte, min(total, poolBytes))
	for at := int64(0); at < int64(len(pool)); {
		position := at/sampleBytes*stride + at%sampleBytes
		for files[0].end <= position {
			files = files[1:]
		}
		f := files[0]
		n := min(sampleBytes-at%sampleBytes, f.end-position)
		if err := readAt(f.path, pool[at:at+n], position-f.start); err != nil {
			return nil, fmt.Errorf("data file %s: %w", f.path, err)
		}
		at += n
	}
	return &Set{pool: pool, sizes: sizes}, nil
}

// A file occupies [start, end) of the stream of all files.
type file struct {
	path       string
	start, end int64
}

func listFiles(roots []string) (files []file, total int64, err error) {
	for _, root := range roots {
		if root, err = filepath.EvalSymlinks(root); err != nil {
			return nil, 0, err
		}
		err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			files = append(files, file{path, total, total + info.Size()})
			total += info.Size()
			return nil
		})
		if err != nil {
			return nil, 0, err
		}
	}
	return files, total, nil
}

func readAt(path string, dst []byte, offset int64) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	_, err = io.ReadFull(io.NewSectionReader(f, offset, int64(len(dst))), dst)
	return err
}
