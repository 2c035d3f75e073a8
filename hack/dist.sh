#!/usr/bin/env bash
# Fills dist/ with the charts, install.yaml, the programs, the images and checksums. Run by "make dist".
set -euo pipefail

rm -rf dist
mkdir dist
for chart in charts/*; do
  "$HELM" package "$chart" --version "$VERSION" --app-version "$VERSION" --destination dist >/dev/null
done

mkdir -p bin/install
cat >bin/install/kustomization.yaml <<END
resources: [../../config/install]
images: [{name: managednode-operator, newName: "${IMG%:*}", newTag: "${IMG##*:}"}]
END
"$KUBEBUILDER_ASSETS/kubectl" kustomize bin/install >dist/install.yaml

for program in $AUTOSCALERS; do
  name=${IMG%:*}
  make image PROGRAM="$program" IMG="${name%-operator}-$program:${IMG##*:}"
  mv bin/image.tar "dist/image-$program.tar"
  [ "$program" != karpenter ] || go -C plugins/karpenter run . crds >dist/karpenter-crds.yaml
done
make image PROGRAM=manager
for arch in $ARCHES; do
  cp "bin/image/$arch/manager" "dist/manager-linux-$arch"
done
for platform in $PLUGIN_PLATFORMS; do
  out=dist/kubectl-managednode-${platform/\//-}
  [ "${platform%/*}" != windows ] || out+=.exe
  GOOS=${platform%/*} GOARCH=${platform#*/} go build -ldflags "-s $LDFLAGS" -o "$out" ./cmd/kubectl-managednode
done
cp bin/image.tar dist/

cd dist
files=(*)
if command -v sha256sum >/dev/null; then sha256sum "${files[@]}"; else shasum -a 256 "${files[@]}"; fi >SHA256SUMS
ls
