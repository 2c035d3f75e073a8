SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

CONTROLLER_GEN_VERSION := v0.23.0
CRD_REF_DOCS_VERSION := v0.3.0
GOLANGCI_LINT_VERSION := v2.15.0

VERSION ?= $(shell sed -n 's/^version: //p' charts/managednode-operator/Chart.yaml)
# What an image holds: manager, or one of AUTOSCALERS.
PROGRAM ?= manager
AUTOSCALERS ?= karpenter cluster-autoscaler
IMG ?= managednode-$(PROGRAM:manager=operator):$(VERSION)
ARCHES ?= amd64 arm64
PLUGIN_PLATFORMS ?= $(addprefix linux/,$(ARCHES))
CONTAINER_TOOL ?= docker
LDFLAGS = -X github.com/managednode/operator/internal/version.Version=$(VERSION) -X main.version=$(VERSION)
# Karpenter needs its own versions of the Kubernetes libraries, and so a module.
MODULES := . plugins/karpenter hack/image
SOURCE_manager := cmd/manager
SOURCE_karpenter := plugins/karpenter
SOURCE_cluster-autoscaler := plugins/clusterautoscaler

# Everything is built as a release is, so that all targets share one build cache.
export CGO_ENABLED ?= 0
export GOFLAGS += -trimpath

# Tools are built once per version, outside the checkout, so that a fresh clone reuses them.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/managednode
CONTROLLER_GEN := $(TOOLS)/controller-gen-$(CONTROLLER_GEN_VERSION)/controller-gen
CRD_REF_DOCS := $(TOOLS)/crd-ref-docs-$(CRD_REF_DOCS_VERSION)/crd-ref-docs
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

PROVIDER ?= vsphere
export PROVIDER
SEED ?= 1
SEEDS ?= 1

# Puts etcd, kube-apiserver and kubectl where the sandbox looks for them.
WITH_ASSETS = KUBEBUILDER_ASSETS="$$(hack/assets.sh '$(TOOLS)')"; export KUBEBUILDER_ASSETS;
WITH_HELM = $(WITH_ASSETS) HELM="$${HELM:-$$(hack/tool.sh '$(TOOLS)' helm)}"; export HELM;
WITH_GUEST = $(WITH_HELM) GUEST_IMAGE="$$(test/guest/image/build.sh '$(TOOLS)')"; export GUEST_IMAGE;
TEST_GUEST = go test -tags guest -count 1 -timeout 40m -exec 'unshare --net' -v ./test/guest -ginkgo.v -ginkgo.no-color $(GUEST_FLAGS)

.PHONY: help
help: ## List these targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-25s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/manager and bin/kubectl-managednode.
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/manager ./cmd/kubectl-managednode

.PHONY: bin/agent
bin/agent:
	go build -ldflags -s -o $@ ./cmd/agent

.PHONY: bin/karpenter bin/cluster-autoscaler
bin/karpenter bin/cluster-autoscaler:
	go -C $(SOURCE_$(@F)) build -ldflags '-s $(LDFLAGS)' -o '$(CURDIR)/$@' .

.PHONY: image
image: $(addprefix image-root-,$(ARCHES)) ## Write the image IMG of PROGRAM for ARCHES to bin/image.tar, with no engine.
	rm -rf bin/oci
	go -C hack/image run . pack '$(IMG)' '$(CURDIR)/bin/oci' $(foreach arch,$(ARCHES),'$(CURDIR)/bin/image/$(arch)')
	tar -C bin/oci -cf bin/image.tar oci-layout index.json blobs

