package trial

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencode-tare/tare/bridge/cli/install/jsonc"
)

//go:embed example.jsonc.tmpl
var example string

// toolchains are known by a file of theirs. The first that fits is taken.
var toolchains = []struct{ file, setup, test string }{
	{"go.mod", "go mod download", "go test ./..."},
	{"Cargo.toml", "cargo fetch", "cargo test"},
	{"bun.lock", "bun install", "bun run test"},
	{"pnpm-lock.yaml", "pnpm install", "pnpm test"},
	{"yarn.lock", "yarn install", "yarn test"},
	{"package.json", "npm install", "npm test"},
	{"uv.lock", "uv sync", "uv run pytest"},
	{"pyproject.toml", "", "python -m pytest"},
	{"pom.xml", "", "mvn test"},
	{"Makefile", "", "make test"},
}

// WriteExample writes a task file for the project in a folder. It replaces no file.
func WriteExample(path, project string) error {
	setup, check := "", "git add TRIAL.md" // which fails where there is no such file
	for _, toolchain := range toolchains {
		if _, err := os.Stat(filepath.Join(project, toolchain.file)); err == nil {
			setup, check = toolchain.setup, check+" && "+toolchain.test
			break
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is already there; name another file", path)
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, example, jsonc.Quote(setup), jsonc.Quote(check))
	return errors.Join(err, file.Close())
}
