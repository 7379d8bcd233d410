//go:build !unix

package process

import "time"

// Usage returns zeros, as this system does not report it.
func Usage() (cpuSeconds float64, peakRSSBytes int64) { return 0, 0 }

var started = time.Now()

// ProcessorTime returns the time that has passed, as if one core were always busy.
func ProcessorTime() time.Duration { return time.Since(started) }
