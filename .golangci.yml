version: "2"
run:
  build-tags: [autoscale, chaos, gitops, guest, libvirt, live, moto, openstack, release, upgrade]
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - forcetypeassert
    - ginkgolinter
    - gocritic
    - gocyclo
    - misspell
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    gocyclo:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
    # Imports run one way. docs/development/architecture.md has the order.
    depguard:
      rules:
        api:
          list-mode: lax
          files: ["**/api/v1alpha1/*.go"]
          deny:
            - {pkg: github.com/managednode/operator, desc: the API holds types and nothing else}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the API must be cheap to import}
        cloudinit:
          list-mode: lax
          files: ["**/cloudinit/*.go", "!$test"]
          allow: [github.com/managednode/operator/api, k8s.io/client-go/tools/clientcmd/api]
          deny:
            - {pkg: github.com/managednode/operator, desc: cloudinit depends on the API alone}
            - {pkg: os, desc: cloudinit does no I/O}
            - {pkg: net/http, desc: cloudinit does no I/O}
            - {pkg: k8s.io/client-go, desc: cloudinit does no I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: cloudinit does no I/O}
            - {pkg: text/template, desc: "YAML is marshaled, never templated"}
        providers:
          list-mode: lax
          files: ["**/providers/*.go", "**/providers/**/*.go", "!**/providers/all/*.go", "!$test"]
          allow: [github.com/managednode/operator/api, github.com/managednode/operator/providers$, github.com/managednode/operator/providers/internal, github.com/managednode/operator/providers/metrics]
          deny:
            - {pkg: github.com/managednode/operator, desc: a provider knows the API and the contract alone}
            - {pkg: k8s.io/client-go, desc: a provider holds no Kubernetes client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: a provider holds no Kubernetes client}
        contract-only:
          list-mode: lax
          files: ["**/controllers/*.go", "**/controllers/**/*.go", "**/internal/**/*.go", "!**/providers/**"]
          allow: [github.com/managednode/operator/providers/all, github.com/managednode/operator/providers/metrics]
          deny:
            - {pkg: github.com/managednode/operator/providers/, desc: only providers/all names a cloud}
            - {pkg: github.com/vmware, desc: only a provider talks to its cloud}
            - {pkg: github.com/aws/, desc: only a provider talks to its cloud}
            - {pkg: github.com/gophercloud, desc: only a provider talks to its cloud}
            - {pkg: github.com/digitalocean/go-libvirt, desc: only a provider talks to its cloud}
            - {pkg: github.com/huaweicloud, desc: only a provider talks to its cloud}
        # spec and lifecycle import only what is listed, so no client and no SDK.
        pure:
          list-mode: strict
          files: ["**/internal/spec/**", "**/internal/lifecycle/**", "**/internal/problem/*.go", "**/internal/cluster/nodes/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/google/uuid
            - github.com/robfig/cron/v3
            - gopkg.in/evanphx/json-patch.v4
            - k8s.io/api/
            - k8s.io/apimachinery/
            - k8s.io/utils/ptr
            - github.com/managednode/operator/api
            - github.com/managednode/operator/cloudinit
            - github.com/managednode/operator/providers$
            - github.com/managednode/operator/internal/cluster/nodes
            - github.com/managednode/operator/internal/lifecycle
            - github.com/managednode/operator/internal/problem
            - github.com/managednode/operator/internal/spec
        no-io:
          list-mode: lax
          files: ["**/internal/spec/**", "**/internal/lifecycle/**", "!$test"]
          deny:
            - {pkg: context, desc: spec and lifecycle do no I/O}
            - {pkg: os, desc: spec and lifecycle do no I/O}
            - {pkg: net/http, desc: spec and lifecycle do no I/O}
        spec:
          list-mode: lax
          files: ["**/internal/spec/**", "**/internal/problem/*.go", "**/internal/cluster/nodes/*.go"]
          deny:
            - {pkg: github.com/managednode/operator/internal/lifecycle, desc: lifecycle imports spec}
        agent:
          list-mode: lax
          files: ["**/internal/agent/*.go"]
          deny:
            - {pkg: github.com/managednode/operator/internal/cluster, desc: imports run one way}
            - {pkg: github.com/managednode/operator/internal/cli, desc: imports run one way}
            - {pkg: k8s.io/client-go, desc: the agent has no credentials for the cluster}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the agent has no credentials for the cluster}
        cluster:
          list-mode: lax
          files: ["**/internal/cluster/**", "**/controllers/**"]
          deny:
            - {pkg: github.com/managednode/operator/internal/cli, desc: only the kubectl plugin imports cli}
        internal:
          list-mode: lax
          files: ["**/internal/**/*.go"]
          deny:
            - {pkg: github.com/managednode/operator/controllers, desc: imports run one way}
        no-simulator:
          list-mode: lax
          files: ["$all", "!$test", "!**/test/sandbox/**", "!**/test/cmd/**"]
          deny:
            - {pkg: github.com/managednode/operator/test, desc: no simulator is linked into the product}
            - {pkg: github.com/vmware/govmomi/simulator, desc: no simulator is linked into the product}
            - {pkg: github.com/vmware/govmomi/vapi/simulator, desc: no simulator is linked into the product}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [revive], text: dot-imports}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/managednode/operator]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
