"""shoal.random against jax.random and Random123, from every framework."""

import numpy as np
import pytest
import scipy.special
from lowering import COLLECTIVES, cpu_mesh
from spaces import only

from shoal import random

KEY = random.key(42)
each_layout = pytest.mark.parametrize("layout", ["partitionable", "legacy"])


@pytest.fixture
def space(space, request):
    """Paddle holds words as int32."""

    def retyped(a, given, instead):
        return a.view(instead) if a.dtype == given else a

    if request.node.callspec.params["space"] != "paddle-cpu":
        return space
    return space._replace(
        put=lambda a: space.put(retyped(a, "uint32", "int32")),
        get=lambda x: retyped(space.get(x), "int32", "uint32"),
    )


@pytest.fixture
def reference(jax, layout):
    with jax.threefry_partitionable(layout == "partitionable"):
        yield jax.random


def test_the_known_answers_of_random123(space, data_dir):
    files = sorted((data_dir / "random123").glob("*vectors.txt"))
    rows = [line.split() for file in files for line in file.read_text().splitlines()]
    words = [[int(word, 16) for word in row[2:]] for row in rows if row[1] == "20"]
    x0, x1, k0, k1, *expected = np.array(words, "uint32").T.copy()
    assert len(x0) > 3
    hashes = random.threefry2x32(*map(space.put, (k0, k1, x0, x1)))
    np.testing.assert_array_equal([*map(space.get, hashes)], expected)


def test_the_hash_broadcasts_and_takes_numbers(space):
    y0, y1 = random.threefry2x32(
        0, 0, space.put(np.zeros((2, 1), "uint32")), space.put(np.arange(3))
    )
    assert space.get(y0).shape == (2, 3)
    assert (space.get(y0)[1, 0], space.get(y1)[1, 0]) == (0x6B200159, 0x99BA4EFE)


@each_layout
def test_every_framework_draws_what_jax_does(space, reference, layout):
    key, shape = space.put(KEY), (3, 335)
    for name, dtype in ("bits", "uint32"), ("uniform", "float32"), ("uniform", "float64"):
        drawn = getattr(random, name)(key, shape, dtype, layout=layout)
        assert space.place(drawn) == space.place(key)
        expected = getattr(reference, name)(KEY, shape, dtype)
        np.testing.assert_array_equal(space.get(drawn), expected, strict=True)
    keys = space.get(random.split(key, (2, 3), layout=layout))
    np.testing.assert_array_equal(keys, reference.split(KEY, (2, 3)), strict=True)
    for data in (2**32 - 1, space.put(np.array(2**32 - 1))):
        folded = space.get(random.fold_in(key, data, layout=layout))
        np.testing.assert_array_equal(folded, reference.fold_in(KEY, 2**32 - 1), strict=True)


@only("numpy", "shoal-gpu")
@each_layout
@pytest.mark.parametrize(
    ("name", "dtype"),
    [("bits", f"uint{n}") for n in (8, 16, 64)] + [("uniform", f"{b}float16") for b in ("", "b")],
)
def test_the_other_widths(space, reference, layout, name, dtype):
    drawn = getattr(random, name)(space.put(KEY), 1003, dtype, layout=layout)
    expected = getattr(reference, name)(KEY, (1003,), dtype)
    np.testing.assert_array_equal(space.get(drawn), expected, strict=True)


@only("numpy", "shoal-gpu")
@each_layout
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64", "complex64"])
def test_normals_agree_to_a_few_ulp(jax, space, reference, layout, dtype):
    drawn = space.get(random.normal(space.put(KEY), 100001, dtype, layout=layout))
    expected = np.asarray(reference.normal(KEY, (100001,), dtype))
    assert drawn.dtype == expected.dtype
    if dtype == "float64":
        # On a CPU XLA's log1p is up to 120 ulp off just below 0.42, so there SciPy is the judge.
        u = np.asarray(reference.uniform(KEY, (100001,), dtype, np.nextafter(-1, 0), 1))
        expected = np.where(abs(u**2 - 0.37) < 0.05, np.sqrt(2) * scipy.special.erfinv(u), expected)
    if jax.__version_info__ >= (0, 12):  # its tails are no longer those of earlier versions
        drawn, expected = drawn[abs(expected) < 1.7], expected[abs(expected) < 1.7]
    ulp = float(jax.numpy.finfo(dtype).eps)
    np.testing.assert_allclose(drawn.astype(complex), expected.astype(complex), rtol=4 * ulp)


@only("numpy", "jax-cpu", "torch-cpu", "torch-gpu", "cupy-gpu")
def test_a_range_of_numbers_or_arrays(jax, space):
    expected = jax.random.uniform(KEY, (50, 2), "float32", -3.0, 0.1)
    for low in (-3, space.put(np.array([-3.0, -3.0]))):
        drawn = space.get(random.uniform(space.put(KEY), (50, 2), "float32", low, 0.1))
        np.testing.assert_allclose(drawn, expected, rtol=0, atol=5e-7, strict=True)


def test_like_chooses_the_framework_and_device(space):
    like = space.put(np.ones(1))
    key, drawn = random.key(42, like=like), random.bits(KEY, 3, np.uint32, like=like)
    assert space.place(key) == space.place(drawn) == space.place(like)
    assert space.get(key).tolist() == [0, 42]
    assert space.get(drawn).tolist() == [2098992034, 2919706841, 2646866425]


