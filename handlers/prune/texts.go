package prune

import (
	"embed"
	"strings"
	"sync"
	"text/template"
)

//go:embed texts
var textFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"ids": listIDs}).ParseFS(textFiles, "texts/*.tmpl"))
})

// text fills in one of the texts that the model reads.
func text(name string, data any) string {
	var filled strings.Builder
	if err := templates().ExecuteTemplate(&filled, name, data); err != nil {
		panic(err) // the templates are embedded
	}
	return filled.String()
}

func listIDs(ids []string) string { return "#" + strings.Join(ids, ", #") }
