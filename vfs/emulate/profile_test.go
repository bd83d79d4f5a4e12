package emulate

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs/internal/vfstest"
)

func TestParseProfile(t *testing.T) {
	for text, want := range map[string]string{
		" GP3\r\n": "gp3", "180,5000,100,256,400,400": "pl0", "0.5, 10, 20, 16, 0, 1.5": "0.5,10,20,16,0,1.5",
	} {
		if got := vfstest.Must(ParseProfile(text)).String(); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
	for text, cause := range map[string]string{
		"": "want pl0", "1,2,3": "want pl0", "0,1,1,1,1,1": "MB/s is", "1,NaN,1,1,1,1": "IOPS is", "1,1,1,1,1,x": "WRITE_US is",
	} {
		if _, err := ParseProfile(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got error %v, want one with %q", text, err, cause)
		}
	}
}

func TestANameMeansOneVolumeAsProfileAndAsBudget(t *testing.T) {
	for name, profile := range namedProfiles {
		budget, err := ratelimit.Parse(name)
		if err != nil {
			continue // only a profile
		}
		if profile.BytesPerSec != budget.BytesPerSec || profile.IOPS != budget.IOPS {
			t.Errorf("%s is %v as a profile and %v as a budget", name, profile.Budget(), budget)
		}
	}
}

func FuzzParseProfile(f *testing.F) {
	f.Add("io2")
	f.Add("0.001,1,0.001,0.5,0,1e9")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := ParseProfile(text)
		if err != nil {
			return
		}
		if again, err := ParseProfile(p.String()); again != p {
			t.Fatalf("%q became %v, then %v (%v)", text, p, again, err)
		}
	})
}
