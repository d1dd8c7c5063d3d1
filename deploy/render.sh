#!/bin/sh
# Prints deploy/nodevet.yaml. Arguments go to `helm template`, for example --kube-version 1.17.0. CHART names another chart.
set -eu
manifest=$(helm template nodevet "${CHART:-$(dirname "$0")/chart}" --namespace nodevet --no-hooks \
  --kube-version 1.30.0 --set namespace.create=true "$@")
echo "# Rendered from deploy/chart by \`make manifest\`. Change the chart, not this file."
# Helm releases differ in the blank lines that they leave between documents.
printf '%s\n' "$manifest" | grep -v -e '^# Source: ' -e '^$'