image-root-%:
	@[ -n '$(SOURCE_$(PROGRAM))' ] || { echo 'PROGRAM must be manager, karpenter or cluster-autoscaler.' >&2; exit 1; }
	mkdir -p bin/image/$*/etc/ssl/certs
	go -C hack/image run . roots >bin/image/$*/etc/ssl/certs/ca-certificates.crt
	CGO_ENABLED=0 GOOS=linux GOARCH=$* go -C $(SOURCE_$(PROGRAM)) build -ldflags '-s $(LDFLAGS)' -o '$(CURDIR)/bin/image/$*/manager' .
	rm -f bin/image/$*/agent
	[ '$(PROGRAM)' != manager ] || CGO_ENABLED=0 GOOS=linux GOARCH=$* go build -ldflags -s -o bin/image/$*/agent ./cmd/agent
	chmod -R a+rX bin/image/$*

.PHONY: docker-build
docker-build: ARCH ?= $(shell go env GOARCH)
docker-build: ## Build the image IMG of PROGRAM for ARCH with CONTAINER_TOOL.
	$(MAKE) image-root-$(ARCH)
	$(CONTAINER_TOOL) build --platform linux/$(ARCH) --build-arg TARGETARCH=$(ARCH) --tag '$(IMG)' .

.PHONY: docker-push
docker-push: ## Push the image IMG with CONTAINER_TOOL.
	$(CONTAINER_TOOL) push '$(IMG)'

.PHONY: dist
dist: ## Write the charts, install.yaml, the programs, the images and checksums to dist/.
	$(WITH_HELM) AUTOSCALERS='$(AUTOSCALERS)' VERSION='$(VERSION)' IMG='$(IMG)' ARCHES='$(ARCHES)' PLUGIN_PLATFORMS='$(PLUGIN_PLATFORMS)' LDFLAGS='$(LDFLAGS)' hack/dist.sh

.PHONY: demo
demo: build bin/sandbox ## Create and delete nodes on a simulated cloud. PROVIDER is vsphere, bizfly, huawei, openstack or aws.
	$(WITH_ASSETS) bin/sandbox hack/demo.sh

.PHONY: demo-autoscale
demo-autoscale: build bin/sandbox bin/karpenter ## Let Karpenter scale up, consolidate and replace nodes on PROVIDER.
	$(WITH_HELM) AUTOSCALER=karpenter bin/sandbox hack/demo-autoscale.sh

.PHONY: demo-real
demo-real: build ## Boot a real VM on a private libvirtd, run a pod on it, and delete it. Needs root on Debian or its kin.
	go test -c -tags guest -o bin/guest.test ./test/guest
	$(WITH_GUEST) unshare --net bin/guest.test -ginkgo.label-filter=demo -ginkgo.succinct -ginkgo.silence-skips -ginkgo.no-color

.PHONY: test-demos
test-demos: build bin/sandbox bin/karpenter ## Run the tutorial, and both demos on every provider.
	$(WITH_ASSETS) PROVIDER=vsphere bin/sandbox hack/demo-tutorial.sh
	$(WITH_ASSETS) hack/sandbox-interrupt.sh
	$(WITH_HELM) hack/demos.sh

.PHONY: test-autoscale
test-autoscale: build bin/karpenter ## Test the real Karpenter and kube-scheduler on the simulated clouds. Needs micromamba.
	$(WITH_HELM) go test -tags autoscale -count 1 -parallel 3 -timeout 20m -v ./test/autoscale $(AUTOSCALE_FLAGS)

.PHONY: sandbox
sandbox: build bin/sandbox ## Run a cluster, a simulated cloud and the operator until Ctrl-C.
	$(WITH_ASSETS) bin/sandbox

.PHONY: bin/sandbox
bin/sandbox:
	go build -o $@ ./test/cmd/sandbox

.PHONY: test
test: ## Run the unit, conformance and end-to-end tests.
	$(WITH_HELM) go test $$(go list ./... | grep -v /test/e2e)
	go -C plugins/karpenter test ./...
	$(WITH_HELM) go run github.com/onsi/ginkgo/v2/ginkgo --procs 3 --timeout 30m --no-color $(E2E_FLAGS) ./test/e2e

.PHONY: test-unit
test-unit: ## Run the tests that need no API server. UNIT_FLAGS=-test.run=NAME picks some.
	hack/test-unit.sh $(UNIT_FLAGS)

