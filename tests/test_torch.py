import io

import numpy as np
import pytest
import torch

import sigpath as sp
from differentiable import CALLS, CODES, DAYS, ONCE, PATHS, TWICE
from helpers import assert_close, run_script
from sigpath import _torch
from sigpath.torch import LogSignature, Signature

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:torch", "ignore::FutureWarning:torch"
)


def call(name):
    function, *arrays = CALLS[name]
    return function, [torch.tensor(array, requires_grad=True) for array in arrays]


@pytest.mark.parametrize("name", CALLS)
def test_values_and_gradients(name):
    function, tensors = call(name)
    assert_close(function(*tensors).detach().numpy(), function(*CALLS[name][1:]))
    assert torch.autograd.gradcheck(function, tensors, atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("name", TWICE)
def test_second_derivatives(name):
    assert torch.autograd.gradgradcheck(*call(name), atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("name", ONCE)
def test_other_second_derivatives_raise(name):
    function, tensors = call(name)
    (gradient, *_) = torch.autograd.grad(function(*tensors).sum(), tensors, create_graph=True)
    with pytest.raises((NotImplementedError, ValueError), match="derivative"):
        gradient.square().sum().backward()


def test_no_other_derivative_is_silently_zero():
    x = torch.tensor(PATHS, requires_grad=True)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(Signature(2), (x,), (x,))
    with pytest.raises(NotImplementedError, match="by times"):
        sp.signature(x, 2, augment="time", times=torch.arange(6.0, requires_grad=True))
    value = sp.signature(x, 4).sum()
    for _ in range(2):
        value = torch.autograd.grad(value, x, create_graph=True)[0].square().sum()
    with pytest.raises(NotImplementedError, match="order 3"):
        value.backward()


@pytest.mark.filterwarnings("ignore:The .grad attribute of a Tensor that is not a leaf")
@pytest.mark.parametrize("name", CALLS)
def test_the_operator_passes_opcheck(name, monkeypatch):
    calls, operator = [], _torch._OPERATOR
    with monkeypatch.context() as patch:
        patch.setattr(
            _torch, "_OPERATOR", lambda *arguments: calls.append(arguments) or operator(*arguments)
        )
        function, tensors = call(name)
        function(*tensors)
    inputs, spec, order = calls[0]
    leaves = [tensor.detach().clone().requires_grad_(tensor.requires_grad) for tensor in inputs]
    assert set(torch.library.opcheck(operator, (leaves, spec, order)).values()) == {"SUCCESS"}


@pytest.mark.parametrize("name", sorted(set(CALLS) - {"dates"}))
def test_a_call_compiles_as_one_graph(name):
    function, tensors = call(name)
    results = [
        f(*tensors)
        for f in (function, torch.compile(function, fullgraph=True, backend="aot_eager"))
    ]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(
        *(torch.autograd.grad(result.square().sum(), tensors) for result in results)
    )


@pytest.mark.parametrize("fullgraph", [False, True])
@pytest.mark.parametrize(
    "derivative",
    [
        lambda x: torch.func.jvp(lambda x: sp.signature(x, 2), (x,), (x,)),
        lambda x: torch.func.jvp(torch.vmap(lambda x: sp.signature(x, 2)), (x,), (x,)),
        torch.func.jacfwd(lambda x: sp.signature(x, 2)),
    ],
    ids=["jvp", "jvp of vmap", "jacfwd"],
)
def test_compiled_forward_mode_raises(derivative, fullgraph):
    torch.compiler.reset()
    compiled = torch.compile(derivative, fullgraph=fullgraph, backend="aot_eager")
    with pytest.raises(RuntimeError, match="no forward-mode derivatives"):
        compiled(torch.tensor(PATHS))


@pytest.mark.parametrize(
    "transformed",
    [
        torch.func.grad(lambda x: sp.signature(x, 2).square().sum()),
        torch.vmap(lambda x: sp.signature(x, 2)),
        lambda x: torch.func.jvp(lambda w: w * sp.signature(x, 2), (x.sum(),), (x.sum(),)),
    ],
    ids=["grad", "vmap", "jvp by another input"],
)
def test_other_transforms_compile(transformed):
    torch.compiler.reset()
    x = torch.tensor(PATHS)
    torch.testing.assert_close(torch.compile(transformed, backend="aot_eager")(x), transformed(x))


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_loads_in_a_fresh_process(strict, tmp_path):
    x = torch.tensor([[0.0, 0.0], [3.0, 1.0], [1.0, 4.0]])
    program, file = torch.export.export(Signature(2), (x,), strict=strict), tmp_path / "model.pt2"
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(program.module(), (x,), (x,))
    torch.export.save(program, file)
    printed = run_script(f"""
        import torch, sigpath.torch
        print(torch.export.load({str(file)!r}).module()(torch.tensor({x.tolist()})).tolist())
    """)
    assert printed == "[1.0, 4.0, 0.5, 7.5, -3.5, 8.0]\n"


def test_cuda_graphs_are_told_to_leave_the_operators_out():
    for operator in (_torch._OPERATOR, _torch._TRACED_OPERATOR):
        assert torch.Tag.cudagraph_unsafe in operator.tags


def test_a_fresh_process_compiles_a_model_for_any_sizes():
    assert run_script("""
        import torch, sigpath as sp
        def features(x, t):
            return sp.signature(x * 2, 3, augment="time", times=t).sin()
        compiled = torch.compile(features, fullgraph=True, dynamic=True, backend="aot_eager")
        for batch, points in [(4, 9), (7, 12)]:
            x, t = torch.randn(batch, points, 2), torch.arange(points) ** 2
            print(torch.equal(compiled(x, t), features(x, t)))
    """).split() == ["True", "True"]


@pytest.mark.parametrize("name", CALLS)
def test_vmap_of_grad_equals_a_loop(name):
    function, (first, *others) = call(name)
    gradient = torch.func.grad(lambda x: function(x, *others).square().sum())
    stack = torch.stack([first, first * 1.25], dim=-1).detach()
    torch.testing.assert_close(
        torch.vmap(gradient, in_dims=-1)(stack),
        torch.stack([gradient(x) for x in stack.unbind(-1)]),
    )


@pytest.mark.parametrize(
    ("given", "result"),
    [
        (torch.float32,) * 2,
        (torch.float64,) * 2,
        (torch.bfloat16, torch.float32),
        (torch.int16, torch.float32),
    ],
)
def test_types(given, result):
    x = torch.tensor([[0, 0], [3, 1], [1, 4]], dtype=given, requires_grad=given.is_floating_point)
    with torch.autocast("cpu"):
        features = sp.signature(x, 2)
    assert (features.dtype, features.tolist()) == (result, [1, 4, 0.5, 7.5, -3.5, 8])
    if given.is_floating_point:
        features.sum().backward()
        assert (x.grad.dtype, x.grad.tolist()) == (given, [[-6, -6], [0, 0], [6, 6]])


@pytest.mark.parametrize(
    ("function", "option"),
    [
        (lambda x, **options: sp.signature(x, 2, **options), {"basis": None}),
        (sp.levy_area, {"depth": 3}),
        (
            lambda x, **options: sp.event_signature([0, 1], 2, embedding=x, **options),
            {"constant": 1},
        ),
    ],
)
def test_an_option_that_a_function_does_not_take_is_refused(function, option):
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{next(iter(option))}'"):
        function(torch.zeros(3, 2), **option)


def test_words_can_be_named():
    path = torch.tensor(PATHS[0], requires_grad=True)
    named, chosen = (sp.signature(path, 2, words=[word]) for word in ("S(x1>x0)", (1, 0)))
    assert torch.equal(named, chosen)
    assert torch.equal(*(torch.autograd.grad(value, path)[0] for value in (named, chosen)))


@pytest.mark.parametrize("window", [sp.Chunks("2d"), sp.Fading("2d")], ids=repr)
def test_lengths_of_time_take_one_row_of_times_or_a_list(window):
    def features(x):
        return sp.signature(x, 2, window=window, times=DAYS, augment="time")

    def of_events(w):
        return sp.event_signature(CODES, 2, n_types=3, weights=w, window=window, times=DAYS[:5])

    for function, array in [(features, PATHS), (of_events, PATHS[0, :5, 0])]:
        tensor = torch.tensor(array, requires_grad=True)
        assert_close(function(tensor).detach().numpy(), function(array))
        assert torch.autograd.gradcheck(function, tensor)
    options = {"window": window, "times": [DAYS, DAYS[2:]]}
    paths = [PATHS[0], PATHS[1, 2:]]
    found = sp.signature([torch.tensor(path) for path in paths], 2, **options)
    for tensor, rows in zip(found, sp.signature(paths, 2, **options), strict=True):
        assert_close(tensor.numpy(), rows)


def test_chunks_of_time_refuse_a_row_of_times_for_each_path():
    with pytest.raises(ValueError, match="one row of times, or the series as a list"):
        sp.signature(
            torch.tensor(PATHS), 2, window=sp.Chunks(duration=2), times=torch.arange(12).view(2, 6)
        )


def test_a_sequence_of_no_events_has_no_chunks():
    rows = sp.event_signature([[0, 1], []], 2, embedding=torch.eye(2), window=sp.Chunks(duration=2))
    assert [tuple(part.shape) for part in rows] == [(1, 6), (0, 6)]


def test_rows_that_are_not_full_have_no_gradient():
    x, found = torch.tensor(PATHS, requires_grad=True), []
    for full in (False, True):
        rows = sp.signature(x, 2, window=sp.Rolling(4, full=full))
        # The square's own gradient is NaN at those rows.
        (gradient,) = torch.autograd.grad(rows.square().nansum(), x, create_graph=True)
        found.append([gradient, *torch.autograd.grad(gradient.square().sum(), x)])
    torch.testing.assert_close(*found)


@pytest.mark.parametrize(
    "window", [None, sp.Dyadic(2), sp.Fading(3), [sp.Rolling(3), sp.Fading(3)]], ids=repr
)
@pytest.mark.parametrize("times", [None, torch.arange(6) ** 2])
def test_a_layer_knows_its_width(window, times):
    layer = Signature(3, augment=["time", "lead_lag"], window=window, words="independent")
    assert layer(torch.tensor(PATHS), times).shape[-1] == layer.out_features(3, times=times)


def test_gaps_get_no_gradient_and_an_infinite_one_passes_through():
    x = torch.tensor([1.0, np.nan, 4.0], requires_grad=True)
    assert torch.autograd.grad(sp.signature(x, 1, missing="ffill").sum(), x)[0].tolist() == [
        -1,
        0,
        1,
    ]
    (scaled,) = torch.autograd.grad(sp.signature(x, 2, missing="drop").sum() * np.inf, x)
    assert not scaled.isfinite().all()
    with pytest.raises(ValueError, match="point 1, channel 0 is missing"):
        sp.signature(x, 2)


def test_results_with_no_gradient_take_tensors_that_have_one():
    x = torch.tensor(PATHS, requires_grad=True)
    static = sp.RBF(x.detach().abs().median())
    statistic = sp.mmd_test(x, x * 2, static=static).statistic
    assert statistic == sp.mmd(x, x * 2, static=static).item()
    assert sp.reconstruct(sp.signature(x[0], 2), 3, 2, start=x[0, 0]).matched.all()


def test_modules_are_saved_and_keep_the_device():
    file, layer = io.BytesIO(), LogSignature(3, window=sp.Dyadic(2), augment="time")
    torch.save(layer, file)
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    result = loaded(torch.empty(5, 9, 2, device="meta"))
    assert (result.device.type, tuple(result.shape)) == ("meta", (5, 3, layer.out_features(2)))


def test_forked_workers_compute_signatures():
    assert (
        run_script("""
        import torch, sigpath as sp
        paths = torch.randn(4, 64, 500, 3)
        expected = sp.signature(paths, 4)
        loader = torch.utils.data.DataLoader(
            paths, collate_fn=lambda items: sp.signature(items[0], 4), num_workers=2,
            multiprocessing_context="fork",
        )
        print(torch.allclose(torch.stack(list(loader)), expected, rtol=1e-3, atol=1.0))
    """)
        == "True\n"
    )


def layer_on_second_call(augment):
    layer = Signature(2, augment=augment)
    return [layer(torch.tensor(PATHS)) for _ in range(2)]


@pytest.mark.parametrize(
    "call",
    [
        lambda augment: sp.signature_kernel(PATHS, PATHS, depth=2, augment=augment),
        lambda augment: sp.augment(list(torch.tensor(PATHS)), augment),
        lambda augment: sp.signature(
            list(torch.tensor(PATHS)), 2, augment=augment, window=sp.Rolling(3)
        ),
        lambda augment: sp.event_signature(
            [[0, 1, 1], [1, 0, 1]],
            2,
            n_types=2,
            weights=list(torch.ones(2, 3)),
            augment=augment,
            window=sp.Rolling(2),
        ),
        layer_on_second_call,
    ],
)
def test_an_iterator_of_steps_reaches_every_path(call):
    for given, wanted in zip(call(iter(["cumsum"])), call(["cumsum"]), strict=True):
        np.testing.assert_array_equal(given, wanted)


def test_a_misaligned_tensor_is_read_right():
    memory = bytearray(b"\0" + np.array([1.0, 4.0]).tobytes())
    path = torch.frombuffer(memory, dtype=torch.float64, offset=1)
    assert sp.signature(path, 2).tolist() == [3, 4.5]
