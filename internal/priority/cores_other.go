//go:build !linux

package priority

import "runtime"

func offerCore() { runtime.Gosched() }
