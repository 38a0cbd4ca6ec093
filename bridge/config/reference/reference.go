// Package reference describes the features' options, as a JSON schema and as a
// page of the manual, from the structs that hold them.
package reference

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

type object = map[string]any

// An option is one key, or a section of further options.
type option struct {
	key, doc string
	// top is another key for it, at the top level.
	top     string
	enum    []string
	value   reflect.Value
	members []option
}

// debug is the one option that belongs to no feature.
var debug = option{key: "debug", doc: "Write debug lines to Tare's log, which `tare logs` shows.", value: reflect.ValueOf(false)}

func sectionsOf(features []handlers.Feature) []option {
	var sections []option
	for _, feature := range features {
		defaults := reflect.ValueOf(feature.Options()).Elem()
		sections = append(sections, option{key: feature.Name, value: defaults, members: membersOf(defaults)})
	}
	return sections
}

func membersOf(section reflect.Value) []option {
	if section.Kind() != reflect.Struct || readsItself(section.Type()) {
		return nil
	}
	members := []option{}
	for _, field := range reflect.VisibleFields(section.Type()) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" || key == "-" {
			continue
		}
		value := section.FieldByIndex(field.Index)
		enum := strings.FieldsFunc(field.Tag.Get("enum"), func(r rune) bool { return r == ',' })
		members = append(members, option{key, field.Tag.Get("doc"), field.Tag.Get("top"), enum, value, membersOf(value)})
	}
	return members
}

func readsItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// topLevel lists the options outside the sections.
func topLevel(sections []option) []option {
	top := []option{debug}
	for _, section := range sections {
		for _, member := range section.members {
			if member.top != "" {
				member.key, member.doc = member.top, fmt.Sprintf("The same as `%s.%s`. %s", section.key, member.key, member.doc)
				top = append(top, member)
			}
		}
	}
	return top
}

// defaultJSON writes an unset list or map as an empty one.
func (o option) defaultJSON() json.RawMessage {
	data, err := json.Marshal(o.value.Interface())
	if err != nil {
		panic(err) // options come from JSON
	}
	if string(data) == "null" {
		return json.RawMessage(cmp.Or(map[reflect.Kind]string{reflect.Slice: "[]", reflect.Map: "{}"}[o.value.Kind()], "null"))
	}
	return data
}

// Schema returns the JSON schema of the plugin's options.
func Schema(features []handlers.Feature) []byte {
	sections := sectionsOf(features)
	schema := option{members: append(topLevel(sections), sections...)}.schema()
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", "Options of opencode-tare"
	data, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		panic(err) // it holds only what JSON can
	}
	return append(data, '\n')
}

func (o option) schema() object {
	var schema object
	if o.members == nil {
		schema = typeSchema(o.value.Type(), o.enum)
		if words := o.shorthands(); len(words) > 0 {
			schema = object{"anyOf": []object{schema, {"type": "string", "enum": words}}}
		}
		schema["default"] = o.defaultJSON()
	} else {
		properties := object{"$schema": object{"type": "string"}}
		for _, member := range o.members {
			properties[member.key] = member.schema()
		}
		schema = object{"type": "object", "properties": properties, "additionalProperties": false}
	}
	if o.doc != "" {
		schema["description"] = o.doc
	}
	return schema
}

var quotedWord = regexp.MustCompile(`"(\w+)"`)

// shorthands returns the words, such as "all", that may stand for a list: those
// that its description quotes and its type accepts.
func (o option) shorthands() (words []string) {
	for _, match := range quotedWord.FindAllStringSubmatch(o.doc, -1) {
		if o.value.Kind() == reflect.Slice && json.Unmarshal([]byte(match[0]), reflect.New(o.value.Type()).Interface()) == nil {
			words = append(words, match[1])
		}
	}
	return words
}

func typeSchema(t reflect.Type, enum []string) object {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Slice:
		return object{"type": "array", "items": typeSchema(t.Elem(), enum)}
	case t.Kind() == reflect.Map:
		return object{"type": "object", "additionalProperties": typeSchema(t.Elem(), enum)}
	case readsItself(t): // such as a duration, which is "5m" or a number
		return object{"type": []string{"string", "number"}}
	case len(enum) > 0:
		return object{"type": "string", "enum": enum}
	case t.Kind() == reflect.String:
		return object{"type": "string"}
	case t.Kind() == reflect.Bool:
		return object{"type": "boolean"}
	case zero.CanUint():
		return object{"type": "integer", "minimum": 0}
	case zero.CanInt():
		return object{"type": "integer"}
	default:
		panic(fmt.Sprintf("the reference cannot describe an option of type %s", t))
	}
}
