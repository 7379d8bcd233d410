package cache

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/lakeflight/lakeflight/internal/fault"
)

var numbers, texts = NewKind[int]("number"), NewKind[string]("text")

func withCache(t *testing.T, test func(t *testing.T, c *Cache)) {
	synctest.Test(t, func(t *testing.T) {
		c, err := New(1 << 20)
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		test(t, c)
	})
}

func TestOnlyValuesThatFitAreKept(t *testing.T) {
	withCache(t, func(t *testing.T, c *Cache) {
		failure := errors.New("failure")
		for i, step := range []struct {
			key       string
			size      int
			err       error
			want      int
			wantError error
		}{
			{"a", 1, failure, 0, failure},
			{"a", 1, nil, 1, nil},
			{"a", 1, failure, 1, nil},
			{"large", 2 << 20, nil, 3, nil},
			{"large", 2 << 20, nil, 4, nil},
		} {
			got, err := numbers.Load(t.Context(), c, step.key, func() (int, int, error) { return i, step.size, step.err })
			if got != step.want || !errors.Is(err, step.wantError) {
				t.Errorf("step %d: got %d, %v", i, got, err)
			}
			synctest.Wait()
		}
		if hits, misses := c.Counts(); hits != 1 || misses != 4 {
			t.Errorf("%d hits, %d misses", hits, misses)
		}
	})
}

func TestCallersShareALoad(t *testing.T) {
	for name, c := range map[string]struct {
		first func() (string, int, error)
		want  string
		kind  fault.Kind
	}{
		"that succeeds":         {first: func() (string, int, error) { return "first", 1, nil }, want: "first"},
		"whose caller gives up": {first: func() (string, int, error) { return "", 0, context.Canceled }, want: "second"},
		"that fails":            {first: func() (string, int, error) { return "", 0, fault.New(fault.Corrupt, "bad") }, kind: fault.Corrupt},
		"that hits a limit":     {first: func() (string, int, error) { panic(fault.New(fault.Exhausted, "limit")) }, kind: fault.Exhausted},
	} {
		withCache(t, func(t *testing.T, values *Cache) {
			finish := make(chan struct{})
			go func() {
				_, _ = texts.Load(t.Context(), values, "key", func() (string, int, error) {
					<-finish
					return c.first()
				})
			}()
			synctest.Wait()
			go func() {
				got, err := texts.Load(t.Context(), values, "key", func() (string, int, error) { return "second", 1, nil })
				if got != c.want || fault.KindOf(err) != c.kind {
					t.Errorf("a load %s: got %q, %v", name, got, err)
				}
			}()
			synctest.Wait()
			close(finish)
			synctest.Wait()
		})
	}
}

func TestKindsDoNotShareKeys(t *testing.T) {
	withCache(t, func(t *testing.T, c *Cache) {
		numbers.Put(c, "key", 7, 1)
		synctest.Wait()
		if text, ok := texts.Peek(c, "key"); ok {
			t.Errorf("another kind has %q", text)
		}
		texts.Put(c, "key", "seven", 1)
		synctest.Wait()
		if number, ok := numbers.Peek(c, "key"); !ok || number != 7 {
			t.Errorf("got %d, %t", number, ok)
		}
	})
}

func TestAKindsNameIsItsOwn(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a second kind took the name")
		}
	}()
	NewKind[bool]("number")
}
