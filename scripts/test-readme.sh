#!/usr/bin/env bash
# Runs the README's two commands on the last commit, as a user of a fresh Debian that has only git
# and sudo added. It needs root.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages debootstrap systemd-container

root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --include=git,sudo "${1:-bookworm}" "$root" >/dev/null
chroot "$root" useradd --create-home user
echo 'user ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
git bundle create --quiet "$root/gpud.bundle" HEAD
# It must trust what this machine trusts, to reach the same package servers.
cp -r /usr/local/share/ca-certificates "$root/usr/local/share"

systemd-nspawn --quiet --register=no --keep-unit --as-pid2 --pipe --directory="$root" --user=user \
  sh -ec 'cd; git clone --quiet /gpud.bundle gpud; cd gpud; scripts/demo.sh; scripts/test.sh'
