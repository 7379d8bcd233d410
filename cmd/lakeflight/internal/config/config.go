// Package config reads the config file of the serve command. docs/operations.md describes it.
package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/internal/access"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// File is what a config file holds besides flags.
type File struct {
	Tables  []string
	Users   []access.User
	Keys    map[string][]string
	Indexes []engine.DeclaredIndex

	path string
	// settings holds where each flag, table and user came from.
	settings []setting
}

type setting struct {
	// mention is how an error would name it.
	mention string
	line    int
}

// Parse sets the flags that the file names, except those that are set already, and returns the rest.
// The path is for messages.
func Parse(path string, data []byte, flags *pflag.FlagSet) (*File, error) {
	f := &File{path: path}
	root, err := f.document(data)
	if err != nil {
		return nil, err
	}
	names := []string{"tables", "users", "keys", "indexes"}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "config" && flag.Name != "help" {
			names = append(names, flag.Name)
		}
	})
	return f, f.eachEntry(root, "the file", names, func(key, value *yaml.Node) error {
		switch key.Value {
		case "tables":
			return f.readTables(value)
		case "users":
			return f.readUsers(value)
		case "keys":
			return f.readKeys(value)
		case "indexes":
			return f.readIndexes(value)
		}
		return f.setFlag(flags, key, value)
	})
}

func (f *File) errorAt(line int, format string, args ...any) error {
	return fault.New(fault.Invalid, "%s, line %d: %w", f.path, line, fmt.Errorf(format, args...))
}

// Locate adds the line to an error that was found later, if it is about something that the file set.
func (f *File) Locate(err error) error {
	if f == nil || err == nil {
		return err
	}
	line, first := 0, len(err.Error())
	for _, s := range f.settings {
		if at := strings.Index(words(err.Error()), words(s.mention)); at >= 0 && at < first {
			line, first = s.line, at
		}
	}
	if line == 0 {
		return err
	}
	return f.errorAt(line, "%w", err)
}

var punctuation = strings.NewReplacer(`"`, " ", ":", " ", ";", " ", ",", " ")

// words puts spaces around each word of a text, so that only whole ones are found.
func words(text string) string { return " " + punctuation.Replace(text) + " " }

func (f *File) readTables(node *yaml.Node) error {
	items, err := f.list("tables", node)
	for _, item := range items {
		f.Tables = append(f.Tables, item.Value)
		f.settings = append(f.settings, setting{item.Value, item.Line})
		if _, location, named := strings.Cut(item.Value, "="); named {
			f.settings = append(f.settings, setting{location, item.Line})
		}
	}
	return err
}

func (f *File) setFlag(flags *pflag.FlagSet, key, node *yaml.Node) error {
	flag := flags.Lookup(key.Value)
	slice, isSlice := flag.Value.(pflag.SliceValue)
	kind := flag.Value.Type()
	if repeats := isSlice || kind == "func" || strings.HasPrefix(kind, "stringTo"); !repeats {
		if _, err := f.text(flag.Name, node); err != nil {
			return err
		}
	}
	items, err := f.list(flag.Name, node)
	if err != nil || flag.Changed {
		return err
	}
	f.settings = append(f.settings, setting{"--" + flag.Name, key.Line})
	if flag.Changed = true; isSlice {
		err = slice.Replace(nil)
	}
	for _, item := range items {
		if isSlice { // Set would cut the item at its commas
			err = slice.Append(item.Value)
		} else {
			err = flag.Value.Set(item.Value)
		}
		if err != nil {
			return f.errorAt(item.Line, "%s: %s", flag.Name, advice(kind, err))
		}
	}
	return err
}

// advice replaces the errors of Go's parsers, which do not say what to write.
func advice(kind string, err error) string {
	switch {
	case kind == "bool":
		return "use true or false"
	case kind == "duration":
		return "use a time with its unit, such as 500ms, 30s or 5m"
	case strings.HasPrefix(kind, "int") || strings.HasPrefix(kind, "uint"):
		return "use a whole number, in digits alone"
	}
	return err.Error()
}

var userFields = []string{"password-hash", "token-hash", "certificate", "read", "index"}

func (f *File) readUsers(node *yaml.Node) error {
	directory := access.NewDirectory()
	err := f.eachEntry(node, "users", nil, func(name, fields *yaml.Node) error {
		user := access.User{Name: name.Value}
		err := f.eachEntry(fields, "a user", userFields, func(key, value *yaml.Node) error { return f.readUserField(&user, key.Value, value) })
		if err != nil {
			return err
		}
		if err := directory.Add(user); err != nil {
			return f.errorAt(name.Line, "%w", err)
		}
		f.Users = append(f.Users, user)
		f.settings = append(f.settings, setting{"user " + strconv.Quote(user.Name), name.Line})
		return nil
	})
	if err == nil && len(f.Users) == 0 {
		return f.errorAt(node.Line, "users names nobody; to serve without authentication, remove it")
	}
	return err
}

func (f *File) readUserField(user *access.User, name string, node *yaml.Node) (err error) {
	if name == "password-hash" {
		if user.PasswordHash, err = f.text(name, node); err != nil {
			return err
		}
	}
	items, err := f.list(name, node)
	for _, item := range items {
		switch name {
		case "password-hash":
			err = access.CheckPasswordHash(item.Value)
		case "token-hash":
			user.TokenHashes, err = append(user.TokenHashes, item.Value), access.CheckTokenHash(item.Value)
		case "certificate":
			user.Certificates = append(user.Certificates, item.Value)
		case "read":
			user.Read, err = append(user.Read, item.Value), checkPattern(node, item.Value)
		case "index":
			user.Index, err = append(user.Index, item.Value), checkPattern(node, item.Value)
		}
		if err != nil {
			return f.errorAt(item.Line, "%w", err)
		}
	}
	return err
}

// checkPattern refuses slips that would silently grant nothing.
func checkPattern(node *yaml.Node, pattern string) error {
	if node.Kind == yaml.ScalarNode && strings.Contains(pattern, ",") {
		return errors.New(`put patterns in a list, as in ["a.*", "b.*"]`)
	}
	if hasCurlyQuote(pattern) {
		return errors.New("use straight quotes around a pattern")
	}
	return nil
}
