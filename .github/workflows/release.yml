name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 90 # npm may take up to an hour to scan the binaries
    permissions:
      contents: write # the GitHub release
      id-token: write # trusted publishing, which also gives provenance
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24 # its npm is 11.5.1 or later, as trusted publishing needs
          package-manager-cache: false
      - name: Build and pack
        run: go run ./bridge/cmd/release --tag "$GITHUB_REF_NAME"
      - name: Publish to npm
        run: .ci/publish dist
      - name: Create the GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/*.tgz --generate-notes --prerelease=${{ contains(github.ref_name, '-') }}
