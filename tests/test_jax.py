import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P
from jax.test_util import check_grads

import sigpath as sp
from differentiable import CALLS, CODES, DAYS, PATHS
from helpers import assert_close, run_script

WRAPS = pytest.mark.parametrize("wrap", [lambda function: function, jax.jit], ids=["eager", "jit"])


@pytest.fixture
def wide():
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", before)


@pytest.mark.usefixtures("wide")
@WRAPS
@pytest.mark.parametrize("name", CALLS)
def test_values_and_gradients(name, wrap):
    function, *arrays = CALLS[name]
    wrapped = wrap(lambda *arrays: function(*map(jnp.asarray, arrays)))
    assert isinstance(wrapped(*arrays), jax.Array)
    assert_close(np.asarray(wrapped(*arrays)), function(*arrays))
    check_grads(wrapped, arrays, order=1, modes=["rev"], eps=1e-6, atol=1e-6, rtol=1e-6)


@pytest.mark.usefixtures("wide")
@pytest.mark.parametrize("name", CALLS)
def test_vmap_of_grad_equals_a_loop(name):
    function, first, *others = CALLS[name][0], *map(jnp.asarray, CALLS[name][1:])
    gradient = jax.grad(lambda x: (function(x, *others) ** 2).sum())
    stack = jnp.stack([first, first * 1.25])
    assert_close(np.asarray(jax.jit(jax.vmap(gradient))(stack)), [gradient(x) for x in stack])


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int32"])
def test_narrow_types_give_float32(dtype):
    features = jax.jit(lambda x: sp.signature(x, 2))(jnp.array([[0, 0], [3, 1], [1, 4]], dtype))
    assert (features.dtype, features.tolist()) == ("float32", [1, 4, 0.5, 7.5, -3.5, 8])


def test_times_keep_their_digits_and_may_be_traced():
    x, options = jnp.asarray(PATHS), {"augment": sp.Time("1d")}
    assert jax.jit(lambda x: sp.signature(x, 1, times=DAYS, **options))(x)[0, 0] == 9
    spans = jax.jit(jax.vmap(lambda t: sp.signature(x, 1, times=t, augment=sp.Time(1.0))[:, 0]))
    assert spans(jnp.arange(6) * jnp.array([[1], [2]])).tolist() == [[5, 5], [10, 10]]


@pytest.mark.usefixtures("wide")
@WRAPS
@pytest.mark.parametrize("window", [sp.Chunks("2d"), sp.Rolling("2d", full=True)], ids=repr)
def test_rows_may_depend_on_times_that_are_not_traced(window, wrap):
    options = {"window": window, "times": DAYS}
    rows = sp.signature(PATHS, 2, **options)
    gradient = wrap(jax.grad(lambda x: jnp.nansum(sp.signature(x, 2, **options) ** 2) / 2))
    expected = sp.signature_vjp(PATHS, 2, np.nan_to_num(rows), **options)
    assert_close(np.asarray(gradient(jnp.asarray(PATHS))), expected)


def test_chunks_of_time_refuse_traced_times():
    chunks = jax.jit(lambda x, t: sp.signature(x, 2, window=sp.Chunks(duration=2), times=t))
    with pytest.raises(ValueError, match="times that are not traced"):
        chunks(jnp.asarray(PATHS), jnp.arange(6))


def test_no_derivative_is_silently_zero():
    x = jnp.asarray(PATHS)
    with pytest.raises(NotImplementedError, match="by times"):
        jax.grad(lambda t: sp.signature(x, 2, times=t, augment="time").sum())(jnp.arange(6.0))
    with pytest.raises(TypeError, match="forward-mode"):
        jax.jvp(lambda x: sp.signature(x, 2), (x,), (x,))
    with pytest.raises((NotImplementedError, ValueError), match=r"JVP|differentiat"):
        jax.grad(lambda x: jax.grad(lambda x: sp.signature(x, 2).sum())(x).sum())(x)


def test_bad_input_is_named_under_jit_too():
    with pytest.raises(Exception, match="point 1, channel 0 is missing"):
        jax.jit(lambda x: sp.signature(x, 2))(jnp.array([0.0, np.nan])).block_until_ready()


def test_codes_alone_give_a_jax_array():
    counts = sp.event_signature(jnp.array([0, 1, 1]), 1, n_types=2)
    assert isinstance(counts, jax.Array)
    assert counts.tolist() == [1, 2]


def test_numpy_inputs_are_fixed_when_they_are_traced():
    times, codes, x = np.array([0.0, 2.0]), np.array([0, 1]), jnp.array([1.0, 4.0])
    span = jax.jit(lambda x: sp.signature(x, 1, times=times, augment=sp.Time(1.0)))
    counts = jax.jit(lambda x: sp.event_signature(codes, 1, n_types=2, weights=x))
    for _ in range(2):
        assert (span(x).tolist(), counts(x).tolist()) == ([2, 3], [1, 4])
        times[1], codes[1] = 7, 0


