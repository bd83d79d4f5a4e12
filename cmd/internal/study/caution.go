package study

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/cmd/internal/report"
)

const (
	// slowestRefill is the period of the coarsest limiter modes, and of the coarsest volumes.
	slowestRefill = time.Second
	// minWorkloadTime keeps the first refill, which is free, from deciding a throughput.
	minWorkloadTime = 3 * slowestRefill

	// wantedCores is about the most that a study keeps busy.
	wantedCores = 4
	// toleratedCores leaves room for the kernel's work on the study's own I/O.
	toleratedCores = 0.5
)

// cautions returns the reasons for which the figures cannot be trusted, if any.
func (r *Results) cautions() (reasons []string) {
	var phases, disturbed, shortLoads, shortWorkloads int
	var mostTaken float64
	for _, run := range slices.Concat(r.Limiter, r.Compression, r.Volumes) {
		for _, p := range run.Phases {
			phases++
			if p.Cores.scarce() {
				disturbed++
				mostTaken = max(mostTaken, p.Cores.TakenByOthers)
			}
			switch {
			case p.Workload == loadName && p.Elapsed < slowestRefill:
				shortLoads++
			case p.Workload != loadName && p.Elapsed < minWorkloadTime:
				shortWorkloads++
			}
		}
	}
	if disturbed > 0 {
		reasons = append(reasons, fmt.Sprintf("The machine was busy: in %d of %d workloads, other programs took up to %.1f of its cores. Stop them.",
			disturbed, phases, mostTaken))
	}
	if shortWorkloads > 0 {
		reasons = append(reasons, fmt.Sprintf("%d of %d workloads lasted under %s, too short to compare limiters that refill once a second. Raise --duration.",
			shortWorkloads, phases, report.Duration(minWorkloadTime)))
	}
	if shortLoads > 0 {
		reasons = append(reasons, fmt.Sprintf("Load lasted under %s, too short to meet the budget. Raise --records.", report.Duration(slowestRefill)))
	}
	return reasons
}

// warning returns what a report must say before anything else, or "".
func (r *Results) warning() string {
	reasons := r.cautions()
	if len(reasons) == 0 {
		return ""
	}
	return "This run cannot be trusted, nor its verdicts. " + strings.Join(reasons, " ")
}

// scarce reports whether other programs left the study fewer cores than it can use.
func (c CoreUse) scarce() bool {
	left := float64(c.Allowed) - c.TakenByOthers
	return left < float64(min(c.Allowed, wantedCores))-toleratedCores
}
