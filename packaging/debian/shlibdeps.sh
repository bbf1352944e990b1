#!/usr/bin/env bash
# dpkg-shlibdeps without the CUDA module: the package must install on a machine with no NVIDIA card.
arguments=()
for argument in "$@"; do
  if [[ $argument != */gpud/cuda.so ]]; then arguments+=("$argument"); fi
done
exec dpkg-shlibdeps "${arguments[@]}"
