package main

import (
	"errors"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"strconv"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/opencode-tare/tare"

// A contract is all that crosses the pipe, by name.
type contract struct {
	methods, services map[string]*exchange
	// constants holds the values of each named string type, such as handlers.Kind.
	constants map[types.Type][]string
}

// An exchange has several types where several callers each read a part of the answer.
type exchange struct{ params, results []types.Type }

func findContract() (contract, error) {
	const needed = packages.NeedName | packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo
	loaded, err := packages.Load(&packages.Config{Mode: needed}, module+"/bridge", module+"/handlers/...")
	if err != nil {
		return contract{}, err
	}
	found := contract{map[string]*exchange{}, map[string]*exchange{}, map[types.Type][]string{}}
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return contract{}, pkg.Errors[0]
		}
		found.noteConstants(pkg.Types.Scope())
		for _, file := range pkg.Syntax {
			for node := range ast.Preorder(file) {
				found.noteMethod(pkg, node)
				found.noteService(pkg.TypesInfo, node)
			}
		}
	}
	if len(found.methods) < 2 || len(found.services) == 0 {
		return contract{}, errors.New("found no table of methods in package bridge, or no call of a handlers.Host")
	}
	return found, nil
}

func (c contract) noteConstants(scope *types.Scope) {
	for _, name := range scope.Names() {
		if declared, ok := scope.Lookup(name).(*types.Const); ok && declared.Val().Kind() == constant.String {
			c.constants[declared.Type()] = append(c.constants[declared.Type()], declared.Val().ExactString())
		}
	}
}

// noteMethod looks for the handshake, and for entries like
//
//	"system": method((*plugin).system)
func (c contract) noteMethod(pkg *packages.Package, node ast.Node) {
	if pkg.PkgPath != module+"/bridge" {
		return
	}
	var name string
	var handler ast.Expr
	switch node := node.(type) {
	case *ast.FuncDecl:
		if node.Name.Name == "initialize" {
			name, handler = node.Name.Name, node.Name
		}
	case *ast.KeyValueExpr:
		if call, ok := node.Value.(*ast.CallExpr); ok && types.ExprString(call.Fun) == "method" {
			name, handler = stringOf(pkg.TypesInfo, node.Key), call.Args[0]
		}
	}
	if signature, ok := pkg.TypesInfo.TypeOf(handler).(*types.Signature); ok {
		last := signature.Params().At(signature.Params().Len() - 1)
		c.methods[name] = &exchange{[]types.Type{last.Type()}, []types.Type{signature.Results().At(0).Type()}}
	}
}

// noteService looks for calls like
//
//	h(ctx, "skills", nil, &skills)
func (c contract) noteService(info *types.Info, node ast.Node) {
	call, ok := node.(*ast.CallExpr)
	if !ok || len(call.Args) != 4 || types.TypeString(info.TypeOf(call.Fun), nil) != module+"/handlers.Host" {
		return
	}
	name := stringOf(info, call.Args[1])
	if name == "" {
		return // it passes another's call on
	}
	if c.services[name] == nil {
		c.services[name] = &exchange{}
	}
	service := c.services[name]
	if params := call.Args[2]; !info.Types[params].IsNil() {
		service.params = append(service.params, shapeOf(info, params))
	}
	if result, ok := info.TypeOf(call.Args[3]).(*types.Pointer); ok {
		service.results = append(service.results, result.Elem())
	}
}

// shapeOf reads a map literal as the struct that has its keys, since that is what is sent.
func shapeOf(info *types.Info, params ast.Expr) types.Type {
	literal, isLiteral := params.(*ast.CompositeLit)
	if _, isMap := info.TypeOf(params).(*types.Map); !isMap || !isLiteral {
		return info.TypeOf(params)
	}
	var fields []*types.Var
	var tags []string
	for i, element := range literal.Elts {
		if entry, ok := element.(*ast.KeyValueExpr); ok {
			fields = append(fields, types.NewField(token.NoPos, nil, "Field"+strconv.Itoa(i), info.TypeOf(entry.Value), false))
			tags = append(tags, "json:"+strconv.Quote(stringOf(info, entry.Key)))
		}
	}
	return types.NewStruct(fields, tags)
}

// stringOf returns a constant's value, or "" for any other expression.
func stringOf(info *types.Info, expression ast.Expr) string {
	if value := info.Types[expression].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}
