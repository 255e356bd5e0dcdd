package outline

import (
	"go/ast"
	"go/format"
	"go/parser"
	gotoken "go/token"
	"path"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
)

func goFunctions(text string) []Function {
	files := gotoken.NewFileSet()
	file, err := parser.ParseFile(files, "", text, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	offset := files.File(file.FileStart).Offset
	source := func(n ast.Node) string { return text[offset(n.Pos()):offset(n.End())] }
	var found []Function
	for _, declaration := range file.Decls {
		d, ok := declaration.(*ast.FuncDecl)
		if !ok || d.Body == nil {
			continue
		}
		name := d.Name.Name
		if d.Recv.NumFields() > 0 {
			name = identifier.FindString(source(d.Recv.List[0].Type)) + "." + name
		}
		var zeros, filled []string
		if d.Type.Results != nil {
			for _, result := range d.Type.Results.List {
				zero := "*new(" + source(result.Type) + ")"
				if pointer, ok := result.Type.(*ast.StarExpr); ok {
					zero = "new(" + source(pointer.X) + ")" // nil would crash a test before its assertion
				}
				full := zero
				if slice, ok := result.Type.(*ast.ArrayType); ok && slice.Len == nil {
					full = "make(" + source(slice) + ", 64)" // and so would an index into nothing
				}
				for range max(1, len(result.Names)) {
					zeros, filled = append(zeros, zero), append(filled, full)
				}
			}
		}
		found = append(found, Function{
			Name: name, Start: offset(d.Pos()), Body: offset(d.Body.Pos()), End: offset(d.End()),
			Empty: []string{"{ return " + strings.Join(zeros, ", ") + " }", "{ return " + strings.Join(filled, ", ") + " }"},
		})
	}
	return found
}

// FixImports gives a Go file that was put together from others the imports that it now uses. It returns any other
// text as it is.
func FixImports(text string, sources ...*File) string {
	files := gotoken.NewFileSet()
	file, err := parser.ParseFile(files, "", text, parser.ParseComments)
	if err != nil {
		return text
	}
	used, changed, placed := qualifiers(file), false, map[string]bool{}
	for _, spec := range file.Imports {
		_, _, name := imported(spec)
		placed[name] = true
	}
	for _, source := range sources {
		original, err := parser.ParseFile(gotoken.NewFileSet(), "", source.Text, 0)
		if err != nil || source.Language != Go {
			continue
		}
		once := qualifiers(original)
		for _, spec := range original.Imports {
			switch alias, from, name := imported(spec); {
			case !once[name]: // our guess at its name is wrong
			case !used[name]:
				changed = astutil.DeleteNamedImport(files, file, alias, from) || changed
			case !placed[name]:
				placed[name] = true
				changed = astutil.AddNamedImport(files, file, alias, from) || changed
			}
		}
	}
	var out strings.Builder
	if !changed || format.Node(&out, files, file) != nil {
		return text
	}
	return out.String()
}

var versionOrAffix = regexp.MustCompile(`[/.]v\d+$|[.-]go$`)

func imported(spec *ast.ImportSpec) (alias, from, name string) {
	from, _ = strconv.Unquote(spec.Path.Value)
	if spec.Name != nil {
		return spec.Name.Name, from, spec.Name.Name
	}
	return "", from, strings.TrimPrefix(path.Base(versionOrAffix.ReplaceAllString(from, "")), "go-")
}

// qualifiers returns each x of an x.y that the file does not declare itself.
func qualifiers(file *ast.File) map[string]bool {
	names := map[string]bool{}
	ast.Inspect(file, func(n ast.Node) bool {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			if x, ok := selector.X.(*ast.Ident); ok && x.Obj == nil {
				names[x.Name] = true
			}
		}
		return true
	})
	return names
}
