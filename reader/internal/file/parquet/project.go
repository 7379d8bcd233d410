package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Project returns the file with only the fields that the paths lead to through structs, so that the
// other members of those structs are not decoded. A path that leads nowhere is passed over.
func (f *File) Project(paths ...[]string) *File {
	footer, file := *f.footer, *f
	footer.roots, footer.fields = project(f.roots, paths)
	file.footer = &footer
	return &file
}

func project(nodes []*node, paths [][]string) (kept []*node, fields []arrow.Field) {
	for _, n := range nodes {
		var rests [][]string
		for _, path := range paths {
			if path[0] == n.field.Name {
				rests = append(rests, path[1:])
			}
		}
		if !slices.ContainsFunc(rests, func(rest []string) bool { return len(rest) == 0 }) {
			if n.field.Type.ID() != arrow.STRUCT {
				continue
			}
			children, members := project(n.children, rests)
			if children == nil {
				continue
			}
			n = &node{field: n.field, levels: n.levels, children: children}
			n.field.Type = arrow.StructOf(members...)
		}
		kept, fields = append(kept, n), append(fields, n.field)
	}
	return kept, fields
}
