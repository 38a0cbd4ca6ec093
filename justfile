# Shortcuts. Each is a plain command that also works without `just`.

# List the recipes
default:
    @just --list

# Run a scripted session in real OpenCode, without and with Tare
demo *flags:
    go run ./integration/demo {{flags}}

# Run every test
test:
    go test ./...

# Run the tests that need no real host
quick:
    go test -short ./...

# Run sessions with published plugins beside Tare (installs them once, over 500 MB)
neighbours:
    go test -tags omo ./integration/guest -run Neighbour

# Run the linters, on everything or on some paths
lint *paths:
    .ci/lint {{paths}}

# Format, then lint
fix *paths:
    .ci/lint --fix {{paths}}

# Run all that CI runs
ci:
    .ci/run

# Run the benchmarks
bench *parts:
    go run ./integration/bench {{parts}}

# Build ./tare
build:
    go build ./bridge/cmd/tare

# Register this checkout's build with OpenCode
install *flags:
    go run ./bridge/cmd/tare install {{flags}}
