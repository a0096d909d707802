#!/usr/bin/env bash
# Compiles what has changed, and links the libraries into target/lib. With "test", runs the unit
# tests too, and with "sanitize" runs them under the address, undefined-behaviour and thread
# sanitizers. It needs only a C++20 compiler, and the sources that Maven generates.
set -euo pipefail
cd "$(dirname "$0")"

export CXX=${CXX:-c++}

export OBJECTS=target/objects OPTIONS=${CXXFLAGS:--O2}

object_of() { echo "$OBJECTS/${1%.cpp}.o"; }

is_current() {
  local object=$1 input
  [[ -f $object && -f ${object%.o}.d && ! build.sh -nt $object ]] || return 1
  for input in $(sed 's/^.*://; s/\\$//' "${object%.o}.d" | xargs); do
    [[ -f $input && ! $input -nt $object ]] || return 1
  done
}

# translate SOURCE OUTPUT FLAG...
translate() {
  mkdir -p "$(dirname "$2")"
  # shellcheck disable=SC2086 # It is a list.
  "$CXX" -std=c++20 $OPTIONS -fPIC -fvisibility=hidden -ffunction-sections -pthread -Wall -Wextra \
    ${CI:+-Werror} -Isrc -Itarget/generated -MMD -MF "${2%.o}.d" "${@:3}" -c "$1" -o "$2"
}

compile() {
  local object header=$OBJECTS/precompiled.h
  object=$(object_of "$1")
  if [[ -f $header.gch && $1 =~ ^(src/(session|memory|api)/|target/generated/driver_) ]]; then
    if ! is_current "$object" || [[ $header.gch -nt $object ]]; then
      translate "$1" "$object" -include "$header"
    fi
  elif ! is_current "$object"; then
    translate "$1" "$object"
  fi
}
export -f object_of is_current translate compile

# A compiler that cannot use the compiled header reads the copy beside it.
if ! is_current "$OBJECTS/precompiled.h.gch"; then
  install -D -m 644 src/precompiled.h "$OBJECTS/precompiled.h"
  translate src/precompiled.h "$OBJECTS/precompiled.h.gch" -x c++-header
fi

# link OUTPUT 'FLAGS' SOURCE...
link() {
  local output=$1 flags source objects=()
  read -ra flags <<<"$2"
  shift 2
  # shellcheck disable=SC2016 # The inner shell expands it.
  printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" bash -c 'compile "$0"'
  for source in "$@"; do objects+=("$(object_of "$source")"); done
  if [[ ! -f $output || -n $(find "${objects[@]}" exports.map -newer "$output") ]]; then
    mkdir -p "$(dirname "$output")"
    "$CXX" -pthread "${flags[@]}" "${objects[@]}" -o "$output.new"
    mv "$output.new" "$output"
  fi
}

# The C++ runtime is linked in and hidden, so the libraries need only libc and clash with nothing.
# Their threads outlive any dlclose, so they are never unloaded.
library() {
  local name=$1
  shift
  link "target/lib/$name.1" "-shared -static-libstdc++ -static-libgcc -Wl,-soname,$name.1 \
    -Wl,--version-script=exports.map,-Bsymbolic,--gc-sections,-z,defs,-z,nodelete" "$@"
  ln -sf "$name.1" "target/lib/$name"
}

shared=(src/base/*.cpp src/gateway/*.cpp src/transport/*.cpp)
library libcuda.so "${shared[@]}" src/{link,session,memory,api}/*.cpp target/generated/driver_*.cpp
library libnvidia-ml.so "${shared[@]}" src/nvml/*.cpp target/generated/nvml_exports.cpp

tests=(test/*.cpp "${shared[@]}" src/memory/range_allocator.cpp src/api/{image,md2}.cpp
  src/link/{notice_reader,send_ring}.cpp)
if [[ ${1:-} == test ]]; then
  link target/unit-tests "" "${tests[@]}"
  target/unit-tests
elif [[ ${1:-} == sanitize ]]; then
  # Older sanitizers cannot start where addresses are very random. Some containers forbid setarch.
  fixed_addresses=(setarch -R)
  "${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()
  for sanitizers in address,undefined thread; do
    OBJECTS=target/${sanitizers%,*}
    OPTIONS="-g1 -fsanitize=$sanitizers -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
    link "$OBJECTS/unit-tests" "$OPTIONS" "${tests[@]}"
    "${fixed_addresses[@]}" "$OBJECTS/unit-tests"
  done
fi
