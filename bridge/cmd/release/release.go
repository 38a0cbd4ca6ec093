package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	jsloader "github.com/opencode-tare/tare/js-loader"
)

const (
	maxBinary = 30_000_000
	// Aligning functions on x64 as on arm64 takes 0.2 MB off, which Windows needs to stay under maxBinary.
	linkerFlags  = "-ldflags=-s -w -funcalign=16"
	mainPackage  = "./bridge/cmd/tare"
	tablesModule = "github.com/pkoukk/tiktoken-go-loader"
)

type object = map[string]any

// A release is one run of the command.
type release struct {
	// root is the checkout, which is not written to.
	root, out, scratch string
	registry           string
	// settings are added to the environment of the go command.
	settings []string
}

// pack writes a package for each platform, then the loader's, which names them all.
func (r release) pack(targets []jsloader.Platform) error {
	loader := jsloader.Files()
	var manifest object
	if err := json.Unmarshal(loader["package.json"], &manifest); err != nil {
		return err
	}
	// The copy of the loader inside each binary gets the registry too. It cannot
	// hold that binary's hash, and needs none.
	stamp := object{"registry": r.registry}
	manifest["tare"] = stamp
	overlay, err := r.overlay(encode(manifest))
	if err != nil {
		return err
	}
	if loader["LICENSE"], err = os.ReadFile(filepath.Join(r.root, "LICENSE")); err != nil {
		return err
	}
	if readme, err := os.ReadFile(filepath.Join(r.root, "README.md")); err == nil {
		loader["README.md"] = readme
	}

	hashes, dependencies := object{}, object{}
	for _, platform := range targets {
		binary, err := r.build(platform, overlay)
		if err != nil {
			return err
		}
		notices, err := r.notices(platform)
		if err != nil {
			return err
		}
		hashes[platform.Package()] = fmt.Sprintf("%x", sha256.Sum256(binary))
		dependencies[platform.Package()] = jsloader.Version()
		err = r.write(platform.Package(), map[string][]byte{
			platform.Binary(): binary,
			"package.json":    encode(platformManifest(platform, manifest)),
			"LICENSE":         loader["LICENSE"],
			"NOTICES":         notices,
		})
		if err != nil {
			return err
		}
	}
	stamp["sha256"], manifest["optionalDependencies"] = hashes, dependencies
	loader["package.json"] = encode(manifest)
	return r.write(jsloader.Name, loader)
}

func platformManifest(platform jsloader.Platform, loader object) object {
	return object{
		"name":            platform.Package(),
		"version":         loader["version"],
		"description":     fmt.Sprintf("The binary of %s for %s on %s", jsloader.Name, platform.OS, platform.CPU()),
		"license":         loader["license"],
		"repository":      loader["repository"],
		"os":              []string{strings.Replace(platform.OS, "windows", "win32", 1)},
		"cpu":             []string{platform.CPU()},
		"preferUnplugged": true, // Yarn would otherwise leave the binary in a zip file
	}
}

// overlay returns the file that makes the compiler embed manifest as the loader's
// package.json, and leave out the tokenizer's tables that Tare never reads, which take 1.7 MB.
func (r release) overlay(manifest []byte) (string, error) {
	tables, err := r.goFor(platforms[0], "list", "-f", "{{.Module.Dir}}", tablesModule+"/assets")
	if err != nil {
		return "", err
	}
	modules, err := os.ReadFile(filepath.Join(r.root, "go.mod"))
	if err != nil {
		return "", err
	}
	// A module in Go's cache cannot be overlaid, so a folder that exists only in the overlay stands in for it.
	replace := object{}
	for _, name := range []string{"go.mod", "assets/assets.go", "assets/o200k_base.tiktoken", "assets/cl100k_base.tiktoken"} {
		replace[filepath.Join(r.root, ".tables", name)] = filepath.Join(tables, name)
	}
	for name, content := range map[string][]byte{
		"js-loader/package.json": manifest,
		"go.mod":                 fmt.Appendf(modules, "\nreplace %s => ./.tables\n", tablesModule),
	} {
		changed := filepath.Join(r.scratch, filepath.Base(name))
		if err := os.WriteFile(changed, content, 0o600); err != nil {
			return "", err
		}
		replace[filepath.Join(r.root, name)] = changed
	}
	overlay := filepath.Join(r.scratch, "overlay.json")
	return overlay, os.WriteFile(overlay, encode(object{"Replace": replace}), 0o600)
}

func (r release) build(platform jsloader.Platform, overlay string) ([]byte, error) {
	path := filepath.Join(r.scratch, platform.Package())
	if _, err := r.goFor(platform, "build", "-buildvcs=false", linkerFlags, "-overlay", overlay, "-o", path, mainPackage); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(path)
	if len(binary) > maxBinary {
		return nil, fmt.Errorf("the binary of %s has %s, and the limit is %s", platform.Package(), megabytes(len(binary)), megabytes(maxBinary))
	}
	return binary, err
}

// notices gathers the licences of what is linked into the binary, which ask to go with it.
func (r release) notices(platform jsloader.Platform) ([]byte, error) {
	listed, err := r.goFor(platform, "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{else}}Go {{.Root}}{{end}}", mainPackage)
	if err != nil {
		return nil, err
	}
	folders := map[string]string{}
	for line := range strings.SplitSeq(listed, "\n") {
		name, folder, _ := strings.Cut(line, " ")
		folders[name] = folder
	}
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		entries, err := os.ReadDir(folders[name])
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !slices.Contains([]string{"LICENSE", "LICENCE", "COPYING", "NOTICE"}, strings.ToUpper(strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name())))) {
				continue
			}
			licence, err := os.ReadFile(filepath.Join(folders[name], entry.Name()))
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "== %s: %s\n\n%s\n", name, entry.Name(), licence)
		}
	}
	return text, nil
}

// goFor runs the go command for a platform.
func (r release) goFor(platform jsloader.Platform, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = r.root, slices.Concat(os.Environ(), r.settings, []string{"GOOS=" + platform.OS, "GOARCH=" + platform.Arch})
	return output(cmd)
}

func (r release) write(name string, files map[string][]byte) error {
	packed, err := tarball(files)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	file, unpacked := name+"-"+jsloader.Version()+".tgz", 0
	for _, content := range files {
		unpacked += len(content)
	}
	fmt.Printf("%-42s %8s, unpacked %s\n", file, megabytes(len(packed)), megabytes(unpacked))
	return os.WriteFile(filepath.Join(r.out, file), packed, 0o644)
}

func encode(value object) []byte {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		panic(err) // it holds only what JSON can
	}
	return append(data, '\n')
}

func megabytes(size int) string { return fmt.Sprintf("%.2f MB", float64(size)/1e6) }
