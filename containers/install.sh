#!/bin/sh
# Usage: install.sh DRIVER_PACKAGE...
# Puts those and gpud's packages in an image, whose configuration stays.
set -eu
export HOME=/root
cd "$(dirname "$0")/../build/packages"
apt-get update
apt-get install --yes --no-install-recommends --option Dpkg::Options::=--force-confold \
  curl "$@" ./gpud_* ./gpuctl_* ./libgpud_*
rm -r /var/lib/apt/lists/*
