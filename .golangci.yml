version: "2"
run:
  allow-parallel-runners: true
  build-tags: [omo]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - intrange
    - modernize
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # The command line's parser calls these, and package cli says when.
      - path: bridge/cli/
        text: 'exported method \w*Command\.(Help|Run|Validate) should have comment'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
