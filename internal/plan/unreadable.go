package plan

import (
	"fmt"
	"slices"
	"strings"
)

// Unreadables holds the columns that a snapshot's Fields leaves out.
type Unreadables []Unreadable

// Refusal returns the error of a call that uses a name which no readable column has, or nil if no
// unreadable one has it either. The name * stands for all columns.
func (u Unreadables) Refusal(name string) error {
	at := slices.IndexFunc(u, func(c Unreadable) bool { return name == "*" || name != "" && strings.EqualFold(c.Name, name) })
	if at < 0 {
		return nil
	}
	return fmt.Errorf("%w; the table's other columns can be read by naming them", u[at].Err)
}
