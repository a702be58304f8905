version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars

  exclusions:
    presets:
      - std-error-handling
    rules:
      # These test helpers return the error that they have checked, for a closer look.
      - linters: [errcheck]
        source: 'requireRefusal\(|\.ExpectError\('

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point one way: cmd, dispatch, projections, store, then domain and schema.
    # Each rule denies the whole module and allows the layers below.
    depguard:
      rules:
        sdk:
          list-mode: lax
          files: ["${config-path}/sdk/**"]
          allow:
            - github.com/hooklog/hooklog/sdk
            - github.com/hooklog/hooklog/domain/signature
          deny:
            - pkg: github.com/hooklog/hooklog/
              desc: users import the SDK, so it must not pull in the server
        domain:
          list-mode: lax
          files: ["${config-path}/domain/**"]
          allow:
            - github.com/hooklog/hooklog/domain
          deny:
            - pkg: github.com/hooklog/hooklog/
              desc: domain imports nothing of ours
        schema:
          list-mode: lax
          files: ["${config-path}/schema/**"]
          allow:
            - github.com/hooklog/hooklog/schema
            - github.com/hooklog/hooklog/test/pgtest
          deny:
            - pkg: github.com/hooklog/hooklog/
              desc: schema imports nothing of ours
        store:
          list-mode: lax
          files: ["${config-path}/store/**"]
          allow:
            - github.com/hooklog/hooklog/store
            - github.com/hooklog/hooklog/domain
            - github.com/hooklog/hooklog/schema
            - github.com/hooklog/hooklog/test/pgtest
          deny:
            - pkg: github.com/hooklog/hooklog/
              desc: store may import only domain and schema
        projections:
          list-mode: lax
          files: ["${config-path}/projections/**"]
          allow:
            - github.com/hooklog/hooklog/projections
            - github.com/hooklog/hooklog/store
            - github.com/hooklog/hooklog/domain
            - github.com/hooklog/hooklog/schema
            - github.com/hooklog/hooklog/test/pgtest
          deny:
            - pkg: github.com/hooklog/hooklog/
              desc: projections may import only store and below
        dispatch:
          list-mode: lax
          files: ["${config-path}/dispatch/**"]
          allow:
            - github.com/hooklog/hooklog/dispatch
            - github.com/hooklog/hooklog/projections
            - github.com/hooklog/hooklog/store
            - github.com/hooklog/hooklog/domain
            - github.com/hooklog/hooklog/schema
            - github.com/hooklog/hooklog/test/pgtest
          deny:
            - pkg: github.com/hooklog/hooklog/
              desc: dispatch may import only projections and below
        fixtures:
          list-mode: lax
          files: ["!$test", "!${config-path}/test/**"]
          deny:
            - pkg: github.com/hooklog/hooklog/test/
              desc: fixtures are for tests only

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
