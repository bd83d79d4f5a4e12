package manifest

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

// Load reads the manifest in dir, even while it is being updated. It fails
// with fs.ErrNotExist only if there is no file called Name.
func Load(ctx context.Context, fsys vfs.FS, dir string) (*Manifest, error) {
	var previous []byte
	for {
		path := filepath.Join(dir, Name)
		root, err := vfs.ReadSealed(ctx, fsys, path)
		if err != nil {
			return nil, err
		}
		var lastPart string
		m, err := decodeRoot(path, root, func(name partName) (string, []byte, error) {
			lastPart = filepath.Join(dir, name.String())
			data, err := vfs.ReadSealed(ctx, fsys, lastPart)
			return lastPart, data, err
		})
		if !errors.Is(err, fs.ErrNotExist) {
			return m, err
		}
		if bytes.Equal(root, previous) {
			return nil, &wire.Damage{File: lastPart, Detail: "this part of the manifest is missing, or an older " + Name + " was put back"}
		}
		previous = root // an update may just have replaced the part
	}
}

// Create writes m as the one file of a new store's manifest, atomically and durably.
func (m *Manifest) Create(ctx context.Context, fsys vfs.FS, dir string) error {
	return vfs.WriteFile(ctx, fsys, filepath.Join(dir, Name), m.Encode())
}

// Update replaces the manifest in dir, atomically and durably, and writes about as much as has changed.
// Unless m is new, it must descend from the manifest that was last loaded or updated there.
// After a failure dir holds either manifest, and Update may be called again.
func (m *Manifest) Update(ctx context.Context, fsys vfs.FS, dir string) error {
	// The next Open removes any part that is left over.
	remove := func(name string) { _ = fsys.Remove(ctx, filepath.Join(dir, name)) }

	u := m.planUpdate()
	if u.newPart != nil {
		name := u.after.parts[len(u.after.parts)-1].name.String()
		if err := vfs.WriteFile(ctx, fsys, filepath.Join(dir, name), u.newPart); err != nil {
			remove(name + vfs.TempExt)
			remove(name)
			return err
		}
	}
	m.stored = u.after // even if the root fails, so that another try does not write the part again
	if err := vfs.WriteFile(ctx, fsys, filepath.Join(dir, Name), u.root); err != nil {
		return err
	}
	for _, name := range m.stored.replaced {
		remove(name.String())
	}
	m.stored.replaced = nil
	return nil
}
