name: CI
on:
  push: {branches: [main]}
  pull_request:
permissions:
  contents: read
jobs:
  make:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        targets:
          - verify lint
          - test
          - test-demos test-autoscale
          - test-upgrade
          - chaos RACE=1
          - test-release
          - test-release KUBERNETES_VERSION=1.29.4
          - test-gitops
          - test-libvirt
          - test-guest
    steps:
      - uses: actions/checkout@v4
        # test-upgrade builds the releases from history.
        with: {fetch-depth: 0}
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - uses: mamba-org/setup-micromamba@v2
      # As root, since test-guest and test-release make namespaces.
      - run: sudo --preserve-env env "PATH=$PATH" make ${{ matrix.targets }}
