#!/bin/sh
# numba reads its cache only from a folder that it can write to. /dev/shm is one even on a read-only root.
# Without the copy the service still works, but compiles at every start.
if cp -R /opt/kernels /dev/shm/; then
    export NUMBA_CACHE_DIR=/dev/shm/kernels
fi
exec surface-layout "$@"