def two_devices(axis_type=AxisType.Auto):
    return jax.make_mesh((2,), ("devices",), (axis_type,), devices=jax.devices("cpu"))


@WRAPS
def test_shard_map_averages_gradients_over_devices(wrap):
    def loss(weights, x):
        return jax.lax.pmean((sp.signature(x, 1) @ weights).sum(), "devices")

    def gradients(weights, x):
        by_weights, by_paths = jax.grad(loss, (0, 1))(weights, x)
        return by_weights[None], by_paths

    specs = {"in_specs": (P(), P("devices")), "out_specs": P("devices")}
    mapped = wrap(jax.shard_map(gradients, mesh=two_devices(), **specs))
    by_weights, by_paths = mapped(jnp.ones(1), jnp.array([[[0.0], [1.0]], [[0.0], [10.0]]]))
    assert by_weights.tolist() == [[5.5], [5.5]]
    assert by_paths.tolist() == [[[-0.5], [0.5]]] * 2


# The first input is the same on each device, and the second is split between them.
SHARED_AND_SPLIT = {
    "kernel": (lambda x, y: sp.signature_kernel(x, y, depth=3), PATHS[0] / 2, PATHS),
    "times": (
        lambda x, t: sp.signature(x, 2, times=t.ravel(), augment=sp.Time(1.0)),
        PATHS[0],
        np.arange(6.0) * [[1], [2]],
    ),
    "embedding": (lambda e, codes: sp.event_signature(codes, 2, embedding=e), PATHS[0, :3], CODES),
}


@pytest.mark.usefixtures("wide")
@pytest.mark.parametrize("name", SHARED_AND_SPLIT)
def test_shard_map_sums_the_gradient_of_a_shared_input(name):
    function, shared, split = (
        SHARED_AND_SPLIT[name][0],
        *map(jnp.asarray, SHARED_AND_SPLIT[name][1:]),
    )

    def loss(shared, part):
        return (function(shared, part) ** 2).sum()

    gradient = jax.grad(lambda *inputs: jax.lax.psum(loss(*inputs), "devices"))
    mapped = jax.shard_map(
        gradient, mesh=two_devices(), in_specs=(P(), P("devices")), out_specs=P()
    )
    expected = sum(jax.grad(loss)(shared, part[None]) for part in split)
    assert_close(np.asarray(jax.jit(mapped)(shared, split)), expected)


@pytest.mark.parametrize(
    ("axis_type", "wrap"),
    [(AxisType.Auto, lambda f: f), (AxisType.Explicit, lambda f: f), (AxisType.Explicit, jax.jit)],
    ids=["auto", "explicit", "explicit under jit"],
)
@pytest.mark.parametrize(
    "function",
    [
        lambda x: sp.signature(x, 2),
        lambda x: sp.levy_area(x, window=sp.Rolling(3)),
        lambda x: sp.inverse(sp.signature(x, 2), 3, 2),
        lambda x: sp.signature_kernel(x, PATHS[0], depth=2),
        jax.grad(lambda x: (sp.signature(x, 2) ** 2).sum()),
    ],
    ids=["signature", "windows", "algebra", "kernel", "gradient"],
)
def test_a_result_is_sharded_as_its_batch_is(function, axis_type, wrap):
    expected, mesh = np.asarray(function(jnp.asarray(PATHS))), two_devices(axis_type)
    sharding = NamedSharding(mesh, P("devices"))
    with jax.set_mesh(mesh):
        result = wrap(function)(jax.device_put(PATHS, sharding))
    assert result.sharding.is_equivalent_to(sharding, result.ndim)
    np.testing.assert_array_equal(result, expected)


def test_a_result_is_tied_to_a_device_only_if_its_input_is():
    x, device = jnp.asarray(PATHS), jax.devices("cpu")[1]
    assert not sp.signature(x, 2).committed
    assert sp.signature(jax.device_put(x, device), 2).devices() == {device}


def test_xla_flushes_no_term_to_zero_then_or_later():
    # The pool's threads start under the first call, and inherit the mode of XLA's.
    printed = run_script("""
        import jax, numpy as np, sigpath as sp
        paths = (np.random.default_rng(0).random((4000, 200, 2)) * 1e-19).astype("f4")
        compiled = np.asarray(jax.jit(lambda x: sp.signature(x, 2))(paths))
        alone = sp.signature(paths, 2, threads=1)
        print(((alone != 0) & (abs(alone) < np.finfo("f4").tiny)).any())
        print(compiled.tobytes() == alone.tobytes() == sp.signature(paths, 2).tobytes())
        slope = jax.grad(lambda x: sp.signature_kernel(x, np.float32([0, 2**-140]), depth=1))
        print(np.asarray(jax.jit(slope)(np.float32([0, 1]))).tolist() == [-(2**-140), 2**-140])
    """)
    assert printed.split() == ["True"] * 3
