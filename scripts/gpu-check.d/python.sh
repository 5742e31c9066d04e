# shellcheck shell=bash disable=SC2154
# The wheel, under the Python that GPUFEED_PYTHON names, or else python3. Building it needs maturin.

build_python() {
    (cd "$root" && maturin build --quiet --release --out "$bundle/python")
    install -m 644 "$root/benches/python/on_gpu.py" "$bundle/python"
}

run_python() {
    local python=${GPUFEED_PYTHON:-python3} site name
    if ! "$python" -c 'import sys, numpy; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        say $'\n'"-- skipped: the wheel, because $python is not Python 3.11 or later with NumPy; set GPUFEED_PYTHON"
        return
    fi
    site=$(mktemp -d)
    "$python" -m zipfile --extract "$bundle"/python/*.whl "$site"
    local scene=(env "PYTHONPATH=$site" XLA_PYTHON_CLIENT_PREALLOCATE=false "$python" "$bundle/python/on_gpu.py")
    check "Python: DLPack and the writer" 30 "${scene[@]}" dlpack
    if "$python" -c 'import sys, torch; sys.exit(not torch.cuda.is_available())' 2>/dev/null; then
        for name in torch_default_stream torch_side_stream torch_graph race; do
            check "Python: ${name//_/ }" 30 "${scene[@]}" "$name"
        done
    else
        say $'\n'"-- skipped: PyTorch's streams, graphs and DataLoader, because $python has no PyTorch that sees a GPU"
    fi
    if "$python" -c 'import jax; jax.devices("gpu")' 2>/dev/null; then
        check "Python: JAX under jit" 30 "${scene[@]}" jax_jit
    else
        say $'\n'"-- skipped: JAX under jit, because $python has no JAX that sees a GPU"
    fi
    rm -r "$site"
}
