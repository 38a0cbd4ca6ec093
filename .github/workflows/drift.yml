name: Drift

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # The newest hosts run here, in a job whose token cannot write.
  check:
    strategy:
      fail-fast: false
      matrix:
        include:
          - major: 1
            package: opencode-linux-x64
          - major: 2
            package: "@opencode/cli-linux-x64"
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Compare with the newest OpenCode ${{ matrix.major }}
        env:
          MAJOR: ${{ matrix.major }}
          PACKAGE: ${{ matrix.package }}
        run: |
          npm install --prefix "$RUNNER_TEMP/host" --ignore-scripts --no-audit --no-fund "$PACKAGE@$MAJOR"
          go build -o "$RUNNER_TEMP/tare" ./bridge/cmd/tare
          "$RUNNER_TEMP/tare" check --diff --host "$RUNNER_TEMP/host/node_modules/$PACKAGE/bin/opencode" 2>&1 | tee "OpenCode $MAJOR.txt"
        shell: bash
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: drift-${{ matrix.major }}
          path: OpenCode ${{ matrix.major }}.txt

  report:
    needs: check
    if: failure()
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      issues: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Open an issue for each host, or update the open one
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          shopt -s nullglob
          for report in OpenCode*.txt; do
            export TITLE="The texts have drifted from ${report%.txt}"
            { echo "integration/system/fingerprints_test.go says how to follow a new host."; echo; head -c 50000 "$report" | sed 's/^/    /'; } > body.md
            number=$(gh issue list --limit 1000 --json number,title --jq 'map(select(.title == env.TITLE))[0].number // empty')
            if [ -n "$number" ]; then
              gh issue edit "$number" --body-file body.md
            else
              gh issue create --title "$TITLE" --body-file body.md
            fi
          done
