#!/usr/bin/env bash
# Builds the images and tests them, with no container engine and no image registry.
# It needs root, pytest, Helm, and Debian's buildah, debootstrap and iproute2. Its arguments go to `buildah build`.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
export TMPDIR=$work BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker CONTAINERS_STORAGE_CONF=$work/storage.conf
printf '[storage]\ndriver = "vfs"\ngraphroot = "%s/images"\nrunroot = "%s/run"\n' "$work" "$work" >"$work/storage.conf"

base=$(buildah from scratch)
root=$(buildah mount "$base")
debootstrap --variant=minbase bookworm "$root" >/dev/null
rm "$root"/var/cache/apt/archives/*.deb
buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
buildah commit --quiet --rm "$base" localhost/base

for target in ${TARGETS:-cpu gpu}; do
  buildah build --pull-never -f docker/Dockerfile --build-arg BASE=localhost/base --target "$target" \
    -t "alignd:$target" "$@" .
  buildah images "alignd:$target"
  # In a network of its own, an image can keep its port and cannot download what it lacks.
  unshare --net sh -c 'ip link set lo up && exec "$@"' - pytest -m image -k "$target" tests/deploy/test_image.py
  buildah rmi "alignd:$target" >/dev/null
  buildah rmi --prune >/dev/null
done
