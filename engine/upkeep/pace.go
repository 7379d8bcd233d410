package upkeep

import "time"

const (
	// choreShare is the most of a core that one chore takes, and tablesShare the most that the looks at all tables do.
	choreShare, tablesShare = 0.01, 0.02
	// anyAge accepts whatever is already known.
	anyAge = 100 * 365 * 24 * time.Hour
)

// pace spaces out a chore that is repeated for ever, so that it takes a small share of a core whatever it costs.
type pace struct {
	last time.Time
	// cost is the lesser of the last two, since a run that had to load something says little of the next.
	cost, lastCost time.Duration
}

// interval returns how long to rest after the chore, at least some time.
func (p *pace) interval(least time.Duration) time.Duration {
	return max(least, time.Duration(float64(p.cost)/choreShare))
}

// due allows for the jitter of the ticks at which it is asked.
func (p *pace) due(interval time.Duration) bool { return time.Since(p.last) >= interval-syncInterval/2 }

// timed runs a chore, and notes what it cost. Only the whole process's processor time is known, so on a busy server
// that is the time that passed.
func (u *Upkeep) timed(p *pace, chore func()) {
	began, used := time.Now(), u.config.ProcessorTime()
	chore()
	cost := min(time.Since(began), u.config.ProcessorTime()-used)
	*p = pace{last: began, cost: min(cost, p.lastCost), lastCost: cost}
}
