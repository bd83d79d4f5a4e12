package study

import (
	"time"

	"github.com/prometheus/procfs"
)

// minCoreSample is long enough for the kernel's ticks of 10 ms to give a fair share.
const minCoreSample = 500 * time.Millisecond

// CoreUse says how busy the machine was during a workload. It is zero where that is not known.
type CoreUse struct {
	Allowed       int     `json:"allowed"`         // cores that the study may run on
	TakenByOthers float64 `json:"taken_by_others"` // of those, on average: by other programs or virtual machines
}

// coreReading holds the kernel's counters, which only Linux gives.
type coreReading struct {
	at            time.Time
	allowed       int     // 0 if the counters could not be read
	othersSeconds float64 // from an arbitrary origin
}

func readCores() coreReading {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return coreReading{}
	}
	self, err := proc.Self()
	if err != nil {
		return coreReading{}
	}
	machine, machineErr := proc.Stat()
	own, ownErr := self.Stat()
	status, statusErr := self.NewStatus()
	if machineErr != nil || ownErr != nil || statusErr != nil {
		return coreReading{}
	}
	r := coreReading{at: time.Now(), othersSeconds: -own.CPUTime()}
	for _, core := range status.CpusAllowedList {
		if c, online := machine.CPU[int64(core)]; online {
			r.allowed++
			r.othersSeconds += c.User + c.Nice + c.System + c.Steal
		}
	}
	return r
}

func (r coreReading) since(before coreReading) CoreUse {
	elapsed := r.at.Sub(before.at)
	if r.allowed == 0 || r.allowed != before.allowed || elapsed < minCoreSample {
		return CoreUse{}
	}
	return CoreUse{Allowed: r.allowed, TakenByOthers: max(0, r.othersSeconds-before.othersSeconds) / elapsed.Seconds()}
}