.PHONY: test-all
test-all: ## Run every suite that needs no cloud account, one after another. Needs what test-guest needs.
	failed=; for suite in test test-upgrade test-demos test-autoscale test-release test-gitops chaos fuzz test-libvirt test-openstack test-moto demo-real test-guest test-in-place test-guest-control-plane; do \
	  $(MAKE) $$suite || failed+=" $$suite"; \
	done; \
	[ -z "$$failed" ] || { echo "These suites failed:$$failed" >&2; exit 1; }

.PHONY: test-upgrade
test-upgrade: build ## Create nodes with each release in hack/releases.txt, and upgrade to this checkout. Needs git history.
	$(WITH_ASSETS) RELEASES="$$(hack/release-build.sh '$(TOOLS)')"; export RELEASES; \
	go test -tags upgrade -count 1 -parallel 3 -timeout 30m -v ./test/upgrade $(UPGRADE_FLAGS)

.PHONY: test-release
test-release: ## Install what make dist writes, with Helm and kubectl, and run it. Needs Linux.
	$(MAKE) dist ARCHES=$$(go env GOARCH)
	$(WITH_HELM) PROMTOOL="$$(hack/tool.sh '$(TOOLS)' promtool)" PROMETHEUS="$$(hack/tool.sh '$(TOOLS)' prometheus)" go test -tags release -count 1 -timeout 20m -v ./test/release -ginkgo.no-color $(RELEASE_FLAGS)

.PHONY: test-gitops
test-gitops: build ## Run Flux's kustomize-controller and Argo CD's health check on artifacts/gitops. Needs micromamba.
	$(WITH_HELM) FLUX="$$(hack/tool.sh '$(TOOLS)' kustomize-controller)"; ARGOCD="$$(hack/tool.sh '$(TOOLS)' argocd)"; export FLUX ARGOCD; \
	go test -tags gitops -count 1 -timeout 20m -v ./test/gitops -ginkgo.v -ginkgo.no-color

.PHONY: test-libvirt
test-libvirt: build bin/karpenter ## Test the libvirt provider against a real libvirtd, in a network namespace. Needs root on Debian or its kin.
	test/sandbox/libvirtd/install.sh ovmf openssh-server
	$(WITH_HELM) go test -tags libvirt -count 1 -timeout 30m -exec 'unshare --net' -v ./test/libvirt $(LIBVIRT_FLAGS)

.PHONY: test-openstack
test-openstack: build ## Test the OpenStack provider against real services, in a network namespace. Needs root on Debian 12.
	test/openstack/cloud/install.sh
	$(WITH_ASSETS) go test -tags openstack -count 1 -timeout 60m -exec '$(CURDIR)/test/openstack/cloud/run.sh' -v ./test/openstack $(OPENSTACK_FLAGS)

.PHONY: test-moto
test-moto: build ## Test the AWS provider against a moto server on loopback, and against nodeadm's schema. Needs micromamba.
	"$$(hack/tool.sh '$(TOOLS)' tofu)" fmt -check -diff artifacts/aws/terraform
	$(WITH_ASSETS) MOTO="$$(hack/tool.sh '$(TOOLS)' moto_server)" NODEADM="$$(hack/tool.sh '$(TOOLS)' nodeadm-source)" go test -tags moto -count 1 -timeout 20m -v ./test/moto $(MOTO_FLAGS)

.PHONY: test-guest
test-guest: build bin/agent ## Join real guests under QEMU, in a network namespace. Needs root on Debian or its kin.
	$(WITH_GUEST) $(TEST_GUEST) -ginkgo.label-filter='!control-plane && !demo && !in-place'

.PHONY: test-in-place
test-in-place: build bin/agent ## Reconfigure, resize, upgrade and reboot a real guest on libvirt. Needs what test-guest needs.
	$(WITH_GUEST) GUEST_OLD_ASSETS="$$(test/guest/old-assets.sh '$(TOOLS)')" $(TEST_GUEST) -ginkgo.label-filter=in-place

