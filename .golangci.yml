version: "2"

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        memory:
          files: ["!$test", "!**/deploy/**"]
          deny:
            - {pkg: k8s.io/client-go/kubernetes, desc: links every API group into each node's agent}
            - {pkg: k8s.io/client-go/discovery, desc: links every API group into each node's agent}
            - {pkg: k8s.io/client-go/informers, desc: links every API group into each node's agent}
        command-only:
          files: ["!**/cmd/nodevet/**"]
          deny:
            - {pkg: k8s.io/dynamic-resource-allocation, desc: links CEL into each node's agent}
        layers:
          files: ["**/probes/**"]
          deny:
            - {pkg: nodevet/agent, desc: imports run from cmd to agent to probes}
        observe-only:
          files: ["**/probes/**", "!$test"]
          deny:
            - {pkg: os/exec, desc: a probe must work when the node has no PIDs left}
  exclusions:
    presets: [comments, std-error-handling]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
