package runmerge

import (
	"reflect"
	"testing"

	"github.com/lakeflight/lakeflight/merge/runs"
)

// change gives each value within v another in turn, and calls visit with its name.
func change(t *testing.T, name string, v reflect.Value, visit func(name string)) {
	t.Helper()
	before := reflect.ValueOf(v.Interface())
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			change(t, name+"."+v.Type().Field(i).Name, v.Field(i), visit)
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		change(t, name, v.Index(0), visit)
	case reflect.Map:
		element := reflect.New(v.Type().Elem()).Elem()
		v.Set(reflect.MakeMap(v.Type()))
		change(t, name, element, func(name string) {
			v.SetMapIndex(reflect.ValueOf("column"), element)
			visit(name)
		})
	case reflect.Bool:
		v.SetBool(true)
		visit(name)
	case reflect.String:
		v.SetString("changed")
		visit(name)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
		visit(name)
	}
	v.Set(before)
}

func TestEveryRuleIsInTheIdentity(t *testing.T) {
	var rules Rules
	seen := map[string]string{string(rules.appendIdentity(nil)): "no change"}
	note := func(name string) {
		identity := string(rules.appendIdentity(nil))
		if other, taken := seen[identity]; taken {
			t.Errorf("%s has the identity of %s", name, other)
		}
		seen[identity] = name
	}
	// A field that is left out of a column or a group would give one of these.
	rules.Engine.Columns = map[string]runs.Column{"column": {}}
	note("an empty column")
	rules.Engine = runs.Engine{Groups: []runs.Group{{}}}
	note("an empty group")
	rules.Engine = runs.Engine{}
	change(t, "Rules", reflect.ValueOf(&rules).Elem(), note)
}
