"""Counts the machine instructions that each kind of kernel runs for an element.

    source .ci/tools
    cargo run --quiet --example instructions | python benches/instructions

It needs no GPU. It fails if a kernel is over its limit, spills, or has a stack frame.
docs/fused.md has the method.
"""

import json
import os
import sys

from machine_code import Instruction, assemble

GPU = "sm_90"


def tool(variable: str) -> str:
    return os.environ.get(variable) or sys.exit(f"set {variable}, as .ci/tools does")


def widest(path: list[Instruction], name: str) -> int:
    return max(step.access_bytes for step in path if step.name == name)


def main() -> int:
    ptxas, nvdisasm = tool("GPUFEED_PTXAS_13"), tool("GPUFEED_NVDISASM")
    print("| kernel | instructions an element | limit | bytes a store | registers | spills |")
    print("| --- | --- | --- | --- | --- | --- |")
    failures = []
    for module in json.load(sys.stdin):
        name, limit, threads = module["name"], module["limit"], module["threads"]
        kernel = assemble(module["ptx"], GPU, ptxas, nvdisasm)
        path = kernel.longest_path()
        count = len(path) * threads / module["elements"]
        stored = threads * sum(step.access_bytes for step in path if step.name == "STG")
        if stored < module["delivered_bytes"]:
            failures.append(f"{name}: the path that was counted does not store the whole batch")
            continue
        cells = [f"{count:.1f}", f"{limit:g}" if limit else "", widest(path, "STG")]
        print(f"| {name}", *cells, kernel.registers, kernel.local_bytes, sep=" | ", end=" |\n")
        if limit and count > limit:
            failures.append(f"{name}: {count:.2f} instructions an element is over {limit:g}")
        if kernel.local_bytes:
            failures.append(f"{name}: {kernel.local_bytes} bytes of stack frame and spills")
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
