#!/usr/bin/env bash
# Pushes a chart that names the images of images.sh, and adds it to dist/ with its manifest and the release's notes.
set -euo pipefail

stage=$(mktemp -d)
trap 'rm -r "$stage"' EXIT
chart=dist/nodevet-$VERSION.tgz

cp -r deploy/chart "$stage/nodevet"
sed -i "s|^  repository: nodevet$|  repository: $REPOSITORY|" "$stage/nodevet/values.yaml"
helm package "$stage/nodevet" --version "$VERSION" --app-version "$VERSION" --destination dist
CHART=$chart deploy/render.sh >dist/nodevet.yaml
helm push "$chart" "oci://$REPOSITORY/charts"

# A release's files have no folders.
cp dist/krew/nodevet.yaml dist/krew.yaml
(cd dist && sha256sum "${chart#dist/}" nodevet.yaml krew.yaml >>SHA256SUMS)

cat >dist/notes.md <<EOT
\`\`\`sh
kubectl create namespace nodevet
kubectl label namespace nodevet pod-security.kubernetes.io/enforce=privileged
helm install nodevet oci://$REPOSITORY/charts/nodevet --version $VERSION --namespace nodevet
\`\`\`
EOT
awk -F '[ ,]' -v version="${VERSION%%-*}" '/^## / { inside = $2 == version; next } inside' CHANGELOG.md >>dist/notes.md
