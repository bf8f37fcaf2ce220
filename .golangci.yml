version: "2"

run:
  tests: true
  build-tags: [process]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting

  settings:
    depguard:
      rules:
        wire-stops-at-the-gateway:
          list-mode: lax
          files:
            - "**/topics/**"
            - "**/cursors/**"
            - "**/dispatchers/**"
            - "**/persistence/**"
            - "**/cluster/**"
          deny:
            - pkg: github.com/geminga-mq/geminga/internal/wire
              desc: Pulsar's wire types stop at the gateway; translate them there
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,*testing.B,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: redefines-builtin-id
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
        - name: var-naming

  exclusions:
    generated: strict
    rules:
      # A deferred Close releases something that was only read. Where Close
      # decides whether a write succeeded, call it in line and check it.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)'
      # These implement an interface whose other methods can fail.
      - linters: [unparam]
        text: '\.decide - result 1'

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/geminga-mq/geminga]
  exclusions:
    generated: strict

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
