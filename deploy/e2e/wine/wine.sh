#!/usr/bin/env bash
# Runs Windows programs on Linux, in a Wine prefix that reports Windows Server 2019 (build 17763).
#
#   prefix        create $WINEPREFIX, unless it exists
#   boot          start it, until wineserver -k or five idle minutes
#   test ARGS...  go test for Windows, in a prefix that is removed afterwards
#
# Needs Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32.
set -euo pipefail

HERE=$(dirname "$(realpath "$0")")
export WINEARCH=win64 WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='

cmd_prefix() {
  [[ -f ${WINEPREFIX:?}/ready ]] && return
  wine wineboot -i
  x86_64-w64-mingw32-gcc -shared -O2 -s -x c "$HERE/processprng.c.txt" -ladvapi32 \
    -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
  wine winecfg /v win10
  wine reg import "$HERE/server-2019.reg" >/dev/null
  wineserver -w
  touch "$WINEPREFIX/ready"
}

# Wine's own daemons would otherwise inherit a test's output, and go test would wait for them.
cmd_boot() { { wineserver -p300 && wine wineboot; } </dev/null &>/dev/null; }

cmd_test() {
  SCRATCH=$(mktemp -d)
  export WINEPREFIX=$SCRATCH/prefix
  trap 'wineserver -k; wineserver -w; rm -rf "$SCRATCH"' EXIT
  cmd_prefix
  cmd_boot
  printf '{"Replace": {"%s": "%s"}}' "$(go env GOROOT)/src/testing/wine_windows.go" "$HERE/testing_windows.go.txt" >"$SCRATCH/overlay.json"
  CGO_ENABLED=0 GOOS=windows go test -overlay "$SCRATCH/overlay.json" -exec wine -vet off -count 1 "$@"
}

declare -F "cmd_${1:-}" >/dev/null || { sed -n '2,/^set /s/^# \?//p' "$0" >&2; exit 2; }
"cmd_$1" "${@:2}"
