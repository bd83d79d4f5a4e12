package db_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sluice/sluice/db"
)

// storeToSave opens root/store, with one key in it. done removes root.
func storeToSave(ctx context.Context) (d *db.DB, root string, done func()) {
	root, err := os.MkdirTemp("", "sluice")
	if err == nil {
		d, err = db.Open(ctx, filepath.Join(root, "store"), db.Options{Create: true})
	}
	if err == nil {
		err = d.Put(ctx, []byte("river"), []byte("Waal"))
	}
	if err != nil {
		log.Fatal(err)
	}
	return d, root, func() { _ = errors.Join(d.Close(), os.RemoveAll(root)) }
}

func ExampleDB_Backup() {
	ctx := context.Background()
	d, root, done := storeToSave(ctx)
	defer done()

	for range 2 {
		info, err := d.Backup(ctx, filepath.Join(root, "backup"))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("copied", info.CopiedFiles, "of", info.Files)
	}
	// Output:
	// copied 1 of 1
	// copied 0 of 1
}

func ExampleRestore() {
	ctx := context.Background()
	d, root, done := storeToSave(ctx)
	defer done()
	backup, dir := filepath.Join(root, "backup"), filepath.Join(root, "restored")
	if _, err := d.Backup(ctx, backup); err != nil {
		log.Fatal(err)
	}

	if err := db.Restore(ctx, backup, dir, db.Options{}); err != nil {
		log.Fatal(err)
	}
	restored, err := db.Open(ctx, dir, db.Options{})
	if err != nil {
		log.Fatal(err)
	}
	value, err := restored.Get(ctx, []byte("river"))
	fmt.Println(string(value), err, restored.Close())
	// Output: Waal <nil> <nil>
}

func ExampleDB_BackupTo() {
	ctx := context.Background()
	d, _, done := storeToSave(ctx)
	defer done()

	var upload bytes.Buffer // or a pipe to object storage
	info, err := d.BackupTo(ctx, &upload)
	fmt.Println(info.Files, err)
	// Output: 1 <nil>
}

func ExampleRestoreFrom() {
	ctx := context.Background()
	d, root, done := storeToSave(ctx)
	defer done()
	var stream bytes.Buffer
	if _, err := d.BackupTo(ctx, &stream); err != nil {
		log.Fatal(err)
	}

	dir, half := filepath.Join(root, "restored"), bytes.NewReader(stream.Bytes()[:stream.Len()/2])
	fmt.Println(db.RestoreFrom(ctx, half, dir, db.Options{}))
	fmt.Println(db.RestoreFrom(ctx, &stream, dir, db.Options{}))
	// Output:
	// backup is damaged: stream: cut short
	// <nil>
}

func ExampleCheck() {
	ctx := context.Background()
	d, root, done := storeToSave(ctx)
	defer done()

	// A store that is being written is checked through a checkpoint.
	dir := filepath.Join(root, "checkpoint")
	if err := d.Checkpoint(ctx, dir); err != nil {
		log.Fatal(err)
	}
	report, err := db.Check(ctx, dir, db.Options{})
	fmt.Println(report.Entries, report.Problems, err)
	// Output: 1 [] <nil>
}

func ExampleRepair() {
	ctx := context.Background()
	d, root, done := storeToSave(ctx)
	defer done()
	dir := filepath.Join(root, "store")
	if err := errors.Join(d.Close(), os.Remove(filepath.Join(dir, "MANIFEST"))); err != nil {
		log.Fatal(err)
	}

	report, err := db.Repair(ctx, dir, filepath.Join(root, "repaired"), db.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("keys saved:", report.Keys)
	for _, p := range report.Problems {
		fmt.Println(p.Detail)
	}
	// Output:
	// keys saved: 1
	// manifest is missing; without it, deleted keys may come back, and a missing file goes unnoticed
}
