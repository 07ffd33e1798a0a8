# shellcheck shell=bash
# Shared by the scripts in this folder.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

die() {
    echo "${0##*/}: $*" >&2
    exit 2
}

# Sets PG_CONFIG to an absolute path, and server_build to that server's own build folder.
find_server() {
    local wanted=${PG_CONFIG:-pg_config} version checksum
    PG_CONFIG=$(command -v "$wanted") ||
        die "$wanted not found: run 'make deps', or set PG_CONFIG to a server's pg_config"
    PG_CONFIG=$(realpath --no-symlinks "$PG_CONFIG")
    export PG_CONFIG
    read -r _ version _ < <("$PG_CONFIG" --version) || die "$PG_CONFIG is not a pg_config"
    read -r checksum _ < <("$PG_CONFIG" --bindir | cksum)
    # shellcheck disable=SC2034
    server_build=$(realpath -m "${ZHEAP_BUILD:-$repo/build/pg$version-$checksum${ZHEAP_RELEASE_BUILD:+-release}}")
}

# Prints the first signs of a crash in these server logs, and fails if there are none. A server
# restarts after a crash, so a test may not have noticed.
report_crashes() {
    grep -asE -m 5 'was terminated by signal|^TRAP:| PANIC:  ' "$@" >&2
}
