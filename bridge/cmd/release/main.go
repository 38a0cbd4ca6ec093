// Command release builds the binaries and packs the npm packages of one version.
// It publishes nothing. Run it in a checkout:
//
//	go run ./bridge/cmd/release
package main

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/alecthomas/kong"

	jsloader "github.com/opencode-tare/tare/js-loader"
)

var platforms = []jsloader.Platform{
	{OS: "linux", Arch: "amd64"}, {OS: "linux", Arch: "arm64"},
	{OS: "darwin", Arch: "amd64"}, {OS: "darwin", Arch: "arm64"},
	{OS: "windows", Arch: "amd64"}, {OS: "windows", Arch: "arm64"},
}

// portable keeps the builder's paths out of a binary. Without cgo it needs no C
// library, so one serves glibc and musl alike.
var portable = []string{"GOFLAGS=-trimpath", "CGO_ENABLED=0"}

type flags struct {
	Out          string `default:"dist" type:"path" help:"The folder for the tarballs."`
	Tag          string `help:"Stop unless this git tag, such as v1.2.3, names the version in js-loader/package.json."`
	ThisPlatform bool   `help:"Build for this machine only, with your own Go settings, to try a release out."`
}

func main() {
	var cli flags
	parsed := kong.Parse(&cli, kong.Name("release"), kong.Description("Builds the binaries and packs the npm packages. It publishes nothing."))
	parsed.FatalIfErrorf(cli.run())
}

func (f flags) run() error {
	// `go install` of a tag gets the version from the source, so the two must agree.
	if want := "v" + jsloader.Version(); f.Tag != "" && f.Tag != want {
		return fmt.Errorf("the tag is %s, but js-loader/package.json makes it %s", f.Tag, want)
	}
	root, err := output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}"))
	if err != nil {
		return err
	}
	setting, err := output(exec.Command("npm", "config", "get", "registry"))
	if err != nil {
		return err
	}
	registry, err := publicAddress(setting)
	if err != nil {
		return err
	}
	fmt.Println("default registry:", registry)
	targets, settings := platforms, portable
	if f.ThisPlatform {
		// With the builder's own settings, Go's cache already has most of it.
		targets, settings = []jsloader.Platform{{OS: runtime.GOOS, Arch: runtime.GOARCH}}, nil
	}
	scratch, err := os.MkdirTemp("", "tare-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	return release{root: root, out: f.Out, scratch: scratch, registry: registry, settings: settings}.pack(targets)
}

// publicAddress takes the builder's credentials out of a registry's address.
func publicAddress(setting string) (string, error) {
	address, err := url.Parse(setting)
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return "", fmt.Errorf("%q in your npm settings is not an http or https address", "registry")
	}
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path, RawPath: address.RawPath}).String(), nil
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
