#!/bin/bash
# Installs, upgrades or removes the agent as a systemd service. docs/deploying.md explains it.
set -euo pipefail
umask 022

usage() {
    cat <<'END'
usage: sudo deploy/install.sh --broker URL --trust NAME.pub [FLAGS]    install
       sudo deploy/install.sh [FLAGS]                                  upgrade, or change settings
       sudo deploy/install.sh --remove                                 remove, but keep settings, models and events
       sudo deploy/install.sh --purge                                  remove everything

FLAGS are those of `falcn-agent run`, such as --camera, --device, --model, --username, --password-file and --ca-file.
They are saved in /etc/falcn/agent.toml, and the files that they name are copied there. The default camera is 0.
On a Jetson, --gpu-runtime WHEEL (a file or a URL) puts NVIDIA's onnxruntime-gpu in the place of the plain runtime.
--tflite adds LiteRT, for models that hold only TFLite graphs. Upgrades keep both.

example:
  sudo deploy/install.sh --broker mqtt://hub --device till --camera csi:0 --trust fleet-key.pub
END
}

SOURCE=$(dirname "$(dirname "$(realpath "$0")")")
PREFIX=/opt/falcn
SETTINGS=/etc/falcn
UNIT=/etc/systemd/system/falcn-agent.service
COMMAND=/usr/local/bin/falcn-agent

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

# False while an image is being prepared in a chroot.
booted() {
    [[ -d /run/systemd/system ]]
}

remove() {
    if [[ -e $UNIT ]]; then
        if booted; then systemctl stop falcn-agent; fi
        systemctl --quiet disable falcn-agent
    fi
    rm -rf "$PREFIX" "$UNIT" "$UNIT.d/jetson.conf" "$COMMAND"
    if booted; then systemctl daemon-reload; fi
}

purge() {
    remove
    rm -rf "$SETTINGS" /var/lib/falcn "$UNIT.d"
    if id falcn &>/dev/null; then userdel falcn; fi
}

prepare_system() {
    [[ $(getconf LONG_BIT) == 64 ]] || fail "this system is 32-bit: falcn needs the 64-bit Raspberry Pi OS or JetPack"
    if ! python3 -c 'import ensurepip' &>/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends ca-certificates python3-venv
    fi
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "$(python3 --version) is too old: falcn needs 3.10, as in JetPack 6 and Raspberry Pi OS 12"
    id falcn &>/dev/null ||
        useradd --system --user-group --home-dir /var/lib/falcn --no-create-home --shell /usr/sbin/nologin falcn
    for group in video render; do
        if getent group $group >/dev/null; then usermod --append --groups $group falcn; fi
    done
}

# Builds a new virtual environment beside the one that runs.
build_release() {
    local pip=("$release/bin/pip" --quiet --disable-pip-version-check --no-cache-dir)
    local pins=()
    python3 -m venv "$release"
    # A copy, so that pip leaves no files of root's in the checkout.
    mkdir "$release/source"
    cp -r "$SOURCE"/{pyproject.toml,README.md,edge_agent,trainer,models} "$release/source"
    if [[ -n $gpu_runtime ]]; then
        "${pip[@]}" download --no-deps --dest "$release/gpu" "$gpu_runtime"
        pins=('numpy<2; python_version < "3.11"') # what NVIDIA's wheels for JetPack 6 are built against
    fi
    "${pip[@]}" install --prefer-binary "$release/source${litert:+[tflite]}" ${heic:+pi-heif} "${pins[@]}"
    if [[ -n $gpu_runtime ]]; then
        "${pip[@]}" uninstall --yes onnxruntime
        "${pip[@]}" install "$release"/gpu/*.whl "${pins[@]}"
    fi
    rm -r "$release/source"
    "$release/bin/python" -I -c 'import edge_agent.service.agent' || fail "the new release does not load"
}

install_unit() {
    install -D -m 644 "$SOURCE/deploy/systemd/falcn-agent.service" "$UNIT"
    if [[ -e /etc/nv_tegra_release ]]; then
        install -D -m 644 "$SOURCE/deploy/systemd/jetson.conf" "$UNIT.d/jetson.conf"
    fi
    ln -sfn "$PREFIX/current/bin/falcn-agent" "$COMMAND"
    systemctl --quiet enable falcn-agent
}

point_at() {
    ln -sfn "$1" "$PREFIX/next"
    sync --file-system "$PREFIX"
    mv -T "$PREFIX/next" "$PREFIX/current"
}

# The unit is of Type=notify, so this succeeds only once the agent has loaded its model and is at work.
restart() {
    if booted; then systemctl daemon-reload && systemctl restart falcn-agent; fi
}

# Runs at any exit before success, and leaves things as they were.
undo() {
    if [[ -d $release/settings ]]; then
        rm -rf "$SETTINGS"
        mv "$release/settings" "$SETTINGS"
    fi
    if [[ $(readlink "$PREFIX/current") == "$release" ]]; then
        if [[ -n $previous ]]; then point_at "$previous" && restart; else remove; fi
    fi
    rm -rf "$release"
}

main() {
    local flags=()
    gpu_runtime=$(compgen -G "$PREFIX/current/gpu/*.whl" || true)
    litert=$(compgen -G "$PREFIX/current/lib/python*/site-packages/ai_edge_litert" || true)
    heic=$(compgen -G "$PREFIX/current/lib/python*/site-packages/pi_heif" || true)
    case ${1-} in -h | --help) usage && return ;; esac
    [[ $EUID == 0 ]] || fail "run it with sudo"
    case $* in
    --remove)
        remove
        echo "Removed. $SETTINGS and /var/lib/falcn are kept."
        return
        ;;
    --purge)
        purge
        echo "Removed, with its settings, models and events."
        return
        ;;
    esac
    while (($#)); do
        if [[ $1 == --gpu-runtime ]]; then
            gpu_runtime=${2:?--gpu-runtime needs a wheel}
            shift
        elif [[ $1 == --tflite ]]; then
            litert=wanted
        else
            flags+=("$1")
        fi
        shift
    done
    [[ -e $SETTINGS/agent.toml || ${flags[*]} == *--broker* || ${flags[*]} == *--config* ]] ||
        fail "the first install needs --broker URL: see --help"

    prepare_system
    previous=$(readlink "$PREFIX/current" || true)
    mkdir -p "$PREFIX"
    release=$(mktemp -d "$PREFIX/$(date +%Y%m%d)-XXXX")
    chmod 755 "$release"
    trap undo EXIT
    echo "Installing into $release..."
    build_release
    install -d -m 750 -g falcn "$SETTINGS"
    cp -a "$SETTINGS" "$release/settings"
    "$release/bin/python" -I "$SOURCE/deploy/configure.py" "$SETTINGS" "${flags[@]}"
    chgrp -R falcn "$SETTINGS"
    install_unit
    point_at "$release"
    restart || fail "the agent does not start, so the change is undone: see journalctl -u falcn-agent"
    trap - EXIT
    rm -r "$release/settings"
    find "$PREFIX" -mindepth 1 -maxdepth 1 -type d ! -path "$release" -exec rm -r {} +
    if booted; then echo "The agent is running."; else echo "The agent will start at the next boot."; fi
    echo "Check it with: sudo -u falcn falcn-agent doctor --config $SETTINGS/agent.toml"
}

main "$@"
