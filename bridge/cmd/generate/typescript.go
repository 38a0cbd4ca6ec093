package main

import (
	"cmp"
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"
)

// namesInLoader holds the types whose Go name would mislead there.
var namesInLoader = map[string]string{
	"bridge.requestParams": "Request",
	"handlers.Result":      "ToolResult",
}

// typeScript writes Go types as encoding/json treats them, and collects a
// declaration for each named one.
type typeScript struct {
	constants    map[types.Type][]string
	names        map[*types.Named]string
	declarations map[string]string
}

func newTypeScript(constants map[types.Type][]string) typeScript {
	return typeScript{constants, map[*types.Named]string{}, map[string]string{}}
}

// allOf returns the type that satisfies every one of several callers.
func (ts typeScript) allOf(all []types.Type) string {
	var written []string
	for _, one := range all {
		written = append(written, ts.of(one))
	}
	slices.Sort(written)
	return cmp.Or(strings.Join(slices.Compact(written), " & "), "unknown")
}

func (ts typeScript) of(goType types.Type) string {
	switch goType := types.Unalias(goType).(type) {
	case *types.Named:
		return ts.declare(goType)
	case *types.Basic:
		switch {
		case goType.Info()&types.IsBoolean != 0:
			return "boolean"
		case goType.Info()&types.IsNumeric != 0:
			return "number"
		}
		return "string"
	case *types.Pointer:
		return "(" + ts.of(goType.Elem()) + " | null)"
	case *types.Slice:
		return ts.of(goType.Elem()) + "[]"
	case *types.Map:
		return "Record<string, " + ts.of(goType.Elem()) + ">"
	case *types.Struct:
		return "{ " + strings.Join(ts.fieldsOf(goType), "; ") + " }"
	}
	return "unknown"
}

// declare returns a named type's name in TypeScript.
func (ts typeScript) declare(named *types.Named) string {
	if name, declared := ts.names[named]; declared {
		return name
	}
	fields, isStruct := named.Underlying().(*types.Struct)
	switch {
	case hasOwnEncoding(named):
		return "unknown"
	case !isStruct && ts.constants[named] == nil:
		return ts.of(named.Underlying())
	}
	pkg, goName := named.Obj().Pkg().Name(), named.Obj().Name()
	name := cmp.Or(namesInLoader[pkg+"."+goName], capitalised(goName))
	if pkg != "bridge" && pkg != "handlers" {
		name = capitalised(pkg) + name // two features may well choose the same name
	}
	ts.names[named] = name

	definition := strings.Join(ts.constants[named], " | ")
	if isStruct {
		definition = "{\n  " + strings.Join(ts.fieldsOf(fields), ";\n  ") + ";\n}"
	}
	// Should two types come to one name, tsc refuses the file.
	ts.declarations[name] += fmt.Sprintf("/** %s.%s */\nexport type %s = %s;\n", pkg, goName, name, definition)
	return name
}

func (ts typeScript) fieldsOf(goStruct *types.Struct) (written []string) {
	for i := range goStruct.NumFields() {
		field := goStruct.Field(i)
		key, options, _ := strings.Cut(reflect.StructTag(goStruct.Tag(i)).Get("json"), ",")
		inner, isStruct := field.Type().Underlying().(*types.Struct)
		switch {
		case field.Embedded() && isStruct && key == "":
			written = append(written, ts.fieldsOf(inner)...)
		case field.Exported() && key != "-":
			// Go reads a key in any case, and the loader writes it in lower case.
			key = cmp.Or(key, strings.ToLower(field.Name()))
			if strings.Contains(options, "omit") {
				key += "?"
			}
			written = append(written, key+": "+ts.of(field.Type()))
		}
	}
	return written
}

// hasOwnEncoding holds for json.RawMessage, among others.
func hasOwnEncoding(named *types.Named) bool {
	method, _, _ := types.LookupFieldOrMethod(named, true, nil, "MarshalJSON")
	return method != nil
}

func capitalised(name string) string { return strings.ToUpper(name[:1]) + name[1:] }
