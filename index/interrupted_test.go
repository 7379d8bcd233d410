package index_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
)

// aboutToMerge returns a table and an index whose next sync adds a segment, merges four and deletes them.
func aboutToMerge(t *testing.T) (f *sample.Folder, indexDir string) {
	f = sample.NewFolder(t, 0)
	p := enginetest.Start(t, filepath.Dir(f.Dir))
	defer p.Stop()
	for range 3 {
		f.Add()
		p.CreateIndex(onID)
	}
	f.Add()
	return f, p.Config.IndexDir
}

func checkRecovery(p *enginetest.Harness, f *sample.Folder, indexDir string) {
	p.T.Helper()
	p.CheckFolder(f, tableT)
	expect.Equal(p.T, "state after the next sync", p.SyncIndex(onID).Summary(), "ready 4/4")
	p.CheckFolder(f, required)
	files, err := filepath.Glob(filepath.Join(indexDir, "*", "*", "*"))
	expect.NoError(p.T, err)
	if len(files) != 2 || len(enginetest.Segments(p.T, indexDir)) != 1 {
		p.T.Errorf("beside a definition and one segment, something is left: %q", files)
	}
}

func TestDiskFullAtEachWriteOfABuild(t *testing.T) {
	t.Parallel()
	for n := 0; ; n += expect.Size(1, 5) {
		f, indexDir := aboutToMerge(t)
		p, _, indexes := enginetest.StartHooked(t, f.Dir, indexDir)
		reached := indexes.AtWrite(n, func() error { return fault.New(fault.Unavailable, "%w", syscall.ENOSPC) })
		err := p.ActionError("sync_index", onID)
		if !reached() {
			expect.NoError(t, err)
			expect.Equal(t, "many writes were tried", n > 10, true)
			return
		}
		expect.Error(t, err, fault.Unavailable, syscall.ENOSPC.Error())
		if state := p.Describe().Indexes[0]; state.State != "failed" || !strings.Contains(state.Error, syscall.ENOSPC.Error()) {
			t.Errorf("after write %d failed, the state is %+v", n, state)
		}
		checkRecovery(p, f, indexDir)
		p.Stop()
	}
}

func TestKilledAtEachWriteOfABuild(t *testing.T) {
	t.Parallel()
	const variable = "LAKEFLIGHT_TEST_KILL"
	if job := strings.Split(os.Getenv(variable), "\n"); len(job) == 3 {
		n, err := strconv.Atoi(job[2])
		expect.NoError(t, err)
		p, _, indexes := enginetest.StartHooked(t, job[0], job[1])
		indexes.AtWrite(n, func() error {
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		})
		p.SyncIndex(onID)
		return
	}
	leftovers := 0
	for n := 0; ; n += expect.Size(1, 2) {
		f, indexDir := aboutToMerge(t)
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), fmt.Sprintf("%s=%s\n%s\n%d", variable, f.Dir, indexDir, n))
		output, err := child.CombinedOutput()
		if err == nil {
			expect.Equal(t, "many writes were tried, and some left files", n > 10 && leftovers > 0, true)
			return
		} else if child.ProcessState.Exited() {
			t.Fatalf("%v: %s", err, output)
		}
		left, err := filepath.Glob(filepath.Join(indexDir, "*", "*", "*"+storage.TemporarySuffix))
		expect.NoError(t, err)
		leftovers += len(left)
		p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{f.Dir}, IndexDir: indexDir, NoBackgroundSync: true})
		checkRecovery(p, f, indexDir)
		p.Stop()
	}
}

func TestSyncLeavesTheFileOfALiveWriter(t *testing.T) {
	t.Parallel()
	f, indexDir := aboutToMerge(t)
	slow, _, indexes := enginetest.StartHooked(t, f.Dir, indexDir)
	other := enginetest.StartConfig(t, enginetest.Config{Tables: []string{f.Dir}, IndexDir: indexDir, NoBackgroundSync: true})
	reached := indexes.AtWrite(2, func() error { return other.ActionError("sync_index", onID) })
	slow.SyncIndex(onID)
	expect.Equal(t, "the other synced meanwhile", reached(), true)
	checkRecovery(slow, f, indexDir)
}
