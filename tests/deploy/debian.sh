# shellcheck shell=bash
# The releases of Debian that a guest can run, each with the PostgreSQL that it packages.

# Usage: choose_release NAME
# Sets release, major and server_libraries.
# shellcheck disable=SC2034
choose_release() {
    release=$1
    case $release in
        bookworm) major=15 server_libraries=(libllvm14 libicu72) ;;
        trixie) major=17 server_libraries=(libllvm19 libicu76) ;;
        *) die "the release must be bookworm or trixie, not '$release'" ;;
    esac
}

# Usage: bootstrap FOLDER MMDEBSTRAP_OPTION...
# Installs the chosen release there, from this machine's mirrors.
bootstrap() {
    local sources=/etc/apt/sources.list.d/debian.sources own
    [[ -f $sources ]] || sources=/etc/apt/sources.list
    own=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    sed "s/\b$own\b/$release/g" "$sources" |
        LC_ALL=C.UTF-8 mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io \
            --aptopt='APT::Install-Recommends "false"' "${@:2}" "$release" "$1" -
}
