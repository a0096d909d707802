#!/bin/sh
# Builds the programs in this folder and runs each, with one line for each and its failures below.
#
#   run.sh ARCH LIBRARY_FOLDER [COMMAND...]
#
# ARCH is nvcc's -arch. LIBRARY_FOLDER holds a libcuda.so to link against; the programs load
# whichever libcuda.so.1 they find when they run. COMMAND goes in front of each program:
#
#   run.sh sm_90 build/lib
#   run.sh compute_75 build/lib ./yonder run --simulate --
#
# Set BUILD to a folder to keep the programs there, and to build only those that have changed.
# With compute_75, which is the simulator's, programs whose names end in _gpu are left out.
set -eu

if [ $# -lt 2 ]; then
  echo "usage: $0 ARCH LIBRARY_FOLDER [COMMAND...]" >&2
  exit 2
fi
sources=$(dirname "$0")
arch=$1
libraries=$2
shift 2
if [ -z "${BUILD:-}" ]; then
  BUILD=$(mktemp -d)
  trap 'rm -rf "$BUILD"' EXIT
fi
mkdir -p "$BUILD/$arch"

names=
for source in "$sources"/*.cu; do
  name=$(basename "$source" .cu)
  case $arch:$name in compute_75:*_gpu) continue ;; esac
  names="$names $name"
  program=$BUILD/$arch/$name
  if [ ! -x "$program" ] || [ -n "$(find "$source" "$sources"/*.h -newer "$program")" ]; then
    rm -f "$program"
    nvcc -arch="$arch" "$source" -o "$program" -L"$libraries" -lcuda &
  fi
done
wait

status=0
for name in $names; do
  if output=$(timeout -k 5 180 "$@" "$BUILD/$arch/$name" 2>&1); then
    echo "ok      $name: $(echo "$output" | grep 'cases passed')"
  else
    echo "FAILED  $name, with status $?"
    echo "$output" | sed 's/^/        /'
    status=1
  fi
done
exit $status
