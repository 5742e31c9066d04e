# shellcheck shell=bash disable=SC2154
# The checks. Each runs in a shell of its own, which has read this file.

# The most telling come first. A line has the part, the seconds that the check is sure of, its
# title and its command.
CHECKS="\
driver|5|what nvidia-smi says|describe_gpu
driver|15|it runs our kernels|first_batches
device|70|the device tests|device_tests
torch|30|batches have the right values on every stream|on_gpu torch
speed|10|overlap efficiency of 95%|target overlap --mode overlapped --batch-size 512 --step-ms 2
speed|10|transfers at 90% of a plain pinned copy|target transfer --mode overlapped --batch-size 4096
speed|25|kernels at 80% of the device's copy bandwidth|target kernels --kernels
graphs|35|capture and replay, with controls|on_gpu graphs
races|45|faster than indexing a tensor, and than the DataLoader|on_gpu races
jax|30|batches have the right values under jit|on_gpu jax
cupy|20|batches and results have the right values|on_gpu cupy
numpy|10|batches and results, with no framework|on_gpu numpy
lessons|15|the example kernels agree with their references|lessons
sanitizer|100|memcheck of the device tests|sanitize_tests
sanitizer|25|memcheck and racecheck of the lessons|sanitize_lessons
doctor|10|this machine|doctor_machine
doctor|10|PTX that the driver refuses|doctor_mismatch
doctor|10|a stopped holder of memory|doctor_stopped"

# The status of a check that lacks what it needs.
SKIPPED=77

checks=$(dirname "${BASH_SOURCE[0]}")
python=${GPUFEED_PYTHON:-python3}
# shellcheck source-path=SCRIPTDIR
source "$checks/doctor.sh"

all_parts() { cut -d'|' -f1 <<<"$CHECKS" | uniq | paste -sd' '; }

list_checks() {
    local part share title
    while IFS='|' read -r part share title _; do
        printf '%-10s %3d s  %s\n' "$part" "$share" "$title"
    done <<<"$CHECKS"
}

skip() {
    echo "$1"
    exit "$SKIPPED"
}

# must_say TEXT COMMAND... fails if the command fails, or does not print that text.
must_say() {
    local said
    said=$(mktemp)
    "${@:2}" 2>&1 | tee "$said" || return 1
    grep -qF "$1" "$said" && return
    echo "FAILED: it did not say '$1'"
    return 1
}

describe_gpu() {
    [[ -z $simulated ]] || skip "the simulated driver has no nvidia-smi"
    command -v nvidia-smi >/dev/null || skip "nvidia-smi is not on the PATH"
    nvidia-smi --query-gpu=name,driver_version,memory.total,memory.used,pcie.link.gen.max --format=csv
}

first_batches() {
    "$bundle/bin/gpufeed" --version
    "$bundle/bin/gpufeed" bench --device cuda --sample-rows 512 --epochs 1 --mode overlapped | grep '^device'
}

# run_tests NAMES [PROGRAM...] runs the tests that are named on those lines, under the program.
run_tests() {
    local names
    if [[ -z $1 ]]; then
        echo "no test is chosen from $bundle/device-tests.txt; build the bundle again"
        return 1
    fi
    mapfile -t names <<<"$1"
    # Without --nocapture, one test that hangs would keep the others' failures from being shown.
    GPUFEED_REAL_GPU=1 RUST_TEST_THREADS=${RUST_TEST_THREADS:-4} \
        must_say "test result: ok. ${#names[@]} passed" \
        "${@:2}" "$bundle/bin/device-tests" --exact --nocapture "${names[@]}" |
        grep --line-buffered -vE '^(running 1 test)?$'
}

device_tests() {
    # Going through every kernel takes the simulator long, and `cargo test` does it already.
    run_tests "$(grep -vE "${simulated:+::every_|}^$" "$bundle/device-tests.txt")"
}

need_python() {
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
        skip "$python is not Python 3.11 or later; set GPUFEED_PYTHON"
}

# target NAME FLAG... judges a benchmark's figures.
target() {
    local length=(--epochs 20)
    need_python
    [[ $1 != kernels ]] || length=()
    [[ -z $simulated ]] || length=(--sample-rows 64 --epochs 4)
    "$bundle/bin/gpufeed" bench --json --device cuda "${length[@]}" "${@:2}" |
        "$python" "$checks/targets.py" "$1" ${simulated:+--rehearse}
}

on_gpu() {
    local site=$TMPDIR/site
    need_python
    [[ -d $site ]] || "$python" -m zipfile --extract "$bundle"/python/*.whl "$site" || return
    PYTHONPATH=$site${PYTHONPATH:+:$PYTHONPATH} XLA_PYTHON_CLIENT_PREALLOCATE=false \
        "$python" -u -B "$checks/on_gpu" "$1" ${simulated:+--rehearse}
}

# each_lesson EXCEPT [PROGRAM...] runs the lessons whose names lack that word, under the program.
each_lesson() {
    local lesson status=0
    for lesson in "$bundle"/lessons/*; do
        [[ $1 && ${lesson##*/} == *"$1"* ]] && continue
        echo "${lesson##*/}:"
        "${@:2}" "$lesson" cuda || { echo "FAILED: ${lesson##*/}" && status=1; }
    done
    return "$status"
}

lessons() { each_lesson ''; }

# Sets `sanitizer` to its command. Its status alone does not show that it has watched anything.
# Refused calls are not counted, since some tests provoke them.
find_sanitizer() {
    local program
    [[ -z $simulated ]] || skip "compute-sanitizer needs a real GPU"
    program=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer) ||
        skip "compute-sanitizer is neither on the PATH nor under CUDA_HOME"
    sanitizer=(must_say 'SUMMARY: 0 ' "$program" --target-processes all --error-exitcode 1 --report-api-errors no)
}

# A kernel that panics traps, which the sanitizer counts as an error.
sanitize_tests() {
    find_sanitizer
    run_tests "$(grep -E '::every_|^(kernels|pending|ragged|resident)::' "$bundle/device-tests.txt" | grep -vE 'panic|trap')" \
        "${sanitizer[@]}"
}

sanitize_lessons() {
    local status=0
    find_sanitizer
    each_lesson panic "${sanitizer[@]}" --tool memcheck || status=1
    each_lesson panic "${sanitizer[@]}" --tool racecheck || status=1
    return "$status"
}