def test_seeds_keep_their_width(space):
    assert random.key(-1000).tolist() == [4294967295, 4294966296]
    for dtype, high in ("int64", 4294967295), ("int32", 0):
        keys = random.key(space.put(np.array([-1000, 7], dtype)))
        assert space.get(keys).tolist() == [[high, 4294966296], [0, 7]]


def test_empty_and_scalar_shapes(space):
    for shape in (1, 0), ():
        assert tuple(random.uniform(space.put(KEY), shape).shape) == shape


@pytest.mark.parametrize("start", [0, 2**32 - 5, 2**40])
def test_an_offset_gives_a_slice_of_the_stream(space, start):
    counters = start + np.arange(12)
    expected = np.bitwise_xor(*random.threefry2x32(0, 42, counters >> 32, counters % 2**32))
    key = space.put(KEY)
    tail = random.bits(key, 9, "uint32", offset=start + 3)
    np.testing.assert_array_equal(space.get(tail), expected[3:])
    rows = random.bits(key, 4, "uint32", offset=space.put(counters[::4].copy()))
    np.testing.assert_array_equal(space.get(rows), expected.reshape(3, 4))


@pytest.mark.parametrize(
    ("error", "cause", "call"),
    [
        (TypeError, "bits: expected a key, got the number 3", lambda: random.bits(3)),
        (TypeError, "expected integers for key", lambda: random.bits(np.ones(2))),
        (ValueError, "expected key to have 2 entries", lambda: random.bits(np.arange(3))),
        (
            TypeError,
            "normal: expected a dtype .* got int32",
            lambda: random.normal(KEY, 1, "int32"),
        ),
        (TypeError, "expected a shape of integers", lambda: random.normal(KEY, (1.5,))),
        (ValueError, "expected a shape of 0 to", lambda: random.normal(KEY, (2**40, 2**40))),
        (ValueError, "expected a shape of 0 to", lambda: random.split(KEY, -1)),
        (ValueError, "expected an offset from 0", lambda: random.bits(KEY, offset=-1)),
        (
            ValueError,
            "no offset in the legacy",
            lambda: random.bits(KEY, offset=1, layout="legacy"),
        ),
        (ValueError, "expected layout to be", lambda: random.bits(KEY, layout="old")),
        (ValueError, "expected a seed from", lambda: random.key(2**64)),
        (TypeError, "expected integers for seed", lambda: random.key(1.5)),
        (ValueError, "to broadcast to", lambda: random.uniform(KEY, 2, None, np.zeros((3, 2)))),
    ],
)
def test_misuse_is_named(error, cause, call):
    with pytest.raises(error, match=cause):
        call()


def test_jaxs_typed_keys_and_default_dtypes(jax):
    def draw(module, key):
        return module.uniform(module.fold_in(module.split(key)[1], 5), (3,))

    keys = jax.random.split(jax.random.key(1), 4)
    assert random.split(keys).dtype == keys.dtype
    for wide in (True, False):
        with jax.enable_x64(wide):
            ours, theirs = (
                jax.jit(jax.vmap(lambda k, m=m: draw(m, k)))(keys) for m in (random, jax.random)
            )
            np.testing.assert_array_equal(ours, theirs, strict=True)
    with pytest.raises(TypeError, match="expected a key of threefry2x32, got one of rbg"):
        random.bits(jax.random.key(0, impl="rbg"))


def test_each_shard_draws_its_own_slice(jax):
    def own_slice(key):
        return random.normal(key, 8, offset=8 * jax.lax.axis_index(("x", "y")))

    mesh = cpu_mesh(jax, "Auto")
    sharded = jax.shard_map(own_slice, mesh=mesh, in_specs=jax.P(), out_specs=jax.P(("x", "y")))
    compiled = jax.jit(sharded).lower(KEY).compile()
    assert not any(name in compiled.as_text() for name in COLLECTIVES.split("|"))
    np.testing.assert_array_equal(compiled(KEY), random.normal(KEY, 32, "float64"))


def test_install_leaves_jaxs_generator_alone(jax, installed):
    assert "shoal" not in jax.jit(jax.random.normal).lower(jax.random.key(0)).as_text()


@only("jax-cpu", "jax-gpu")
def test_the_untyped_custom_call(jax, space):
    descriptor = pytest.importorskip("shoal.jax").threefry2x32_descriptor
    words = [space.put(w) for w in random.bits(KEY, (4, 5))]
    expected = [*map(space.get, random.threefry2x32(*words))]

    def call(opaque, *count):
        # XLA's CPU back end passes a descriptor only in the third version of the convention.
        options = {"custom_call_api_version": 3 if space.device == "cpu" else 2}
        target = jax.ffi.ffi_call(
            "shoal_threefry2x32_legacy", words[:2], legacy_backend_config=opaque, **options
        )
        return [*map(space.get, target(*words, *count))]

    assert descriptor(5) == np.int64(5).tobytes()
    np.testing.assert_array_equal(call(descriptor(5)), expected)
    np.testing.assert_array_equal(call(descriptor(-1), space.put(np.array([5]))), expected)
    with pytest.raises(jax.errors.JaxRuntimeError, match="descriptor of 8 bytes, got 3"):
        call(b"abc")
