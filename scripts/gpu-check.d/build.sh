# shellcheck shell=bash disable=SC2154
# Builds the bundle. That needs Rust, maturin and xz.

ARCHIVE_BYTES=40000000

build() {
    local built=$target/${profile/dev/debug} tests
    (cd "$root" && cargo build --profile "$profile" -p gpufeed-cli -p own-kernel --bins)
    tests=$(cd "$root" && cargo test --no-run --test cuda --message-format json-render-diagnostics)
    tests=$(grep -o '"executable":"[^"]*/deps/cuda-[^"]*"' <<<"$tests" | cut -d'"' -f4)
    rm -rf "$bundle" "$bundle.tar.xz"
    mkdir -p "$bundle/bin"
    install -s "$built/gpufeed" "$(dirname "$tests")/libgpufeed_sim.so" "$bundle/bin"
    install -s "$tests" "$bundle/bin/device-tests"
    add_lessons "$built"
    rustc --edition 2024 -D warnings -C strip=symbols -o "$bundle/bin/provoke" "$root/tests/doctor/provoke/main.rs"
    # The wheel is not compressed, so that xz can find what it shares with the command.
    (cd "$root" && maturin build --quiet --profile "$profile" --compression-method stored --out "$bundle/python")
    list_device_tests >"$bundle/device-tests.txt"
    tar -c --exclude=__pycache__ -C "$here" gpu-check gpu-check.d | tar -x -C "$bundle"
    # Programs that are not optimised are too large and too slow to be worth sending.
    [[ $profile == dev ]] || pack
}

# They are named after their sources, since the build folder may hold programs that are gone.
add_lessons() {
    local source
    mkdir "$bundle/lessons"
    for source in "$root"/examples/own-kernel/src/bin/*; do
        install -s "$1/$(basename "$source" .rs)" "$bundle/lessons"
    done
}

# The tests that can run on a real driver. They name themselves, and then fail unrun.
list_device_tests() {
    local shown
    shown=$(GPUFEED_REAL_GPU=list "$bundle/bin/device-tests" --nocapture 2>/dev/null) || true
    grep -o 'runs anywhere: <[^>]*>' <<<"$shown" | cut -d'<' -f2 | tr -d '>' | sort -u && return
    echo "no device test says that it runs on a real driver" >&2
    return 1
}

pack() {
    local bytes
    # The programs have much code in common, which a dictionary of this size finds.
    XZ_OPT='-T0 --lzma2=preset=1,dict=192MiB' tar -cJf "$bundle.tar.xz" -C "$(dirname "$bundle")" "$(basename "$bundle")"
    bytes=$(stat -c %s "$bundle.tar.xz")
    if ((bytes >= ARCHIVE_BYTES)); then
        rm "$bundle.tar.xz"
        echo "the archive has $bytes bytes, and must stay under $ARCHIVE_BYTES; the largest files are:" >&2
        find "$bundle" -type f -printf '%s %p\n' | sort -rn | sed -n 1,5p >&2
        return 1
    fi
    echo "built $bundle.tar.xz, of $bytes bytes"
}
