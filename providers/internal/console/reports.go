package console

import (
	"time"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/pool"
)

// Reports keeps what was last read from each machine's console, on a cloud where that costs a call.
type Reports struct {
	Options providers.Options
	last    pool.Work[reading]
}

type reading struct {
	machine, line string
	at            time.Time
}

// Get calls read only while the guest is joining, and not after every list. A failure keeps the last report.
func (r *Reports) Get(m *providers.Machine, record *providers.CreateRecord, read func() ([]byte, error)) string {
	const pace = 3
	last := r.last.Get(m.Owner)
	if last.machine != m.ProviderID {
		last = reading{machine: m.ProviderID}
	}
	if record == nil || !record.Joining || m.Power != providers.Running || r.Options.Clock.Since(last.at) < pace*r.Options.PollInterval {
		return last.line
	}
	if log, err := read(); err == nil {
		last.line = Report(log)
	}
	last.at = r.Options.Clock.Now()
	r.last.Update(m.Owner, func(kept *reading) { *kept = last })
	return last.line
}

// Forget drops what is kept for owner.
func (r *Reports) Forget(owner providers.Owner) { r.last.Forget(owner) }
