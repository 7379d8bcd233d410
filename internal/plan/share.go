package plan

import "reflect"

// Extend makes s use the lists of an earlier snapshot if it only adds splits after that one's, and
// reports whether they are now in the same memory. It is for whoever planned both, before s is used.
func (s *Snapshot) Extend(earlier *Snapshot) bool {
	splits, parts := len(earlier.Splits), len(earlier.Parts)
	if earlier.extended || splits == 0 || splits > len(s.Splits) || parts > len(s.Parts) ||
		!reflect.DeepEqual(earlier.Splits, s.Splits[:splits]) || !reflect.DeepEqual(earlier.Parts, s.Parts[:parts]) {
		return false
	}
	earlier.extended = true
	s.Splits, s.Parts = append(earlier.Splits, s.Splits[splits:]...), append(earlier.Parts, s.Parts[parts:]...)
	return &s.Parts[0] == &earlier.Parts[0]
}
