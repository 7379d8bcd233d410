package index

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

// failingStore fails its next listing with a given error.
type failingStore struct {
	storage.Store
	next error
}

func (s *failingStore) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	if err := s.next; err != nil {
		s.next = nil
		return nil, err
	}
	return s.Store.List(ctx, dir)
}

func TestFailedListingIsNotRememberedAsNoIndexes(t *testing.T) {
	env, store, log := fake.Env(t, 16<<20), &failingStore{Store: storage.Local(t.TempDir())}, slog.New(slog.DiscardHandler)
	if _, err := NewFolder(env, store, "table", log).Create(t.Context(), new(plan.Snapshot), []string{"id"}); err != nil {
		t.Fatal(err)
	}
	for _, store.next = range []error{context.Canceled, fault.New(fault.Unavailable, "down")} {
		f := NewFolder(env, store, "table", log)
		if _, err := f.List(t.Context(), time.Hour); err == nil {
			t.Error("the failure was not reported")
		}
		if indexes, err := f.List(t.Context(), time.Hour); len(indexes) != 1 || err != nil {
			t.Errorf("after a failure: %d indexes, %v", len(indexes), err)
		}
	}
}
