// Package process reports on the running program.
package process

import (
	"crypto/rand"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
)

// Release returns the module's version as the build recorded it.
func Release() string {
	const module = "github.com/lakeflight/lakeflight"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}

// Build returns a text that differs between any two programs whose code may differ.
func Build() string {
	info, _ := debug.ReadBuildInfo()
	path, _ := os.Executable()
	file, err := os.Stat(path)
	if info == nil || err != nil {
		return rand.Text()
	}
	// Copies of one release, or of one commit, should agree. Other builds are told apart by their files' times.
	if info.Main.Sum != "" || slices.Contains(info.Settings, debug.BuildSetting{Key: "vcs.modified", Value: "false"}) {
		return fmt.Sprint(info, file.Size())
	}
	return fmt.Sprint(info, file.Size(), file.ModTime().UnixNano())
}
