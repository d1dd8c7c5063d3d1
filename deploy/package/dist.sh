#!/usr/bin/env bash
# dist.sh NATIVE OUT PLATFORM...: write the release files for $VERSION into the directory OUT.
# NATIVE is a nodevet that runs on this machine, and prints the completions.
set -euo pipefail
native=$1 out=$2
shift 2

stage=$(mktemp -d)
trap 'rm -r "$stage"' EXIT
mkdir -p "$out" "$stage/completions"
out=$(realpath "$out")
rm -f "$out"/nodevet[-_]*

for shell in bash zsh fish powershell; do
  "$native" completion "$shell" >"$stage/completions/nodevet.$shell"
done
mv "$stage"/completions/nodevet.{powershell,ps1}
cp -r docs agent/service/nodevet.service deploy/package/{nfpm.yaml,postinstall.sh,preremove.sh} "$stage"

for platform; do
  os=${platform%/*} arch=${platform#*/}
  programs=(./cmd/nodevet)
  [[ $os != linux ]] || programs+=(./cmd/nodevet-agent)
  GOOS=$os GOARCH=$arch CGO_ENABLED=0 go build -tags grpcnotrace ${BUILDFLAGS:+"$BUILDFLAGS"} \
    -ldflags "-s -w -X main.version=$VERSION" -o "$stage/" "${programs[@]}"
  (
    cd "$stage"
    name=$out/nodevet_${VERSION}_${os}_$arch
    if [[ $os == windows ]]; then
      zip -qr "$name.zip" nodevet.exe completions/nodevet.ps1 docs
      exit
    fi
    if [[ $os == darwin ]]; then
      tar --owner 0 --group 0 -czf "$name.tar.gz" nodevet completions docs
      exit
    fi
    tar --owner 0 --group 0 -czf "$name.tar.gz" nodevet nodevet-agent nodevet.service completions docs
    for format in deb rpm; do
      ARCH=$arch nfpm package --packager "$format" --target "$out" >/dev/null
    done
  )
done

mkdir -p "$out/krew"
deploy/package/krew.sh "$out" "$@" >"$out/krew/nodevet.yaml"
cd "$out"
sha256sum nodevet[-_]* | tee SHA256SUMS
