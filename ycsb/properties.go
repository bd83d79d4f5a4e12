package ycsb

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/magiconair/properties"
	"github.com/pingcap/go-ycsb/pkg/prop"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/ycsb/dataset"
)

var proportionNames = [kindCount]string{
	Read:            prop.ReadProportion,
	Update:          prop.UpdateProportion,
	Insert:          prop.InsertProportion,
	Scan:            prop.ScanProportion,
	ReadModifyWrite: prop.ReadModifyWriteProportion,
}

// Configure starts from the Standard workload called name, or from go-ycsb's
// defaults if name is empty. It applies property files (go-ycsb's -P) and then
// "key=value" pairs (-p); the last setting of a property wins. A property that
// it does not know is an error, since ignoring it would measure something else.
// Those that only shape go-ycsb's reports are accepted.
// The result may still need a length: see Standard and Validate.
func Configure(name string, files, pairs []string) (Workload, error) {
	s := settings{Workload: defaults()}
	if name != "" {
		var err error
		if s.Workload, err = Standard(name); err != nil {
			return Workload{}, err
		}
	}
	for _, path := range files {
		text, err := os.ReadFile(path)
		if err != nil {
			return Workload{}, fmt.Errorf("property file: %w", err)
		}
		if err := s.setAll(text); err != nil {
			return Workload{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return Workload{}, fmt.Errorf("property %q is not key=value", pair)
		}
		if err := s.set(key, value); err != nil {
			return Workload{}, err
		}
	}
	s.Data.Sizes = s.sizes()
	return s.Workload, nil
}

// settings is a Workload being configured, with the properties that only have
// a meaning together. Zero is unset.
type settings struct {
	Workload
	fieldCount, fieldLength, minFieldLength int
}

// sizes joins a record's fields into one value.
func (s *settings) sizes() dataset.Sizes {
	count, length := max(s.fieldCount, 1), s.fieldLength
	switch {
	case length == 0 && count == 1:
		length = DefaultValueBytes
	case length == 0:
		length = int(prop.FieldLengthDefault)
	}
	if s.minFieldLength == 0 {
		return dataset.Fixed(count * length)
	}
	return dataset.Sizes{Min: count * s.minFieldLength, Max: count * length}
}

// setAll applies the contents of a property file.
func (s *settings) setAll(text []byte) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	file, err := loader.LoadBytes(text)
	if err != nil {
		return err
	}
	for _, key := range file.Keys() {
		value, _ := file.Get(key)
		if err := s.set(key, value); err != nil {
			return err
		}
	}
	return nil
}

func (s *settings) set(key, value string) error {
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	if isAboutReporting(key) {
		return nil
	}
	parse, known := s.parsers()[key]
	if !known {
		return fmt.Errorf("unsupported property %q: docs/ycsb.md lists the supported ones", key)
	}
	if err := parse(value); err != nil {
		return fmt.Errorf("%s is %q: %w", key, value, err)
	}
	return nil
}

// reportingProperties are YCSB's and go-ycsb's settings for how results are shown.
// Each also stands for the properties that have it and a dot as their prefix.
var reportingProperties = []string{
	prop.MeasurementType, "measurement", "histogram", "hdrhistogram", "timeseries", "htrace",
	"reportlatencyforeacherror", "latencytrackederrors", prop.Exporter, prop.ExportFile,
	prop.Status, prop.Label, prop.Verbose, prop.Silence, prop.OutputStyle,
}

func isAboutReporting(key string) bool {
	family, _, _ := strings.Cut(key, ".")
	return slices.Contains(reportingProperties, family)
}

// A parser stores one property's value, or says what it wanted instead.
type parser func(value string) error

func (s *settings) parsers() map[string]parser {
	var noEffect bool
	parsers := map[string]parser{
		prop.RecordCount:            whole(&s.Records, 0, math.MaxInt64),
		prop.OperationCount:         whole(&s.Operations, 0, math.MaxInt64),
		prop.MaxExecutiontime:       seconds(&s.Duration),
		prop.ThreadCount:            whole(&s.Threads, 1, maxThreads),
		prop.Target:                 whole(&s.Target, 0, math.MaxInt64),
		prop.RequestDistribution:    word(&s.Distribution),
		prop.HotspotDataFraction:    number(&s.HotData),
		prop.HotspotOpnFraction:     number(&s.HotOperations),
		prop.MinScanLength:          whole(&s.MinScan, 1, math.MaxInt32),
		prop.MaxScanLength:          whole(&s.MaxScan, 1, math.MaxInt32),
		prop.ScanLengthDistribution: word(&s.ScanLengths),
		prop.InsertOrder:            either(&s.OrderedKeys, "ordered", "hashed"),
		prop.FieldCount:             whole(&s.fieldCount, 1, dataset.MaxSize),
		prop.FieldLength:            whole(&s.fieldLength, 1, dataset.MaxSize),

		"minfieldlength": whole(&s.minFieldLength, 1, dataset.MaxSize),
		"seed":           whole(&s.Seed, 0, math.MaxUint64),
		"durable":        either(&s.Durable, "true", "false"),
		"dataset":        word(&s.Data.Name),
		"datafiles":      func(v string) error { s.Data.Files = filepath.SplitList(v); return nil },

		// Common in workload files, and without effect on a record that is one checked value.
		prop.TableName:               func(string) error { return nil },
		"columnfamily":               func(string) error { return nil },
		prop.ReadAllFields:           either(&noEffect, "true", "false"),
		prop.WriteAllFields:          either(&noEffect, "true", "false"),
		prop.DataIntegrity:           either(&noEffect, "true", "false"),
		prop.Workload:                only("core", "site.ycsb.workloads.CoreWorkload", "com.yahoo.ycsb.workloads.CoreWorkload"),
		prop.FieldLengthDistribution: only("constant"),
		prop.InsertStart:             only("0"),
		prop.WarmUpTime:              only("0"),
		prop.BatchSize:               only("1"),
	}
	for kind, name := range proportionNames {
		parsers[name] = number(&s.Mix[kind])
	}
	return parsers
}

func whole[T int | int64 | uint64](dst *T, least, most uint64) parser {
	return func(value string) error {
		n, err := strconv.ParseUint(value, 10, 64)
		switch {
		case err != nil || n < least:
			return fmt.Errorf("want a whole number, %d or more", least)
		case n > most:
			return fmt.Errorf("want at most %d", most)
		}
		*dst = T(n)
		return nil
	}
}

func number(dst *float64) parser {
	return func(value string) (err error) {
		if *dst, err = strconv.ParseFloat(value, 64); err != nil {
			return errors.New("want a number such as 0.5")
		}
		return nil
	}
}

func seconds(dst *time.Duration) parser {
	return func(value string) error {
		const most = math.MaxInt64 / float64(time.Second)
		n, err := strconv.ParseFloat(value, 64)
		if err != nil || !(n >= 0 && n < most) {
			return errors.New("want a number of seconds")
		}
		*dst = time.Duration(n * float64(time.Second))
		return nil
	}
}

// word stores a name that Validate checks.
func word[T ~string](dst *T) parser {
	return func(value string) error {
		*dst = T(strings.ToLower(value))
		return nil
	}
}

func either(dst *bool, yes, no string) parser {
	return func(value string) error {
		*dst = strings.EqualFold(value, yes)
		return only(yes, no)(value)
	}
}

func only(allowed ...string) parser {
	return func(value string) error {
		for _, a := range allowed {
			if strings.EqualFold(value, a) {
				return nil
			}
		}
		return fmt.Errorf("want %s", strings.Join(allowed, " or "))
	}
}
