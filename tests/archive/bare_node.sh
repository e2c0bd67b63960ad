#!/usr/bin/env bash
# Unpacks the given archive in a root folder that has nothing but glibc, and checks it as a cluster of two.
# That is the glibc of SYSROOT, where the build has one, and else this machine's.
set -euo pipefail
archive=$1

if [[ ${2:-} != --in-namespaces ]]; then
  if ((EUID != 0)) || ! unshare --mount --net true; then
    echo "skipped: a chroot with its own mounts and network needs root"
    exit 77
  fi
  root=$(mktemp -d)
  # The mounts end with their namespace, before this runs.
  trap 'rm -rf --one-file-system "$root"' EXIT
  unshare --mount --net "$0" "$archive" --in-namespaces "$root"
  exit
fi
root=$3
prefix="/opt/moved here"

copy_glibc() {
  local folder name
  if [[ -n ${SYSROOT:-} ]]; then
    mkdir "$root/lib64"
    cp --dereference "$SYSROOT"/lib64/*.so.* "$root/lib64"
    return
  fi
  folder=$(dirname "$(ldd /bin/sh | awk '$1 == "libc.so.6" { print $3 }')")
  cp --parents --dereference "$(ldd /bin/sh | grep -o '/[^ ]*ld-linux[^ ]*')" "$root"
  for name in libc.so.6 libm.so.6 libdl.so.2 librt.so.1 libutil.so.1 libpthread.so.0 libresolv.so.2 libanl.so.1; do
    cp --parents --dereference "$folder/$name" "$root"
  done
}

make_node() {
  mkdir -p "$root"/{proc,sys,dev,tmp,root,cluster} "$root$prefix"
  copy_glibc
  tar -xzf "$archive" --strip-components=1 -C "$root$prefix"
  mount -t proc proc "$root/proc"
  mount -t sysfs -o ro sysfs "$root/sys"
  mount -t tmpfs tmpfs "$root/dev"
  mkdir "$root/dev/shm"
  for device in null zero urandom; do touch "$root/dev/$device" && mount --bind "/dev/$device" "$root/dev/$device"; done
  ip link set lo up
}

# Clusters put an MPI of their own on the library path. These stand-ins would stop any program that loaded them.
shadow_bundled_libraries() {
  local library
  for library in "$root$prefix"/lib/muster/{.,private}/*.so*; do
    echo "not the bundled library" >"$root/cluster/${library##*/}"
  done
}

make_node
shadow_bundled_libraries
env -i HOME=/root LD_LIBRARY_PATH=/cluster "$(type -P chroot)" "$root" "$prefix/bin/muster" check --local 2 \
  --record /tmp/record.json

python3 - "$root/tmp/record.json" <<'PYTHON'
import json, sys
record = json.load(open(sys.argv[1]))
assert record["verdict"] == "READY", record["verdict"]
allreduces = [(result["status"], len(result["nodes"])) for result in record["results"] if result["check"] == "mpi.allreduce"]
assert ("PASS", 2) in allreduces, allreduces
PYTHON
grep -ri "copyright" "$root$prefix/share/doc/muster/third-party/"*openmpi* >/dev/null

# These would be handed to the node's NCCL plugins and libibverbs in place of the node's own.
if find "$root$prefix/lib/muster" -maxdepth 1 | grep -E '/lib(ssl|crypto|hwloc|nl-3|mpi|ibverbs)\.so'; then
  echo "the libraries above are on the workers' path"
  exit 1
fi
