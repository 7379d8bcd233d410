package hudi

import (
	"strings"

	"github.com/lakeflight/lakeflight/internal/storage"
)

// watch notes the timeline's listing. Of a long one, a write can change only the end, or the files of an action
// that is pending. The end reaches some way back, as writers that run at once do not appear in order of time.
func (t *timeline) watch(w *storage.Watch, store storage.Store, dir string) {
	const recentNames = 200
	names := strings.FieldsFunc(t.listing, func(r rune) bool { return r == '\n' })
	var after string
	if len(names) > recentNames {
		after = names[len(names)-recentNames]
	}
	selections := []storage.Selection{{After: after}}
	for _, time := range t.times {
		if t.writes[time].file == "" && time <= after {
			selections = append(selections, storage.Selection{Prefix: time})
		}
	}
	w.Names(store, dir, names, selections...)
}
