// Prints "user<TAB>definer" for each file of the module in this folder that uses a package-level name of another,
// as Go's own type checker resolves it. A blank import runs, and so uses, every file of its package.
// Packages outside the module are left unresolved.
package main

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

var fileSet = token.NewFileSet()

type module struct {
	name    string
	checked map[string]*types.Package
}

func (m module) Import(name string) (*types.Package, error) {
	if _, done := m.checked[name]; !done {
		folder, inside := strings.CutPrefix(name+"/", m.name+"/")
		if !inside {
			return nil, fs.ErrNotExist
		}
		found, _ := build.ImportDir(path.Clean(folder), 0)
		m.checked[name] = m.check(folder, found.GoFiles, nil)
	}
	return m.checked[name], nil
}

func (m module) check(folder string, names []string, info *types.Info) *types.Package {
	var files []*ast.File
	for _, name := range names {
		file, _ := parser.ParseFile(fileSet, path.Join(folder, name), nil, 0)
		files = append(files, file)
	}
	config := types.Config{Importer: m, Error: func(error) {}}
	checked, _ := config.Check(path.Join(m.name, folder), fileSet, files, info)
	return checked
}

func main() {
	m := module{os.Args[1], map[string]*types.Package{}}
	filepath.WalkDir(".", func(folder string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			return nil
		}
		found, _ := build.ImportDir(folder, 0)
		for _, names := range [][]string{append(found.GoFiles, found.TestGoFiles...), found.XTestGoFiles} {
			info := types.Info{Uses: map[*ast.Ident]types.Object{}, Defs: map[*ast.Ident]types.Object{}}
			m.check(folder, names, &info)
			for _, name := range names {
				fmt.Printf("%s\t%[1]s\n", path.Join(folder, name))
			}
			for name, object := range info.Defs {
				if imported, ok := object.(*types.PkgName); ok && name.Name == "_" {
					home := path.Clean("./" + strings.TrimPrefix(imported.Imported().Path(), m.name))
					loaded, _ := build.ImportDir(home, 0)
					for _, file := range loaded.GoFiles {
						fmt.Printf("%s\t%s\n", fileSet.File(name.Pos()).Name(), path.Join(home, file))
					}
				}
			}
			for use, object := range info.Uses {
				if object.Pkg() != nil && object.Parent() == object.Pkg().Scope() && object.Pos().IsValid() {
					fmt.Printf("%s\t%s\n", fileSet.File(use.Pos()).Name(), fileSet.File(object.Pos()).Name())
				}
			}
		}
		return nil
	})
}
