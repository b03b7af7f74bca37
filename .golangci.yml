version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - gosec
    - intrange
    - loggercheck
    - makezero
    - mirror
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - predeclared
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gosec:
      excludes:
        # A command-line tool reads and writes the files that its user names.
        - G301
        - G304
        - G306
        - G703
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [common-false-positives, std-error-handling]
    rules:
      # Tests start programs, make weak keys and draw seeded numbers on purpose.
      - path: ^test/|_test\.go$
        linters: [gosec]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/csrgate/csrgate]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
