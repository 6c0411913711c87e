#!/bin/sh
# Builds the image for the container tests from Debian's packages, so that no image has to be pulled.
# Needs root, podman and debootstrap. An existing image is kept.
set -eu

image=localhost/ubx-sandbox-test
podman image exists "$image" && exit 0

root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase --include=python3,nodejs bookworm "$root"
rm -rf "$root"/var/cache/apt/archives/*.deb
tar -C "$root" -c . | podman import --change ENV=PATH=/usr/bin:/bin - "$image"