.PHONY: test-guest-control-plane
test-guest-control-plane: build ## Join a real guest as a second control plane, and remove it, on vSphere and on libvirt.
	$(WITH_GUEST) GUEST_IMAGE="$$(test/guest/control-plane.sh "$$GUEST_IMAGE")"; \
	GUEST_ETCD="$$GUEST_IMAGE/etcd" $(TEST_GUEST) -ginkgo.label-filter=control-plane

.PHONY: test-live
test-live: ## Run the conformance suite on the real account of NODEGROUP=file. It makes machines, which cost money.
	@[ -n '$(NODEGROUP)' ] || { echo 'Name a file that holds a NodeGroup and its Secrets: make test-live NODEGROUP=file' >&2; exit 1; }
	go test -count 1 -timeout 0 -v -run '^TestLive$$' -tags live ./test/live -nodegroup '$(abspath $(NODEGROUP))'

.PHONY: bench
bench: build ## Measure bin/manager beside bare govmomi calls, and with a fleet on PROVIDER. Needs Linux.
	$(WITH_ASSETS) go test -run '^$$' -timeout 0 -bench 'ApplyToReady|Addresses|Plan' -benchtime 3x ./test/bench $(BENCH_FLAGS)
	$(WITH_ASSETS) go test -run '^$$' -timeout 0 -bench Fleet -benchtime 1x ./test/bench $(BENCH_FLAGS)

.PHONY: chaos
chaos: bin/chaos-manager ## Inject faults on each simulated cloud, for SEEDS seeds from SEED on. RACE=1 has the managers detect races. Needs Linux.
	$(WITH_ASSETS) go test -tags chaos -count 1 -timeout 0 -v ./test/chaos -manager bin/chaos-manager -seed $(SEED) -seeds $(SEEDS) $(CHAOS_FLAGS)

.PHONY: bin/chaos-manager
bin/chaos-manager:
	$(if $(RACE),CGO_ENABLED=1) go build $(if $(RACE),-race) -o $@ ./test/chaos/manager

.PHONY: fuzz
fuzz: ## Run each fuzz target for FUZZTIME, or those that match FUZZ.
	hack/fuzz.sh

.PHONY: lint
lint: $(GOLANGCI_LINT) ## Run go vet and golangci-lint.
	for module in $(MODULES); do (cd $$module && go vet -tags autoscale,chaos,gitops,guest,libvirt,live,moto,openstack,release,upgrade ./... && $(GOLANGCI_LINT) run) || exit; done

.PHONY: generate
generate: $(CONTROLLER_GEN) ## Generate DeepCopy methods.
	$(CONTROLLER_GEN) object paths=./api/... paths=./plugins/karpenter/internal/api/...

.PHONY: manifests
manifests: $(CONTROLLER_GEN) $(CRD_REF_DOCS) ## Generate CRDs, RBAC, the charts' copies and the API reference.
	hack/manifests.sh $(CONTROLLER_GEN)
	$(CRD_REF_DOCS) --source-path api --config hack/api-reference.yaml --renderer markdown --output-path '$(TOOLS)/api.md' --log-level error
	cat -s '$(TOOLS)/api.md' | sed -E 's/\[(map\[string\][A-Za-z]+)\]\([^)]*\)/`\1`/' >docs/reference/api.md

.PHONY: verify
verify: generate manifests ## Fail if generated files or go.mod differ from what is committed.
	for module in $(MODULES); do go -C $$module mod tidy -diff; done
	@stale="$$(git status --porcelain -- api config charts docs/reference/api.md plugins/karpenter/internal/api)"; \
	if [ -n "$$stale" ]; then echo "Run 'make generate manifests' and commit:"; echo "$$stale"; exit 1; fi

$(CONTROLLER_GEN):
	GOBIN=$(@D) go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)

$(CRD_REF_DOCS):
	GOBIN=$(@D) go install github.com/elastic/crd-ref-docs@$(CRD_REF_DOCS_VERSION)

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
