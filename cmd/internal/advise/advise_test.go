package advise

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/ratelimit"
)

var defaults = Options{Prices: DefaultPrices, Headroom: DefaultHeadroom}

// steady is 100 seconds of a load on a volume of 10,000 IOPS and 500 MiB/s.
func steady(iops, mibPerSec, usedGiB int64) Load {
	return Load{
		Name: "steady", Elapsed: 100 * time.Second,
		Budget:    ratelimit.Budget{IOPS: 10_000, BytesPerSec: 500 * mib},
		IO:        ratelimit.ClassStats{Ops: 100 * iops, ReadBytes: 40 * mibPerSec * mib, WriteBytes: 60 * mibPerSec * mib},
		UsedBytes: usedGiB * gib,
	}
}

func TestCheapestSettings(t *testing.T) {
	for name, c := range map[string]struct {
		load                          Load
		volumes, gib, iops, mibPerSec int64
		cost                          float64
	}{
		"within the baseline":   {steady(1000, 50, 100), 1, 150, 3000, 125, 12},
		"extra IOPS":            {steady(7200, 50, 100), 1, 150, 8000, 125, 12 + 25},
		"IOPS need capacity":    {steady(9000, 50, 2), 1, 20, 10_000, 125, 1.6 + 35},
		"bandwidth needs IOPS":  {steady(1000, 900, 100), 1, 150, 4000, 1000, 12 + 5 + 35},
		"more than one can be":  {steady(90_000, 50, 1000), 2, 750, 50_000, 125, 2 * (60 + 235)},
		"idle and empty, still": {steady(0, 0, 0), 1, 1, 3000, 125, 0.08},
	} {
		p := Advise(c.load, defaults).GP3
		if p.Volumes != c.volumes || p.GiB != c.gib || p.IOPS != c.iops || p.MiBPerSec != c.mibPerSec || math.Abs(p.MonthlyCost-c.cost) > 1e-6 {
			t.Errorf("%s: got %v, want %d of %d GiB, %d IOPS, %d MiB/s for %.2f", name, p, c.volumes, c.gib, c.iops, c.mibPerSec, c.cost)
		}
	}
}

func TestSettingsAreOnSaleAndTight(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		iops, mibPerSec := 3000+random.Int64N(1<<random.IntN(19)), random.Int64N(1<<random.IntN(13))
		p := Advise(steady(iops, mibPerSec, random.Int64N(1<<random.IntN(18))), defaults).GP3
		onSale := p.IOPS <= 80_000 && p.MiBPerSec <= 2000 && p.GiB <= 65_536 && p.IOPS >= 4*p.MiBPerSec && p.IOPS <= max(3000, 500*p.GiB)
		carries := p.Volumes*p.IOPS > iops && p.Volumes*p.MiBPerSec > mibPerSec
		tight := p.IOPS == 3000 || p.Volumes*p.IOPS*8/10 < iops || p.Volumes*p.MiBPerSec*8/10 < mibPerSec
		if !onSale || !carries || !tight {
			t.Fatalf("%d IOPS and %d MiB/s: got %v", iops, mibPerSec, p)
		}
	}
}

func TestSplitOnlyWhenCheaper(t *testing.T) {
	if split := Advise(steady(7200, 50, 100), defaults).GP3Split; split == nil || split.Volumes != 3 || split.IOPS != baseIOPS {
		t.Errorf("got %v, want three baseline volumes", split)
	}
	if split := Advise(steady(7200, 50, 100), Options{Prices: Prices{GiB: 1}}).GP3Split; split != nil {
		t.Errorf("with free IOPS, got %v", split)
	}
}

func TestBindingBudget(t *testing.T) {
	bursty, unlimited := steady(4000, 50, 1), steady(9800, 50, 1)
	bursty.IO.IOPSWait = 2 * bursty.Elapsed
	unlimited.Budget = ratelimit.Unlimited
	for want, load := range map[string]Load{
		"IOPS: it may have held":       steady(9800, 50, 1),
		"bandwidth: it may have held":  steady(2000, 490, 1),
		"neither; bandwidth would run": steady(2000, 200, 1),
		"requests often queued":        bursty,
		"unknown":                      unlimited,
	} {
		if got := Advise(load, defaults).verdict(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestUnusedSharesAndMemoryEstimate(t *testing.T) {
	l := steady(7200, 50, 8)
	l.FreeBytes, l.DataBytes, l.MemoryBytes, l.ReadOps = 24*gib, 8*gib, gib, 100*6300
	var text strings.Builder
	if err := WriteText(&text, []Advice{Advise(l, defaults)}, defaults); err != nil {
		t.Fatal(err)
	}
	// Of 7 GiB uncached, one more is cached; or, of three doublings, one is done.
	for _, want := range []string{
		"7,200 of 10,000 used, 28% unused", "90% unused", "8.0 GiB of 32 GiB used, 75% unused",
		"an estimate", "900 to 2,100 IOPS and 5.16 to 11.98 a month", memoryAssumption,
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in\n%s", want, &text)
		}
	}

	l.MemoryBytes, l.ReadBytes = 16*gib, 4*gib
	if m := Advise(l, defaults).Memory; m.SavedIOPS.High != 0 || m.Assumption != coldAssumption {
		t.Errorf("with memory to spare, got %+v", m)
	}
	l.ReadBytes = 40 * gib
	if m := Advise(l, defaults).Memory; m.SavedIOPS.Low != 6300 {
		t.Errorf("with data that should fit but is read again and again, got %+v", m)
	}
}

func TestCheapestNextStep(t *testing.T) {
	for _, c := range []struct {
		readIOPS, dataGiB int64
		want              Purchase
		text              string
	}{
		{4000, 100, BuyNothing, "need nothing more"},
		{9000, 1, BuyNothing, "caches are cold"},
		{9000, 4, BuyMemory, "1.0 GiB to 1.5 GiB more, for 3.00 to 4.50 a month"},
		{9000, 100, BuyLocalDisk, "10 GiB to 51 GiB of cache, for 14.00 a month"},
		{9000, 4000, BuyIOPS, "10,000 more, for 50.00 a month"},
	} {
		l := steady(c.readIOPS, 50, c.dataGiB)
		l.ReadOps, l.DataBytes, l.MemoryBytes = l.IO.Ops, c.dataGiB*gib, gib
		l.Tiers = Tiers{Memory: 1, PageCache: 2, LocalDisk: 3, Volume: 4}
		a := Advise(l, defaults)
		var text strings.Builder
		if err := WriteText(&text, []Advice{a}, defaults); err != nil {
			t.Fatal(err)
		}
		if a.NextStep.Cheapest != c.want || !strings.Contains(text.String(), c.text) || !strings.Contains(text.String(), "20% the page cache, 30% the local disk") {
			t.Errorf("%+v: got %s in\n%s", c, a.NextStep.Cheapest, &text)
		}
	}
}
