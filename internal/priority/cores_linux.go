package priority

import (
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"syscall"
)

// offerCore lets other threads run, such as a client's on this machine, and then other goroutines.
func offerCore() {
	_, _, _ = syscall.Syscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) // which cannot fail
	if all := turnstiles(); len(all) > 0 {
		all[rand.IntN(len(all))].pass()
	} else {
		runtime.Gosched()
	}
}

// turnstile is a pipe through which a goroutine wakes itself. The scheduler must poll the network to see that, and
// so finds the requests that have come. After runtime.Gosched it would not poll, having a goroutine to run.
//
// Goroutines pass one at a time, so however many scans there are, few are ahead of a request.
type turnstile struct {
	out syscall.RawConn
	in  *os.File
}

// turnstiles is short of some if the process is out of file descriptors.
var turnstiles = sync.OnceValue(func() (all []turnstile) {
	const coresForEach = 4
	for range (runtime.GOMAXPROCS(0) + coresForEach - 1) / coresForEach {
		if out, in, err := os.Pipe(); err == nil {
			raw, _ := out.SyscallConn() // which fails only on a nil file
			all = append(all, turnstile{raw, in})
		}
	}
	return all
})

// pass ignores errors, which only cut the wait short.
func (t turnstile) pass() {
	var token [1]byte
	sent := false
	_ = t.out.Read(func(fd uintptr) (done bool) {
		if sent {
			_, _ = syscall.Read(int(fd), token[:])
			return true
		}
		_, err := t.in.Write(token[:])
		sent = true
		return err != nil
	})
}
