package cache

import "testing"

func TestASlotLeadsToItsValueOnlyWhileThatIsCached(t *testing.T) {
	withCache(t, func(t *testing.T, c *Cache) {
		var first, second Slots
		want := func(s *Slots, number, value int, found bool) {
			t.Helper()
			if got, ok := numbers.At(s, number); got != value || ok != found {
				t.Errorf("slot %d has %d, %t", number, got, ok)
			}
		}
		want(&first, 1, 0, false)
		numbers.Put(c, "a", 7, pageBytes)
		numbers.Link(c, "a", &first, 1, 2)
		numbers.Link(c, "absent", &first, 0, 2)
		want(&first, 1, 7, true)
		want(&first, 0, 0, false)

		numbers.Link(c, "a", &second, 0, 1)
		want(&second, 0, 7, true)
		c.Close()
		want(&first, 1, 0, false)
		want(&second, 0, 0, false)
	})
}
