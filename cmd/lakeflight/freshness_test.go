package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
)

func TestDefaultServerFindsAKeyJustAfterItsCommit(t *testing.T) {
	d, u := newOrders(t), newUser(t)
	url := u.serve(d.Dir).url
	for i := range 5 {
		key := fmt.Sprint("new", i)
		d.Append([]rows.Row{{"id": key, "color": "red"}})
		if found := u.run("lookup", "orders", "--server", url, "--on", "id", key); !strings.Contains(found, key) {
			t.Errorf("%s was committed, and the lookup gave %q", key, found)
		}
	}
}
