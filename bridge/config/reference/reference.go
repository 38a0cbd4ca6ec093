// Package reference describes the features' options, as a JSON schema and as a
// page of the manual, from the structs that hold them.
package reference

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers"
)

type object = map[string]any

// outline returns the options at the top level, and each feature's section, with their defaults.
func outline(features []handlers.Feature) (top, sections []config.Field) {
	for _, feature := range features {
		sections = append(sections, config.FieldOf(feature.Name, feature.Options()))
	}
	return new(config.Options).TopLevel(sections), sections
}

// defaultJSON writes an unset list or map as an empty one.
func defaultJSON(o config.Field) json.RawMessage {
	data, err := json.Marshal(o.Value.Interface())
	if err != nil {
		panic(err) // options come from JSON
	}
	if string(data) == "null" {
		return json.RawMessage(cmp.Or(map[reflect.Kind]string{reflect.Slice: "[]", reflect.Map: "{}"}[o.Value.Kind()], "null"))
	}
	return data
}

// Schema returns the JSON schema of the plugin's options.
func Schema(features []handlers.Feature) []byte {
	schema := objectSchema(slices.Concat(outline(features)))
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", "Options of opencode-tare"
	data, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		panic(err) // it holds only what JSON can
	}
	return append(data, '\n')
}

func objectSchema(members []config.Field) object {
	properties := object{"$schema": object{"type": "string"}}
	for _, member := range members {
		properties[member.Key] = schemaOf(member)
	}
	return object{"type": "object", "properties": properties, "additionalProperties": false}
}

func schemaOf(o config.Field) (schema object) {
	if members := o.Members(); members != nil {
		schema = objectSchema(members)
	} else {
		schema = typeSchema(o.Value.Type(), o.Enum)
		if words := shorthands(o); len(words) > 0 {
			schema = object{"anyOf": []object{schema, {"type": "string", "enum": words}}}
		}
		schema["default"] = defaultJSON(o)
	}
	if o.Doc != "" {
		schema["description"] = o.Doc
	}
	return schema
}

var quotedWord = regexp.MustCompile(`"(\w+)"`)

// shorthands returns the words, such as "all", that may stand for a list: those
// that its description quotes and its type accepts.
func shorthands(o config.Field) (words []string) {
	for _, match := range quotedWord.FindAllStringSubmatch(o.Doc, -1) {
		if o.Value.Kind() == reflect.Slice && json.Unmarshal([]byte(match[0]), reflect.New(o.Value.Type()).Interface()) == nil {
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
	case config.ReadsItself(t): // such as a duration, which is "5m" or a number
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
