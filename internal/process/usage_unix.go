//go:build unix

package process

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Usage returns the processor time used so far, and the most memory held.
func Usage() (cpuSeconds float64, peakRSSBytes int64) {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0, 0
	}
	unit := int64(1024)
	if runtime.GOOS == "darwin" {
		unit = 1
	}
	peak := cmp.Or(linuxPeak(), int64(usage.Maxrss)*unit) //nolint:unconvert // 32 bits on some systems
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds(), peak
}

// linuxPeak returns 0 elsewhere. On Linux, Getrusage starts from the peak of the parent process.
func linuxPeak() (bytes int64) {
	status, _ := os.ReadFile("/proc/self/status")
	if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
		_, _ = fmt.Sscan(rest, &bytes)
	}
	return bytes << 10
}

// ProcessorTime is Usage's time alone, which costs less to ask for.
func ProcessorTime() time.Duration {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
