import gc

import gpufeed as gf
import pytest
from support import python, rows_of, script, threads

SLOW_STORE = """
        class Slow:
            shape, dtype = (10**6,), np.dtype("int64")

            def __getitem__(self, rows):
                time.sleep(0.02)
                return np.arange(rows.start, rows.stop)
"""


def leave_by_break(data):
    for _ in gf.Loader(data, 4):
        assert threads()
        break


def leave_by_exception(data):
    with pytest.raises(ZeroDivisionError):
        for _ in gf.Loader(data, 4):
            assert threads()
            raise ZeroDivisionError


def leave_by_with(data):
    with gf.Loader(data, 4) as loader:
        batch = next(iter(loader))
        assert threads()
    loader.close()
    assert rows_of([batch]) == [0, 1, 2, 3]
    with pytest.raises(gf.StateError, match="closed"):
        next(iter(loader))
    return loader


@pytest.mark.parametrize("leave", [leave_by_break, leave_by_exception, leave_by_with])
def test_no_thread_is_left_even_without_the_collector(data, leave):
    gc.collect()
    gc.disable()
    try:
        _kept = leave(data)
        assert threads() == []
    finally:
        gc.enable()


def test_import_brings_no_framework():
    code = "import sys, gpufeed; assert not {'torch', 'jax', 'numpy'} & set(sys.modules)"
    python("-c", code)


def test_ctrl_c_ends_a_wait_during_which_other_threads_run():
    # The first batch would take minutes, and the signal comes from a thread that needs the GIL.
    result = script(
        SLOW_STORE
        + """
        import signal, threading
        loader = gf.Loader(gf.open({"y": Slow()}), 10_000, shuffle="full")
        len(loader)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            next(iter(loader))
        except KeyboardInterrupt:
            print(loader.state_dict()["position"])
        loader.close()
        assert threads() == []
        """,
        timeout=60,
    )
    assert result.stdout == "0\n"


def test_the_interpreter_exits_cleanly_in_the_middle_of_a_pass(tmp_path):
    result = script(
        SLOW_STORE
        + """
        batches = iter(gf.Loader(gf.open({"y": Slow()}), 2, shuffle="full", framework="numpy"))
        kept = next(batches)
        writer = gf.Writer("out.npy", 10**6)
        writer.write(kept["y"], kept["y"])
        """,
        cwd=tmp_path,
        timeout=60,
    )
    assert "never closed" in result.stderr and len(result.stderr.splitlines()) <= 2
    assert list(tmp_path.iterdir()) == []


def test_a_forked_child_gets_errors_and_can_make_its_own_loader():
    script(
        """
        data = gf.open(numbered(1000))
        running, unused = gf.Loader(data, 4, framework="numpy"), gf.Loader(data, 4)
        batches = iter(running)
        kept = next(batches)
        if (child := os.fork()) == 0:
            for use in (lambda: next(batches), running.state_dict, lambda: list(unused)):
                try:
                    use()
                    sys.exit("no error")
                except gf.StateError as error:
                    assert "fork" in str(error)
            assert rows_of([kept]) == [0, 1, 2, 3]
            del running, batches, kept
            assert len(rows_of(gf.Loader(data, 4))) == 1000
            sys.exit(0)
        assert os.waitpid(child, 0)[1] == 0
        assert len(rows_of(batches)) == 996
        """,
        timeout=60,
    )


def test_memory_is_steady_over_epochs_and_over_loaders():
    script("""
        data = gf.open(numbered(20_000, 256))
        def after(epochs, make):
            for _ in range(epochs):
                for batch in make():
                    pass
            return resident_bytes()
        loader = gf.Loader(data, 256, shuffle=True, framework="numpy")
        early, late = after(5, lambda: loader), after(195, lambda: loader)
        assert late < 1.01 * early, (early, late)

        def abandoned():
            return [next(iter(gf.Loader(data, 256, shuffle=True, framework="numpy")))]
        early, late = after(20, abandoned), after(200, abandoned)
        assert late < 1.2 * early, (early, late)
    """)


OWNER = """
        import gc, threading, weakref

        def settle():
            while threads():
                gc.collect()
                time.sleep(0.01)

        class Store:
            shape, dtype = (10**6,), np.dtype("int64")

            def __getitem__(self, rows):
                self.reading(rows.start)
                return np.arange(rows.start, rows.stop)

            def reading(self, row):
                pass

        def loader_of(store):
            return gf.Loader(gf.open({"y": store}).slice(1), 10, block_rows=10, threads=2)
"""


@pytest.mark.parametrize("end", ["pass", "self.loader.close()"])
def test_a_loader_may_be_collected_on_its_own_thread(end):
    code = f"""
        class Owner:
            def __del__(self):
                {end}

        orphaned, collected = threading.Event(), threading.Event()
        def reading(row):
            if row > 10:
                orphaned.wait()
                gc.collect()
                collected.set()

        gc.disable()
        store, owner = Store(), Owner()
        store.reading, owner.itself, owner.loader = reading, owner, loader_of(store)
        next(iter(owner.loader))
        del owner
        orphaned.set()
        collected.wait()
        settle()
    """
    assert script(OWNER + code, timeout=60).stderr == ""


def test_a_loader_may_be_collected_under_a_lock_that_its_threads_want():
    code = """
        lock, store, is_wanted = threading.Lock(), Store(), threading.Event()
        def reading(row):
            if row > 10:
                is_wanted.set()
                with lock:
                    pass

        store.reading, loader = reading, loader_of(store)
        with lock:
            next(iter(loader))
            is_wanted.wait()
            del loader
    """
    assert script(OWNER + code, timeout=60).stderr == ""


def test_what_keeps_its_own_loader_is_freed():
    code = """
        from test_transforms import add

        store, model = Store(), Store()
        store.loader = loader_of(store)
        twin = add(cpu_twin=lambda row, _=model: row)
        model.loader = gf.Loader(gf.open({"x": np.ones((9, 3), "u4")}), transforms={"x": twin})
        next(iter(store.loader)), next(iter(model.loader))
        alive = [weakref.ref(store), weakref.ref(model)]
        del store, model, twin
        settle()
        assert [each() for each in alive] == [None, None]
    """
    script(OWNER + code, timeout=60)
