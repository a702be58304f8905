package dashboard

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
)

//go:embed templates assets
var files embed.FS

// data is what a page shows.
type data map[string]any

// view is a template's dot.
type view struct {
	*visit
	Data any
}

// With hands other data to a shared part.
func (v view) With(data any) view { return view{v.visit, data} }

// pages are the templates by name, each with the layout and the shared parts. Commands that serve none parse none.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/shared/*.html"))
	parsed := map[string]*template.Template{}
	names, _ := fs.Glob(files, "templates/*.html")
	for _, name := range names {
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return parsed
})

// render answers with a whole page or not at all.
func (v *visit) render(name string, data data) error {
	var page bytes.Buffer
	if err := pages()[name].ExecuteTemplate(&page, "layout", view{v, data}); err != nil {
		return fmt.Errorf("render %s: %w", name, err)
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if v.Problem != nil {
		v.w.WriteHeader(v.Problem.Status)
	}
	_, _ = page.WriteTo(v.w) // the browser has gone
	return nil
}

// input is a labelled field of a form.
type input struct {
	Name, Label, Hint, Value string
	Invalid                  bool
}

// Input describes a field with the value that the form has for it.
func (v *visit) Input(name, label, hint string) input {
	return input{name, label, hint, v.Form.Get(name), v.Problem != nil && v.Problem.Param != nil && *v.Problem.Param == name}
}

// Has reports whether the form gives a field this value, among others.
func (v *visit) Has(name, value string) bool { return slices.Contains(v.Form[name], value) }

// assetVersion changes with the assets, so browsers may keep them for good.
var assetVersion = sync.OnceValue(func() string {
	hash := sha256.New()
	names, _ := fs.Glob(files, "assets/*")
	for _, name := range names {
		content, _ := files.ReadFile(name)
		hash.Write(content)
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
})

// Asset is the address of an embedded file.
func (v *visit) Asset(name string) string {
	return v.Area() + "/assets/" + name + "?v=" + assetVersion()
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("v") == assetVersion() { // during an upgrade, another node's page may ask for another version
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "assets/"+path.Base(r.PathValue("name")))
}

// Posted reports whether the page answers a form.
func (v *visit) Posted() bool { return v.r.Method == http.MethodPost }
