//go:build !race

package memory

func poison([]byte) {}
