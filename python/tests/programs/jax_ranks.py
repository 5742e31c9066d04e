"""Starts two JAX processes on the loopback interface, each of which prints its loader's place."""

import socket
import subprocess
import sys

if len(sys.argv) == 1:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [sys.executable, __file__, address]
    ranks = [subprocess.Popen([*command, rank], stdout=subprocess.PIPE, text=True) for rank in "01"]
    print(*(rank.communicate()[0].split()[-1] for rank in ranks))
    sys.exit(max(rank.returncode for rank in ranks))

import gpufeed as gf
import jax
from support import numbered, rows_of

loader = gf.Loader(gf.open(numbered(10)), 2, framework="jax")
address, rank = sys.argv[1], int(sys.argv[2])
jax.config.update("jax_cpu_collectives_implementation", None)
jax.distributed.initialize(address, 2, rank, coordinator_bind_address=address)
assert rows_of(loader) == list(range(rank, 10, 2))
try:
    list(gf.Loader(gf.open(numbered(10)), 2, shuffle=True, seed=rank))
    caught = ""
except gf.SettingError:
    caught = "!"
print(f"{caught}{loader.rank}/{loader.world_size}")
