//go:build !linux

package storage

// notifier is never started here, so each check takes a stat of each file.
type notifier struct{}

func startNotifier([]*diskFolder) *notifier { return nil }
func (*notifier) quiet() bool               { return false }
func (*notifier) close()                    {}
