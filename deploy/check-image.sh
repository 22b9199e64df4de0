#!/usr/bin/env bash
# Builds the Dockerfile without a Docker engine or a registry, and labels a photo with the image: as its own
# user, on a read-only root, with no network but loopback. Run as root; needs buildah, debootstrap and iproute2.
set -euo pipefail
cd "$(dirname "$0")/.."
export BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs
base=localhost/surface-layout-stand-in

if ! buildah inspect --type image "$base" >/dev/null 2>&1; then
    container=$(buildah from scratch)
    # Forky is the first Debian whose own Python is 3.14. An older debootstrap builds it by sid's script.
    debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates forky "$(buildah mount "$container")" \
        http://deb.debian.org/debian sid >/dev/null
    buildah commit --quiet --rm "$container" "$base"
fi

# The host's certificates, in case its package index is a mirror. They are mounted, and do not stay in the image.
certificates=/etc/ssl/certs/ca-certificates.crt
buildah build --pull-never --format docker --build-arg BASE_IMAGE="$base" \
    --volume "$certificates:$certificates:ro" --tag surface-layout .

container=$(buildah from --pull-never surface-layout)
trap 'buildah rm "$container" >/dev/null' EXIT
root=$(buildah mount "$container")
health=$(buildah inspect --type image --format '{{index .Docker.Config.Healthcheck.Test 3}}' surface-layout)
user=$(buildah inspect --type image --format '{{.Docker.Config.User}}' surface-layout)
mapfile -t environment < <(buildah inspect --type image --format '{{range .Docker.Config.Env}}{{println .}}{{end}}' surface-layout | grep .)

# buildah cannot make the root read-only, so the last step is a plain chroot with the image's user and variables.
unshare --net --mount bash -euc '
    root=$1 user=$2; shift 2
    ip link set lo up
    mount --bind "$root" "$root" && mount -o remount,bind,ro "$root"
    mount --rbind /dev "$root/dev" && mount -t tmpfs -o size=64m shm "$root/dev/shm" && mount -t proc proc "$root/proc"
    exec chroot --userspec="$user" "$root" env -i "$@"
' - "$root" "$user" "${environment[@]}" sh -euc '
    test "$(id -u)" != 0 && ! touch /tmp/writable 2>/dev/null
    sh /opt/entrypoint.sh serve --workers 1 &
    trap "kill $!" EXIT
    until python -c "$1" 2>/dev/null; do kill -0 $!; sleep 0.5; done
    python -c "
from skimage import data
from surface_layout_client import Client
labels = Client().layout(data.stereo_motorcycle()[0]).labels[\"main\"]
assert labels[-5, 370] == 1 and labels[200, 370] == 2
print(\"The image labelled a photo.\")"
' - "$health"
