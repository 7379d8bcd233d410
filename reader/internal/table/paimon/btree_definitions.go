package paimon

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const btreeColumnsOption = "pk-btree.index.columns"

// indexColumnOptions list the columns of each kind of index. A column may have only one.
var indexColumnOptions = []string{btreeColumnsOption, "pk-bitmap.index.columns", "pk-vector.index.columns", "pk-full-text.index.columns"}

// btreeColumns returns the columns that a schema defines BTrees on, or the rule that the definitions break.
func btreeColumns(s *schema) (columns []field, _ error) {
	o := s.options
	names := o.list(btreeColumnsOption)
	if len(names) == 0 {
		return nil, nil
	}
	if buckets, err := o.number("bucket", -1); err != nil || buckets <= 0 && buckets != postponed || len(s.primaryKeys) == 0 || !o.hasDeletionVectors() {
		return nil, fmt.Errorf("%s needs a primary key, fixed or postponed buckets, and deletion vectors", btreeColumnsOption)
	}
	var all []string
	for _, option := range indexColumnOptions {
		for _, name := range o.list(option) {
			if slices.Contains(all, name) {
				return nil, fmt.Errorf("%s names the column %q, which has an index already", option, name)
			}
			all = append(all, name)
		}
	}
	for _, name := range names {
		f, ok := s.field(name)
		if !ok {
			return nil, fmt.Errorf("%s names the column %q, which does not exist", btreeColumnsOption, name)
		}
		if !f.Type.isIndexable() {
			return nil, fmt.Errorf("%s names the column %q, whose type %s cannot be indexed", btreeColumnsOption, name, f.Type.name)
		}
		if err := checkColumnOptions(o, "fields."+name+".pk-btree.index.options"); err != nil {
			return nil, err
		}
		columns = append(columns, f)
	}
	return columns, nil
}

// checkColumnOptions checks a JSON object of one index's options. They only bear on how it is written.
func checkColumnOptions(o options, option string) error {
	if strings.TrimSpace(o[option]) == "" {
		return nil
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal([]byte(o[option]), &given); err != nil || given == nil {
		return fmt.Errorf("%s is not a JSON object", option)
	}
	for name, raw := range given {
		value := string(raw)
		if strings.TrimSpace(name) == "" || value == "null" || raw[0] == '{' || raw[0] == '[' {
			return fmt.Errorf("%s needs a name and a plain value for %q", option, name)
		}
		_ = json.Unmarshal(raw, &value) // a number or a boolean keeps its JSON text
		if !strings.HasPrefix(name, "btree-index.") && !strings.HasPrefix(name, "fields.") {
			name = "btree-index." + name
		}
		if o.text(name, value) != value {
			return fmt.Errorf("%s sets %s=%s, and the table has %s", option, name, value, o[name])
		}
	}
	return nil
}
