# Publishes a tag under the repository that runs it. deploy/e2e/packages runs these steps against a registry of its own.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-*"]

permissions: {}

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ghcr.io
    defaults:
      run:
        # Only a login shell has the tools on its PATH.
        shell: bash -leo pipefail {0}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          # The newest patch release, where go.mod names the oldest.
          go-version: "1.26"
          check-latest: true
          cache: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-file: deploy/package/tools.yaml

      - name: Log in to the registry
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          crane auth login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"

      - name: Build, and push the images and the chart
        run: >-
          make release VERSION="${GITHUB_REF_NAME#v}" REPOSITORY="$REGISTRY/${GITHUB_REPOSITORY,,}"
          DIST_URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"

      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cd dist
          mapfile -t files < <(awk '{ print $2 }' SHA256SUMS)
          [[ $GITHUB_REF_NAME == *-* ]] && prerelease=true || prerelease=false
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --prerelease="$prerelease" \
            --notes-file notes.md SHA256SUMS "${files[@]}"
