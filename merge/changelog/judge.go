package changelog

// Judge picks between versions of a row, for a table whose rule is not that of Change.Order. The
// ordering values are then in a form of the judge's own.
type Judge interface {
	// Replaces reports whether a change takes the place of the winner among the earlier ones.
	Replaces(kind Kind, order []byte, oldKind Kind, oldOrder []byte) (bool, error)
	// Beats reports whether the winner among the changes takes the place of the base row.
	Beats(kind Kind, order, baseOrder []byte) (bool, error)
}
