# shellcheck shell=bash disable=SC2154
# The doctor, given a real refusal by the driver and a real stopped holder of memory.

build_doctor() {
    rustc --edition 2024 -D warnings -C strip=symbols -o "$bundle/bin/provoke" "$root/tests/doctor/provoke/main.rs"
}

# doctor_finds BIN CODE ARGUMENT...: prints the report, and fails if it lacks that finding.
doctor_finds() {
    local shown
    shown=$("$1/gpufeed" doctor "${@:3}")
    echo "$shown"
    [[ $shown == *"[$2]"* ]]
}

doctor_mismatch() {
    local bin=$1 folder=$2
    printf '.version 99.0\n.target sm_70\n.address_size 64\n.visible .entry k() { ret; }\n' >"$folder/new.ptx"
    "$bin/provoke" load "$folder/new.ptx" >"$folder/log" &&
        doctor_finds "$bin" ptx-newer-than-driver --log "$folder/log" &&
        doctor_finds "$bin" ptx-newer-than-driver "$folder/new.ptx"
}

doctor_stopped() {
    local bin=$1 bytes=$((1 << 30)) shown
    "$bin/provoke" hold "$bytes" >/dev/null &
    holder=$!
    trap 'kill -KILL "$holder"' EXIT
    until grep -q '^State:.T' "/proc/$holder/status"; do
        [[ -d /proc/$holder ]] || return 1
        sleep 0.1
    done
    # Only the simulated NVML, which cannot see other processes, reads this.
    export GPUFEED_SIM="{\"holders\": [[$holder, $bytes]]}"
    shown=$("$bin/gpufeed" doctor)
    echo "$shown"
    [[ $shown == *"[oom-stopped-process]: process $holder "* ]]
}

run_doctor() {
    local folder
    folder=$(mktemp -d)
    # The simulated driver's library is its NVML too.
    if [[ -L ${driver:-}/libcuda.so ]]; then ln -s libcuda.so "$driver/libnvidia-ml.so.1"; fi
    export -f doctor_finds doctor_mismatch doctor_stopped
    check "doctor: this machine" 60 "$bundle/bin/gpufeed" doctor
    check "doctor: PTX that the driver refuses" 60 bash -c 'doctor_mismatch "$@"' - "$bundle/bin" "$folder"
    check "doctor: a stopped holder of memory" 60 bash -c 'doctor_stopped "$@"' - "$bundle/bin"
    rm -r "$folder"
}
