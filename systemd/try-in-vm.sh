#!/usr/bin/env bash
# Runs vm_checks.py under a real systemd, in a throwaway Debian 12 machine that has no network device.
# Needs root, x86-64, pip, and Debian's debootstrap and qemu-system-x86.
# MIRROR names a Debian mirror (default: apt's). KEEP names a folder that keeps the system for the next run.
# Arguments name the checks to run, beginning with check_install; the default is all.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
work=$(realpath -m "${KEEP:-$(mktemp -d)}")
root=$work/root
[[ -n ${KEEP:-} ]] || trap 'rm -rf --one-file-system "$work"' EXIT

# Whatever is mounted or left running in there ends with the command, and it reaches no network.
inside() {
    unshare --fork --kill-child --pid --net --mount-proc --root="$root" \
        env -i PATH=/opt/quadgame/bin:/usr/sbin:/usr/bin "$@"
}

if [[ ! -d $root/opt/quadgame ]]; then
    # shellcheck disable=SC2016
    mirror=${MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
    mkdir -p "$work"
    unshare --mount debootstrap --variant=minbase \
        --include=systemd-sysv,udev,dbus,iproute2,python3-venv,linux-image-cloud-amd64 \
        bookworm "$root" "${mirror:?apt knows no Debian mirror; set MIRROR}" >"$work/debootstrap.log"
    inside python3 -m venv /opt/quadgame
fi

echo "installing a wheel of this checkout" >&2
rm -rf "$work/source" "$root"/wheels/quadgame-*
mkdir "$work/source"
cp -r quadgame pyproject.toml README.md LICENSE "$work/source"
python3 -m pip wheel --quiet --no-deps --wheel-dir "$root/wheels" "$work/source"
python3 -m pip download --quiet --only-binary :all: --python-version 3.11 -c constraints.txt \
    --dest "$root/wheels" "$(echo "$root"/wheels/quadgame-*)[crazyflie]"
inside pip uninstall --quiet --yes quadgame
inside pip install --quiet --no-index --find-links /wheels 'quadgame[crazyflie]'

# An emulated processor would compile for many minutes, so the cache is filled out here. numba wants
# the same processor and the same file times, which the disk image cuts to whole seconds.
echo "compiling" >&2
inside sh -ec '
    package=$(echo /opt/quadgame/lib/*/site-packages/quadgame)
    # Its emulated lab takes 5 ms steps.
    sed -i "s/^_TICK_S = .*/_TICK_S = 0.005/" $package/sim/mock_main.py
    find $package -name "*.py" -exec touch -d 2020-01-01 {} +
    python -m compileall -q $package
    ip link set lo up
    export NUMBA_CPU_NAME=generic XDG_CACHE_HOME=/var/cache/quadgame
    cd /tmp
    for config in quad lab-crazyflie; do
        quadgame run $config --mock --duration 0.1 --blue hover --red greedy \
            --set "watchdog={hang_s: 20, frozen_s: 20}"
    done
' >"$work/compile.log" 2>&1 </dev/null || { cat "$work/compile.log" >&2; exit 1; }

cp systemd/vm_checks.py "$root/"
mkdir -p "$root/etc/systemd/system/quadgame.service.d"
printf '[Service]\nEnvironment=NUMBA_CPU_NAME=generic\n' >"$root/etc/systemd/system/quadgame.service.d/vm.conf"
cat >"$root/etc/systemd/system/checks.service" <<UNIT
[Unit]
Requires=multi-user.target
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
Environment=PATH=/opt/quadgame/bin:/usr/sbin:/usr/bin NUMBA_CPU_NAME=generic
ExecStart=/opt/quadgame/bin/python -u /vm_checks.py $*
StandardOutput=tty
UNIT
rm -f "$work/disk"
mkfs.ext4 -q -d "$root" "$work/disk" 4G >/dev/null

# With -icount the machine's clock counts instructions, so a slow or busy host misses no deadline in it.
echo "booting" >&2
qemu-system-x86_64 -accel tcg -icount shift=0,sleep=off -cpu Nehalem,+rdrand -m 2G \
    -nodefaults -nic none -display none -no-reboot \
    -serial stdio -serial null -drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" \
    -kernel "$root/vmlinuz" -initrd "$root/initrd.img" \
    -append "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off systemd.unit=checks.service \
        systemd.mask=serial-getty@ttyS0.service" </dev/null | tee "$work/console.log"
grep -q '^all checks passed' "$work/console.log"
