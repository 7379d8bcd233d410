package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// MaxBytes is the size of the largest config file.
const MaxBytes = 4 << 20

// No error here repeats a value, since people do write passwords where hashes belong.

// noBreakSpace finds one where YAML needs a space, as text from a web page has.
var noBreakSpace = regexp.MustCompile(`(?m)^ *(-|[\w.-]+:)? *\x{a0}`)

// document returns the file's one YAML document.
func (f *File) document(data []byte) (*yaml.Node, error) {
	if len(data) > MaxBytes {
		return nil, fault.New(fault.Invalid, "%s is over %d MiB, which is too large for a config file", f.path, MaxBytes>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fault.New(fault.Invalid, "%s: %w", f.path, err)
	}
	if at := noBreakSpace.FindIndex(data); at != nil {
		return nil, f.errorAt(1+bytes.Count(data[:at[0]], []byte("\n")), "replace the no-break space (U+00A0) with a plain one")
	}
	documents, err := decode(data)
	switch {
	case err != nil:
		line, hint := diagnose(data)
		return nil, f.errorAt(line, "this is not valid YAML: %s", hint)
	case len(documents) == 0:
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	case len(documents) > 1:
		return nil, f.errorAt(documents[1].Line, "a second YAML document starts here; remove the --- above it")
	}
	return documents[0], nil
}

// decode returns the documents that are not empty.
func decode(data []byte) (documents []*yaml.Node, err error) {
	defer fault.Recover(&err)
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, slices.DeleteFunc(document.Content, isNull)...)
	}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// nameStart stops before whatever follows a name by mistake, such as a value with no space before it.
var nameStart = regexp.MustCompile(`^[\pL\pN_.-]{0,64}`)

// eachEntry visits a mapping, whose keys must be among names unless that is nil.
func (f *File) eachEntry(node *yaml.Node, what string, names []string, visit func(key, value *yaml.Node) error) error {
	if node = resolve(node); isNull(node) {
		return nil
	} else if node.Kind != yaml.MappingNode {
		return f.errorAt(node.Line, `%s must be lines of "name: value", with a space after the colon`, what)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		name := nameStart.FindString(key.Value)
		switch {
		case key.Kind != yaml.ScalarNode || key.Value == "<<":
			return f.errorAt(key.Line, "expected a name")
		case names != nil && !slices.Contains(names, key.Value) && slices.Contains(names, name):
			return f.errorAt(key.Line, "put a colon and a space after %s", name)
		case names != nil && !slices.Contains(names, key.Value):
			return f.errorAt(key.Line, "unknown name %q%s", name, hint(name, names))
		case lines[key.Value] > 0:
			return f.errorAt(key.Line, "%q is on line %d too", name, lines[key.Value])
		}
		lines[key.Value] = key.Line
		if err := visit(key, resolve(pair[1])); err != nil {
			return err
		}
	}
	return nil
}

// hint takes "token" for "token-hash", which is more edits away than "read" is.
func hint(name string, names []string) string {
	stem := strings.TrimSuffix(strings.ToLower(name), "s")
	if longer := slices.DeleteFunc(slices.Clone(names), func(n string) bool { return !strings.HasPrefix(n, stem) }); len(longer) > 0 {
		names = longer
	}
	return fault.Hint(name, names)
}

// text returns a single value.
func (f *File) text(name string, node *yaml.Node) (string, error) {
	switch {
	case node.Kind != yaml.ScalarNode:
		return "", f.errorAt(node.Line, "%s takes one value", name)
	case isNull(node) || node.Value == "":
		return "", f.errorAt(node.Line, "%s has no value", name)
	case strings.Contains(strings.TrimSpace(node.Value), "\n"):
		return "", f.errorAt(node.Line, "%s takes a value of one line", name)
	}
	return strings.TrimSpace(node.Value), nil
}

// list returns the values of a list, or a single one, as nodes that hold only their text and line.
func (f *File) list(name string, node *yaml.Node) (items []yaml.Node, err error) {
	nodes := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		nodes = node.Content
	}
	for _, item := range nodes {
		if item = resolve(item); item.Kind != yaml.ScalarNode {
			return nil, f.errorAt(item.Line, "%s takes a list of plain values; write one with a name as NAME=VALUE", name)
		}
		value, err := f.text(name, item)
		if err != nil {
			return nil, err
		}
		items = append(items, yaml.Node{Value: value, Line: item.Line})
	}
	return items, nil
}
