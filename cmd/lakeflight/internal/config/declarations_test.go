package config

import (
	"fmt"
	"strings"
	"testing"
)

const declarations = `keys:
  sales.orders: id
  2024: &pair [tenant, no]
  "my 订单": "a,b"
indexes:
  sales.orders:
    - include: ["*"]
    - on: email
      include: [name, city]
    - "on": *pair
  events: {on: id, include: name}
  trips:
    - {}
`

func TestDeclarationsAreRead(t *testing.T) {
	want := `map["2024":["tenant" "no"] "my 订单":["a,b"] "sales.orders":["id"]] [{"sales.orders" [] ["*"]} ` +
		`{"sales.orders" ["email"] ["name" "city"]} {"sales.orders" ["tenant" "no"] []} {"events" ["id"] ["name"]} {"trips" [] []}]`
	for _, text := range []string{declarations, "\ufeff" + strings.ReplaceAll(declarations, "\n", "\r\n")} {
		f, _, err := parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%q %q", f.Keys, f.Indexes); got != want {
			t.Errorf("got\n%s; want\n%s", got, want)
		}
	}
}

func TestBadDeclarationsGiveTheLine(t *testing.T) {
	const key, index = "keys:\n  t: ", "indexes:\n  t:\n    - "
	for text, want := range map[string]string{
		"key:\n  t: id":                        `1: unknown name "key"; the nearest is "keys"`,
		"index:\n  t: id":                      `1: unknown name "index"; the nearest is "indexes"`,
		"keys: [t=id]":                         `1: keys must be lines of "name: value"`,
		"keys:\n  '': id":                      "2: a table's name cannot be empty",
		"keys:\n  “t”: id":                     "2: use straight quotes",
		key:                                    "2: a key has no value",
		key + "[]":                             "2: a key takes a column, or a list",
		key + "{on: id}":                       "2: a key takes a column, or a list",
		key + "a, b":                           "2: put several columns in a list",
		key + "[a, a]":                         `2: the column "a" is named twice`,
		key + `"*"`:                            "2: a key must name each of its columns",
		key + "a\n  t: b":                      `3: "t" is on line 2 too`,
		"indexes:\n  - table: t":               `2: indexes must be lines of "name: value"`,
		"indexes:\n  t:":                       "2: write each of a table's indexes as",
		"indexes:\n  t: []":                    "2: write each of a table's indexes as",
		"indexes:\n  t: [a, b]":                "2: write each of a table's indexes as",
		index + "on:a":                         "3: write each of a table's indexes as",
		index + "on:":                          "3: on has no value",
		index + "on: a\n      includes: b":     `4: unknown name "includes"; the nearest is "include"`,
		index + "on: a\n      include: *":      "4: this is not valid YAML: put quotes",
		index + "include: [“*”]":               "3: use straight quotes",
		index + `include: ["*", a]`:            `3: include: "*" stands for all columns`,
		index + "on: [a, b]\n    - on: [b, a]": "4: line 3 has an index on the same columns",
	} {
		if _, _, err := parse(text); err == nil || !strings.HasPrefix(err.Error(), "f.yaml, line "+want) {
			t.Errorf("%q: got %v, want line %s", text, err, want)
		}
	}
}
