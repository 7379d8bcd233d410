package runs

// RowKind is what a record of a sorted run does, numbered as in Paimon.
type RowKind = uint8

// The kinds of record. The odd ones are retractions.
const (
	Insert RowKind = iota
	UpdateBefore
	UpdateAfter
	Delete
	// AsStored is in no file. It marks a record that Folding must pass on unchanged, as a row by itself.
	AsStored
)

// Retracts reports whether a kind is a retraction.
func Retracts(kind RowKind) bool { return kind&1 != 0 }

// Mode is how the records of one key become a row.
type Mode uint8

// The modes, which are Paimon's merge engines.
const (
	Deduplicate Mode = iota
	FirstRow
	PartialUpdate
	Aggregation
)

// Engine says what the records of one key in sorted runs come to.
type Engine struct {
	Mode Mode
	// IgnoreDelete skips retractions, in all modes but Aggregation.
	IgnoreDelete bool
	// RemoveOnDelete makes a Delete remove a folded row, which then starts anew from that record's values.
	RemoveOnDelete bool
	// Lookup says that the writer looks up older records as it compacts. Of a key's records above level 0, the one
	// of the lowest level then has the others merged in already.
	Lookup bool
	// Columns holds the columns that are folded. The others come from a key's last record.
	Columns map[string]Column
	Groups  []Group
}

// Group is a sequence group of a partial update. A record changes the group's columns only if its values in the
// Sequence columns are at least those of the row so far. Otherwise it is behind.
type Group struct {
	Sequence []string
	// Removes makes a Delete that is not behind remove the row, as RemoveOnDelete does.
	Removes bool
}

// Column says how one column is folded.
type Column struct {
	Function Function
	// Group counts from 1 among the engine's groups. It is 0 for a column in none.
	Group int
	// IgnoreRetract leaves the value as it is where a record would be retracted from it.
	IgnoreRetract bool
	// Delimiter and Distinct are for ListAgg.
	Delimiter string
	Distinct  bool
}

// Function folds the values of a column. Its values are Paimon's names.
type Function string

// The functions.
const (
	// Replace is for a column of a group that is not aggregated, and Sequence for one that orders the group.
	Replace  Function = "replace"
	Sequence Function = "sequence"

	LastValue    Function = "last_value"
	LastNonNull  Function = "last_non_null_value"
	FirstValue   Function = "first_value"
	FirstNonNull Function = "first_non_null_value"
	Min          Function = "min"
	Max          Function = "max"
	BoolAnd      Function = "bool_and"
	BoolOr       Function = "bool_or"
	Sum          Function = "sum"
	Product      Function = "product"
	ListAgg      Function = "listagg"
	Collect      Function = "collect"
)

// Computes reports whether the function can give a value, other than null, that no record has.
func (f Function) Computes() bool { return f == Sum || f == Product || f.joins() || f == Collect }

// Folds reports whether a row can be made of several records.
func (e *Engine) Folds() bool { return e.Mode == PartialUpdate || e.Mode == Aggregation }
