version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, durationcheck, errorlint, misspell, nilerr, nolintlint, revive, unconvert, unparam, usetesting, wastedassign]
  settings:
    errcheck:
      # Where a written file's Close matters, its error is used. These are deferred on files that are read.
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*os.File).Close
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
