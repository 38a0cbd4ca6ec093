name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - name: Tests, race detector and linters
        if: runner.os == 'Linux'
        run: .ci/run
      - name: Install tmux
        if: runner.os == 'macOS'
        run: brew install tmux
      - name: Tests
        if: runner.os != 'Linux'
        run: go test ./...
