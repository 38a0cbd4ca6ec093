package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/search"
)

// A field is one option, or one section of them, and where its value goes.
type field struct {
	key   string
	value reflect.Value
	enum  string
	top   string
}

// A fault is one key that was passed over.
type fault struct {
	message string
	// foreignKey is set if the key is neither an option nor a misspelling of one.
	foreignKey string
}

func fieldsOf(section reflect.Value) []field {
	var fields []field
	for _, declared := range reflect.VisibleFields(section.Type()) {
		key, _, _ := strings.Cut(declared.Tag.Get("json"), ",")
		if key != "" && key != "-" {
			fields = append(fields, field{key, section.FieldByIndex(declared.Index), declared.Tag.Get("enum"), declared.Tag.Get("top")})
		}
	}
	return fields
}

// applyObject sets fields one at a time, so that a bad value spoils no other.
func applyObject(fields []field, raw json.RawMessage, prefix string) []fault {
	var given map[string]json.RawMessage
	if json.Unmarshal(raw, &given) != nil {
		return []fault{notAnObject(fields, prefix)}
	}
	delete(given, "$schema")

	var faults []fault
	var known []string
	for _, field := range fields {
		known = append(known, field.key)
		value, found := given[field.key]
		delete(given, field.key)
		if found && string(value) != "null" {
			faults = append(faults, field.apply(value, prefix+field.key)...)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		message := fmt.Sprintf("%q is not an option. %s", prefix+key, suggest(key, fields, known, prefix))
		unknown := fault{message: message}
		if search.Misspelt(key, known) == "" {
			unknown.foreignKey = prefix + key
		}
		faults = append(faults, unknown)
	}
	return faults
}

func notAnObject(fields []field, prefix string) fault {
	name := "the options"
	if prefix != "" {
		name = fmt.Sprintf("%q", strings.TrimSuffix(prefix, "."))
	}
	return fault{message: fmt.Sprintf(`%s must be an object, such as {"%s": …}.`, name, fields[0].key)}
}

// suggest names the likely fix for an unknown key: a section, or a spelling.
func suggest(key string, fields []field, known []string, prefix string) string {
	var sections []string
	for _, outer := range fields {
		if outer.isSection() && slices.ContainsFunc(fieldsOf(outer.value), func(inner field) bool { return inner.key == key }) {
			sections = append(sections, fmt.Sprintf("%q", prefix+outer.key))
		}
	}
	if len(sections) > 0 {
		return "Move it into " + strings.Join(sections, " or ") + "."
	}
	if near := search.Nearest(key, known, 1); len(near) > 0 {
		return fmt.Sprintf("Did you mean %q?", prefix+near[0])
	}
	return "The keys here are " + strings.Join(known, ", ") + "."
}

func (f field) isSection() bool {
	_, custom := reflect.TypeAssert[json.Unmarshaler](f.value.Addr())
	return f.value.Kind() == reflect.Struct && !custom
}

func (f field) apply(raw json.RawMessage, name string) []fault {
	if f.isSection() {
		return applyObject(fieldsOf(f.value), raw, name+".")
	}
	parsed := reflect.New(f.value.Type())
	err := json.Unmarshal(raw, parsed.Interface())
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return []fault{{message: fmt.Sprintf("%q must be %s.", name, f.expected())}}
	}
	if err != nil {
		return []fault{{message: fmt.Sprintf("%q: %v.", name, err)}}
	}
	if !f.allows(parsed.Elem()) {
		return []fault{{message: fmt.Sprintf("%q must be %s.", name, f.expected())}}
	}
	f.value.Set(parsed.Elem())
	return nil
}

// allows checks a string, or each one in a list, against the field's enum.
func (f field) allows(value reflect.Value) bool {
	switch {
	case f.enum == "":
		return true
	case value.Kind() == reflect.Slice:
		for _, item := range value.Seq2() {
			if !f.allows(item) {
				return false
			}
		}
		return true
	default:
		return slices.Contains(strings.Split(f.enum, ","), value.String())
	}
}

func (f field) expected() string {
	choices := `"` + strings.ReplaceAll(f.enum, ",", `", "`) + `"`
	switch kind := f.value.Kind(); {
	case f.enum != "" && kind == reflect.Slice:
		return "a list of any of " + choices
	case f.enum != "":
		return "one of " + choices
	case kind == reflect.Bool:
		return "true or false, without quotes"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Slice:
		return `a list of strings, such as ["a", "b"]`
	case kind == reflect.Map:
		return `an object of strings, such as {"a": "b"}`
	default:
		return "a whole number from 0 up, without quotes"
	}
}
