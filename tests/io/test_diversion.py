from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from types import ModuleType

from workbench.io.diversion import diverting


def test_only_the_block_and_the_threads_that_it_starts_are_diverted():
    library = ModuleType("library")
    library.double = lambda n: 2 * n

    with ThreadPoolExecutor(1) as pool:
        with diverting({(library, "double"): lambda real, n: -real(n)}):
            captured = library.double
            assert library.double(1) == pool.submit(captured, 1).result() == -2
            assert Context().run(captured, 1) == 2
        assert pool.submit(captured, 1).result() == 2


def test_a_block_stays_diverted_when_an_earlier_one_ends_first():
    library = ModuleType("library")
    library.write = real = lambda: "written"
    first, second = (diverting({(library, "write"): lambda _: "skipped"}) for _ in range(2))
    one, other = Context(), Context()

    one.run(first.__enter__)
    other.run(second.__enter__)
    one.run(first.__exit__, None, None, None)
    assert other.run(library.write) == "skipped"

    other.run(second.__exit__, None, None, None)
    assert library.write is real
