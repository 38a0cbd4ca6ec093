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

// A Field is one option, or one section of them, as its struct declares it.
type Field struct {
	Key, Doc string
	// Top is another key for it, at the top level.
	Top string
	// Enum holds the only strings that it takes, or nothing.
	Enum  []string
	Value reflect.Value
}

// A fault is one key that was passed over.
type fault struct {
	message string
	// foreignKey is set if the key is neither an option nor a misspelling of one.
	foreignKey string
}

// FieldOf returns a pointer to a struct of options as the section with a key.
func FieldOf(key string, options any) Field {
	return Field{Key: key, Value: reflect.ValueOf(options).Elem()}
}

// Members lists a section's options. Any other field has none.
func (f Field) Members() (members []Field) {
	if f.Value.Kind() != reflect.Struct || ReadsItself(f.Value.Type()) {
		return nil
	}
	for _, declared := range reflect.VisibleFields(f.Value.Type()) {
		if key, _, _ := strings.Cut(declared.Tag.Get("json"), ","); key != "" && key != "-" {
			enum := strings.FieldsFunc(declared.Tag.Get("enum"), func(r rune) bool { return r == ',' })
			members = append(members, Field{key, declared.Tag.Get("doc"), declared.Tag.Get("top"), enum, f.Value.FieldByIndex(declared.Index)})
		}
	}
	return members
}

// ReadsItself is true of a type that decides for itself what JSON it takes.
func ReadsItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// TopLevel lists the options that stand beside the sections: debug, and those of theirs that have a Top.
func (o *Options) TopLevel(sections []Field) []Field {
	top := []Field{{Key: "debug", Doc: "Write debug lines to Tare's log, which `tare logs` shows.", Value: reflect.ValueOf(&o.Debug).Elem()}}
	for _, section := range sections {
		for _, member := range section.Members() {
			if member.Top != "" {
				member.Key, member.Doc = member.Top, fmt.Sprintf("The same as `%s.%s`. %s", section.Key, member.Key, member.Doc)
				top = append(top, member)
			}
		}
	}
	return top
}

// applyObject sets fields one at a time, so that a bad value spoils no other.
func applyObject(fields []Field, raw json.RawMessage, prefix string) []fault {
	var given map[string]json.RawMessage
	if json.Unmarshal(raw, &given) != nil {
		return []fault{notAnObject(fields, prefix)}
	}
	delete(given, "$schema")

	var faults []fault
	var known []string
	for _, field := range fields {
		known = append(known, field.Key)
		value, found := given[field.Key]
		delete(given, field.Key)
		if found && string(value) != "null" {
			faults = append(faults, field.apply(value, prefix+field.Key)...)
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

func notAnObject(fields []Field, prefix string) fault {
	name := "the options"
	if prefix != "" {
		name = fmt.Sprintf("%q", strings.TrimSuffix(prefix, "."))
	}
	return fault{message: fmt.Sprintf(`%s must be an object, such as {"%s": …}.`, name, fields[0].Key)}
}

// suggest names the likely fix for an unknown key: a section, or a spelling.
func suggest(key string, fields []Field, known []string, prefix string) string {
	var sections []string
	for _, outer := range fields {
		if slices.ContainsFunc(outer.Members(), func(inner Field) bool { return inner.Key == key }) {
			sections = append(sections, fmt.Sprintf("%q", prefix+outer.Key))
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

func (f Field) apply(raw json.RawMessage, name string) []fault {
	if members := f.Members(); members != nil {
		return applyObject(members, raw, name+".")
	}
	parsed := reflect.New(f.Value.Type())
	err := json.Unmarshal(raw, parsed.Interface())
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped || err == nil && !f.allows(parsed.Elem()) {
		return []fault{{message: fmt.Sprintf("%q must be %s.", name, f.expected())}}
	} else if err != nil {
		return []fault{{message: fmt.Sprintf("%q: %v.", name, err)}}
	}
	f.Value.Set(parsed.Elem())
	return nil
}

// allows checks a string, or each one in a list, against the field's enum.
func (f Field) allows(value reflect.Value) bool {
	switch {
	case len(f.Enum) == 0:
		return true
	case value.Kind() == reflect.Slice:
		for _, item := range value.Seq2() {
			if !f.allows(item) {
				return false
			}
		}
		return true
	default:
		return slices.Contains(f.Enum, value.String())
	}
}

func (f Field) expected() string {
	choices := `"` + strings.Join(f.Enum, `", "`) + `"`
	switch kind := f.Value.Kind(); {
	case len(f.Enum) > 0 && kind == reflect.Slice:
		return "a list of any of " + choices
	case len(f.Enum) > 0:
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
