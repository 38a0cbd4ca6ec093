// Package registry is an npm registry on loopback, and releases of Tare to put in it.
//
//	npm := registry.Start(t, registry.Release(t, "")...)
//	h := host.New(t, host.Options{Stock: true, HomeFiles: map[string]string{".npmrc": "registry=" + npm.URL}, …})
package registry

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/opencode-tare/tare/integration/host"
)

type object = map[string]any

// A Package is a packed npm package.
type Package struct {
	Name, Version string
	Tarball       []byte
	// Files holds the tarball's content, by path within the package.
	Files map[string][]byte
}

// FileName returns the name that npm gives the tarball.
func (p Package) FileName() string { return p.Name + "-" + p.Version + ".tgz" }

func unpack(tarball []byte) (Package, error) {
	p := Package{Tarball: tarball, Files: map[string][]byte{}}
	unzipped, err := gzip.NewReader(bytes.NewReader(tarball))
	if err != nil {
		return p, err
	}
	archive := tar.NewReader(unzipped)
	for header, err := archive.Next(); !errors.Is(err, io.EOF); header, err = archive.Next() {
		if err == nil {
			p.Files[strings.TrimPrefix(header.Name, "package/")], err = io.ReadAll(archive)
		}
		if err != nil {
			return p, err
		}
	}
	var manifest struct{ Name, Version string }
	err = json.Unmarshal(p.Files["package.json"], &manifest)
	p.Name, p.Version = manifest.Name, manifest.Version
	return p, err
}

// A Registry serves the packages that it is given, and those of `npm publish`.
// The version that came last is the latest.
type Registry struct {
	// URL ends in a slash.
	URL string

	mu       sync.Mutex
	packages []Package
	asked    []*http.Request
	before   func(Package) Package
}

// Start starts a registry that lives until the test ends.
func Start(t host.T, packages ...Package) *Registry {
	r, stop := start()
	t.Cleanup(stop)
	r.Publish(packages...)
	return r
}

func start() (r *Registry, stop func()) {
	r = &Registry{before: func(p Package) Package { return p }}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{name}", r.describe)
	routes.HandleFunc("GET /{name}/{version}", r.describe)
	routes.HandleFunc("GET /{name}/-/{file}", r.send)
	routes.HandleFunc("PUT /{name}", r.receive)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		r.asked = append(r.asked, request)
		r.mu.Unlock()
		routes.ServeHTTP(w, request)
	}))
	r.URL = server.URL + "/"
	return r, server.Close
}

// Publish adds packages.
func (r *Registry) Publish(packages ...Package) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.packages = append(r.packages, packages...)
}

// Packages returns what has been published, oldest first.
func (r *Registry) Packages() []Package {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.packages)
}

// Asked returns the requests so far.
func (r *Registry) Asked() []*http.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.asked)
}

// BeforeSending lets a test delay or alter each tarball on its way out.
func (r *Registry) BeforeSending(change func(Package) Package) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.before = change
}

func (r *Registry) describe(w http.ResponseWriter, request *http.Request) {
	name, versions, latest := request.PathValue("name"), object{}, ""
	document := object{}
	for _, p := range r.Packages() {
		var manifest object
		if p.Name != name || json.Unmarshal(p.Files["package.json"], &manifest) != nil {
			continue
		}
		maps.Copy(document, object{"name": name, "repository": manifest["repository"]})
		sum := sha512.Sum512(p.Tarball)
		manifest["dist"] = object{
			"tarball":   fmt.Sprintf("%s%s/-/%s", r.URL, name, p.FileName()),
			"integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:]),
		}
		versions[p.Version], latest = manifest, p.Version
	}
	document["versions"], document["dist-tags"] = versions, object{"latest": latest}
	var answer any = document
	if version := request.PathValue("version"); version != "" {
		answer = versions[strings.Replace(version, "latest", latest, 1)]
	}
	if latest == "" || answer == nil {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(answer) // the client may have gone
}

func (r *Registry) send(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	before := r.before
	r.mu.Unlock()
	for _, p := range r.Packages() {
		if p.FileName() == request.PathValue("file") {
			_, _ = w.Write(before(p).Tarball) // the client may have gone
			return
		}
	}
	http.NotFound(w, request)
}

func (r *Registry) receive(w http.ResponseWriter, request *http.Request) {
	var document struct {
		Attachments map[string]struct{ Data []byte } `json:"_attachments"`
	}
	if err := json.NewDecoder(request.Body).Decode(&document); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for _, attachment := range document.Attachments {
		p, err := unpack(attachment.Data)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Publish(p)
	}
}
