#!/usr/bin/env bash
# Pushes the programs in dist/ as the images $REPOSITORY:$VERSION, with -windows and -windows-witness after it.
# They are what the Dockerfiles build, but need no engine and no second compilation.
set -euo pipefail
shopt -s nullglob

image=$REPOSITORY:$VERSION
: "${HOST_PROCESS_BASE:=mcr.microsoft.com/oss/kubernetes/windows-host-process-containers-base-image:v1.0.0}"
: "${NANO_SERVER:=mcr.microsoft.com/windows/nanoserver}"
labels=(--label org.opencontainers.image.title=nodevet --label "org.opencontainers.image.version=$VERSION")
layer=$(mktemp)
trap 'rm "$layer"' EXIT

# pack FILE...: make the layer that has these programs at its root.
pack() { tar --owner 0 --group 0 --numeric-owner --mode 755 --transform 's|.*/||' -cf "$layer" "$@"; }

# windows BASE TAG ENTRYPOINT: push the layer on a base. crane lays it out as Windows expects.
windows() {
  crane mutate "$1" --platform windows/amd64 --append "$layer" --tag "$2" "${labels[@]}" --entrypoint "$3" \
    --env 'PATH=C:\Windows\system32;C:\Windows;C:\Windows\System32\Wbem;C:\Windows\System32\WindowsPowerShell\v1.0'
}

members=()
for build in dist/agent_linux_*; do
  IFS=_ read -r _ _ arch _ <<<"$build"
  pack dist/*_linux_"$arch"_*/*
  crane append --oci-empty-base --new_layer "$layer" --new_tag "$image-$arch"
  crane mutate "$image-$arch" --set-platform "linux/$arch" "${labels[@]}" --entrypoint /nodevet-agent \
    --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/
  members+=(--manifest "$image-$arch")
done
crane index append --tag "$image" "${members[@]}"

pack dist/*_windows_amd64_*/*
windows "$HOST_PROCESS_BASE" "$image-windows" nodevet.exe

# The witness is an ordinary pod, so its base must match the host's release. The runtime picks that one from the index.
pack dist/witness_windows_amd64_*/*
members=()
for release in ltsc2019 ltsc2022 ltsc2025; do
  windows "$NANO_SERVER:$release" "$image-windows-witness-$release" /nodevet-witness.exe
  members+=(--manifest "$image-windows-witness-$release")
done
crane index append --tag "$image-windows-witness" "${members[@]}"
