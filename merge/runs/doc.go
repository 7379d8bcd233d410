// Package runs merges sorted runs of keyed records, and makes one row of the records of each key. It knows no
// file and no format. It serves the reader, and is not meant for other programs.
//
// A sorted run is a sequence of records whose keys ascend, so it has each key at most once. A record has a key, a
// sequence number and a [RowKind]. Take three runs, with each record written as key#sequence:
//
//	run 1:  a#1 insert 10    b#2 insert 20    d#3 insert 40
//	run 2:  a#4 insert 5     c#5 insert 30
//	run 3:  b#6 delete 20
//
// [Runs] holds one [Batch] of each run, and works through them a window of keys at a time. If each run here is one
// batch, their last keys are d, c and b. The least of these ends the first window, since run 3 might go on with any key
// above b. The window's records are sorted by key, and those of one key by sequence: a#1 a#4, b#2 b#6. The [Engine] then
// says what they come to:
//
//	key  Deduplicate     Aggregation, with Sum
//	a    5, from a#4     15
//	b    no row          0, as the delete retracts 20
//	c    30              30
//	d    40              40
//
// A row that is one record as it stands, such as a#4 or c#5, is marked in its batch's Live. A row that is computed from
// several records is folded: Runs only reports which records they are, and [Folding] later computes the columns
// that a read asks for. So merging needs none but the key, kind and ordering columns.
package runs
