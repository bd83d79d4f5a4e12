package ratelimit

import (
	"encoding/json"
	"strings"
	"testing"
)

var validBudgets = map[string]Budget{
	"":                         {},
	"Auto":                     {},
	" UNLIMITED\r\n":           Unlimited,
	"gp3":                      {BytesPerSec: 125 << 20, IOPS: 3000},
	"PL0":                      pl0,
	"pl3":                      {BytesPerSec: 1100e6, IOPS: 105_000},
	"io2":                      {BytesPerSec: 3100e6, IOPS: 100_000},
	"gp3,500iops":              {BytesPerSec: 125 << 20, IOPS: 500},
	"180MB/s,5000iops":         pl0,
	"5,000 IOPS , 180 mb / s":  pl0,
	"0.18GB/s\t5k iops":        pl0,
	"180\u00a0MB/s, 5000iops,": pl0,
	"125MiB/s":                 {BytesPerSec: 125 << 20},
	"1234567B/s":               {BytesPerSec: 1234567},
	"pl0, 16KiB/op":            {BytesPerSec: 180e6, IOPS: 5000, OpBytes: 16 << 10},
	"unlimited iops,1MB/s":     {BytesPerSec: 1e6, IOPS: NoLimit},
	"unlimited-bandwidth":      {BytesPerSec: NoLimit},
	"unlimited,100iops":        {BytesPerSec: NoLimit, IOPS: 100},
}

func TestParse(t *testing.T) {
	for text, want := range validBudgets {
		if got, err := Parse(text); err != nil || got != want {
			t.Errorf("Parse(%q) = %#v, %v; want %#v", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{
		"gp9":                      `cannot read "gp9"`,
		"180":                      `cannot read "180"`,
		"180MB":                    `cannot read "180mb"`,
		"100Mbps":                  `cannot read "100mbps"`,
		"-5iops":                   `cannot read "-5iops"`,
		"1,5GB/s":                  `cannot read "1,5gb/s"`,
		"0,125GB/s":                `cannot read "0,125gb/s"`,
		"gp3,pl0":                  `cannot read "pl0"`,
		"0iops":                    "out of range",
		"99999999999999999999iops": "out of range",
		"1MB/s,2MB/s":              "repeats",
		"256B/op":                  "at least 512",
	} {
		if got, err := Parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("Parse(%q) = %v, %v; want an error with %q", text, got, err, cause)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range validBudgets {
		f.Add(text)
	}
	f.Add("9223372036854775807B/s,9007199254740993iops")
	f.Fuzz(func(t *testing.T, text string) {
		b, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(b.String()); err != nil || again != b || b.Validate() != nil {
			t.Errorf("%q is %#v, whose text %q is %#v, %v", text, b, b, again, err)
		}
	})
}

func TestStatsRoundTripAsJSON(t *testing.T) {
	for _, mode := range Modes {
		l := New(pl0, Config{Mode: mode})
		mustWait(t.Context(), t, l, Request{Bytes: 4096})
		want := l.Stats()
		text, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got Stats
		if err := json.Unmarshal(text, &got); err != nil || got != want {
			t.Errorf("%s became %+v, %v", text, got, err)
		}
	}
	if err := json.Unmarshal([]byte(`{"mode":"fast"}`), new(Stats)); err == nil || !strings.Contains(err.Error(), "dual-20ms") {
		t.Errorf("an unknown mode gave %v, want the choices", err)
	}
}
