package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ycsb"
	"github.com/sluice/sluice/ycsb/dataset"
)

// loadRecordKey sorts before every record's hexadecimal key, so that no scan meets it.
const loadRecordKey = "!ycsb"

// loadRecord is what "ycsb load" leaves in a store for "ycsb run".
type loadRecord struct {
	Records     int64          `json:"records"`
	DataSet     string         `json:"data_set"`
	DataFiles   []string       `json:"data_files,omitempty"`
	MinBytes    int            `json:"min_value_bytes"`
	MaxBytes    int            `json:"max_value_bytes"`
	OrderedKeys bool           `json:"ordered_keys"`
	Compression db.Compression `json:"compression"`
}

// newLoadRecord describes w's data, with no records yet.
func newLoadRecord(w ycsb.Workload, c db.Compression) (loadRecord, error) {
	r := loadRecord{DataSet: w.Data.Name, MinBytes: w.Data.Sizes.Min, MaxBytes: w.Data.Sizes.Max, OrderedKeys: w.OrderedKeys, Compression: c}
	for _, path := range w.Data.Files {
		absolute, err := filepath.Abs(path) // A run may start in another directory.
		if err != nil {
			return r, err
		}
		r.DataFiles = append(r.DataFiles, absolute)
	}
	return r, nil
}

func (r loadRecord) save(ctx context.Context, store *db.DB) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return store.Put(ctx, []byte(loadRecordKey), text)
}

func readLoadRecord(cmd *cobra.Command, dir string, budget ratelimit.Budget) (r loadRecord, err error) {
	err = useStore(cmd, dir, db.Options{ReadOnly: true, Budget: budget, NoPageCache: true}, func(store *db.DB) error {
		text, err := store.Get(cmd.Context(), []byte(loadRecordKey))
		if err != nil {
			return err
		}
		return json.Unmarshal(text, &r)
	})
	if errors.Is(err, db.ErrNoStore) || errors.Is(err, db.ErrNotFound) {
		return r, fmt.Errorf(`%s holds no store that "sluice ycsb load" filled: run that first`, dir)
	}
	return r, err
}

// adopt makes w use the loaded data, unless w asks for other data: by one of the
// "key=value" pairs, or by differing from the defaults.
func (r loadRecord) adopt(w *ycsb.Workload, pairs []string) error {
	asked, err := newLoadRecord(*w, r.Compression)
	if err != nil {
		return err
	}
	defaults, err := ycsb.Configure("", nil, nil)
	if err != nil {
		return err
	}
	given := func(property string) bool {
		return slices.ContainsFunc(pairs, func(pair string) bool { return strings.HasPrefix(pair, property+"=") })
	}
	// A setting that is at its default, and was not given, yields to what the store was loaded with.
	choseData := w.Data.Name != defaults.Data.Name || given("dataset")
	choseSizes := w.Data.Sizes != defaults.Data.Sizes || given("fieldlength")
	choseOrder := w.OrderedKeys || given("insertorder")
	sizes := dataset.Sizes{Min: r.MinBytes, Max: r.MaxBytes}
	switch {
	case w.Records > r.Records:
		return fmt.Errorf("recordcount is %d, but the store holds %d records", w.Records, r.Records)
	case asked.DataFiles != nil && !slices.Equal(asked.DataFiles, r.DataFiles):
		return errors.New("the store was not loaded from these datafiles: leave the property out")
	case choseData && w.Data.Name != r.DataSet:
		return fmt.Errorf("dataset is %s, but the store was loaded with %s: leave the property out", w.Data.Name, r.DataSet)
	case choseSizes && w.Data.Sizes != sizes:
		return fmt.Errorf("the store was loaded with values of %d to %d bytes: leave out fieldcount and fieldlength", r.MinBytes, r.MaxBytes)
	case choseOrder && w.OrderedKeys != r.OrderedKeys:
		return errors.New("the store was loaded with the other insertorder: leave the property out")
	}
	w.Data, w.OrderedKeys = ycsb.Data{Name: r.DataSet, Files: r.DataFiles, Sizes: sizes}, r.OrderedKeys
	return nil
}
