package plan

import (
	"fmt"
	"slices"
)

// Overlay is a file with a row for each of a part's, whose columns replace the part's own.
type Overlay struct {
	Part
	// Columns are named as in the table.
	Columns []string
}

// WithOverlays returns the layout, which has no overlays, with these. No two share a column.
func (l *Layout) WithOverlays(overlays []Overlay) *Layout {
	if len(overlays) == 0 {
		return l
	}
	with := Layout{}
	if l != nil {
		with = *l
	}
	with.overlays, with.overlaid = overlays, map[string]int{}
	for i, overlay := range overlays {
		for _, name := range overlay.Columns {
			with.overlaid[name] = i
		}
		with.text += fmt.Sprintf("{%q %q%s}", overlay.Columns, overlay.String(), overlay.Layout)
	}
	return &with
}

// Overlays returns the files that hold some of a part's columns.
func (l *Layout) Overlays() []Overlay {
	if l == nil {
		return nil
	}
	return l.overlays
}

func (l *Layout) overlayOf(name string) *Overlay {
	if l == nil {
		return nil
	}
	if at, ok := l.overlaid[name]; ok {
		return &l.overlays[at]
	}
	return nil
}

// onlyOverlaid is Only. It leaves out the overlays of other columns, so an update of those keeps an index.
func (l *Layout) onlyOverlaid(columns []string) *Layout {
	var overlays []Overlay
	for _, overlay := range l.overlays {
		overlay.Columns = slices.DeleteFunc(slices.Clone(overlay.Columns), func(name string) bool { return !slices.Contains(columns, name) })
		if overlay.Layout = overlay.Layout.Only(overlay.Columns...); len(overlay.Columns) > 0 {
			overlays = append(overlays, overlay)
		}
	}
	own := *l
	own.overlays, own.overlaid = nil, nil
	return own.Only(columns...).WithOverlays(overlays)
}

// Holding returns the file that a part takes a column from: an overlay, or the part itself.
func (p *Part) Holding(name string) *Part {
	if overlay := p.Layout.overlayOf(name); overlay != nil {
		return &overlay.Part
	}
	return p
}
