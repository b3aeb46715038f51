"""Users' own ops. Each source takes seconds to compile, so the tests share a few."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from alignd_ops import BuildError
from alignd_ops.jit import cuda_targets, toolchain
from alignd_ops.user_ops import make_op

ROOT = Path(__file__).parents[2]
# The C library has a function of this name too.
SCHEMA = "pow(Tensor x, float exponent=2) -> Tensor"
SOURCE = """\
Tensor pow(const Tensor& given, double exponent) {
  alignd::require(exponent >= 0, "the exponent is ", exponent);
  STD_TORCH_CHECK(given.dim() < 3, "too many axes");
  const Tensor x = contiguous(given), y = empty_like(x);
  const double* in = alignd::data<const double>(x);
  std::transform(in, in + x.numel(), alignd::data<double>(y), [&](double v) { return std::pow(v, exponent); });
  return y;
}
"""
CUDA_SOURCE = """\
__global__ void power(const double* x, double exponent, int64_t count, double* y) {
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) y[i] = pow(x[i], exponent) + OFFSET;
}

Tensor pow(const Tensor& given, double exponent) {
  const Tensor x = contiguous(given), y = empty_like(x);
  power<<<1, 256, 0, alignd::current_stream(x)>>>(alignd::data<double>(x), exponent, x.numel(),
                                                  alignd::data<double>(y));
  return y;
}
"""
X = torch.tensor([[1.0, 2.0], [3.0, 0.5]], dtype=torch.float64)


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ALIGND_CACHE_DIR", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


def keep(ctx, inputs, output):
    ctx.save_for_backward(inputs[0])
    ctx.exponent = inputs[1]


@pytest.fixture(scope="module")
def power():
    def backward(ctx, grad):
        return grad * ctx.exponent * op(*ctx.saved_tensors, ctx.exponent - 1), None

    op = make_op(SCHEMA, SOURCE, backward=backward, setup_context=keep, fake=lambda x, *_: x.new_empty(x.shape))
    return op


def run_python(code, python=sys.executable, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "ops"), **variables}
    program = f"import torch\nfrom alignd_ops.user_ops import make_op\n{code}"
    done = subprocess.run([python, "-c", program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    return done.stdout.splitlines()


def test_it_takes_defaults_and_keywords(power):
    torch.testing.assert_close([power(X.T), power(exponent=3, x=X)], [X.T**2, X**3])


def test_opcheck_and_gradcheck(power):
    x = X.T.requires_grad_()
    torch.library.opcheck(power, (x, 3.0))
    assert torch.autograd.gradcheck(power, (x, 3.0)) and torch.autograd.gradgradcheck(power, (x, 3.0))


def test_it_compiles_with_its_gradient(power):
    x = X.clone().requires_grad_()
    torch.compile(lambda x: power(x + 1).sum(), fullgraph=True, backend="aot_eager")(x).backward()
    torch.testing.assert_close(x.grad, 2 * (X + 1))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((X, -1.5), ValueError, "the exponent is -1.5"),
        ((X.float(),), ValueError, "takes a tensor of Double, but got one of Float"),
        ((X[None],), RuntimeError, "too many axes"),
    ],
)
def test_the_kernels_exceptions_reach_python(power, arguments, error, message):
    with pytest.raises(error, match=message):
        power(*arguments)


def test_without_a_backward_the_gradient_is_an_error():
    y = make_op(SCHEMA, SOURCE)(X.clone().requires_grad_())
    with pytest.raises(RuntimeError, match="pow has no gradient"):
        y.sum().backward()


def test_making_it_again_leaves_earlier_ops_as_they_were(power, cache):
    assert make_op(SCHEMA, SOURCE) is make_op(SCHEMA, SOURCE)
    built = set(cache.glob("*.so"))
    scaled = [make_op(SCHEMA, SOURCE, backward=lambda ctx, grad, by=by: (grad * by, None)) for by in (5, 7)]
    cube = make_op(SCHEMA.replace("=2", "=3"), SOURCE)
    assert set(cache.glob("*.so")) == built
    changed = make_op(SCHEMA, SOURCE.replace("return std::pow", "return OFFSET + std::pow"), flags=["-DOFFSET=10"])
    torch.testing.assert_close([changed(X), cube(X), power(X)], [X**2 + 10, X**3, X**2])
    x = X[0, 1].requires_grad_()
    assert [torch.autograd.grad(op(x), x)[0].item() for op in (*scaled, power)] == [5, 7, 4]


def test_another_process_needs_no_compiler_and_gives_the_same_name():
    name = str(make_op(SCHEMA, SOURCE))
    code = f"op = make_op({SCHEMA!r}, {SOURCE!r})\nprint(op)\nprint(op(torch.tensor(3.0).double()).item())"
    assert run_python(code, CXX="no-such-compiler") == [name, "9.0"]


def test_every_kind_of_argument_and_result():
    op = make_op(
        "mix(Tensor[] xs, Tensor? y, Tensor(a!) out, SymInt n, int[] sizes, float? f=None, *, bool b, str s='é')"
        " -> (Tensor[], int, float, bool, Tensor?)",
        """
        using Tensors = std::vector<Tensor>;
        std::tuple<Tensors, int64_t, double, bool, std::optional<Tensor>> mix(
            const Tensors& xs, std::optional<Tensor> y, Tensor& out, int64_t n, std::vector<int64_t> sizes,
            const std::optional<double>& f, bool b, const std::string& s) {
          *alignd::data<int64_t>(out) = s.size();
          if (y) y = clone(*y);
          return {{clone(xs.back())}, n + sizes.at(1), f.value_or(-1), !b, y};
        }""",
    )
    out = torch.zeros(2, dtype=torch.int64)
    torch.testing.assert_close(op([X, X[0]], None, out, 2**40, [1, 2], b=True), [[X[0]], 2**40 + 2, -1.0, False, None])
    assert out.tolist() == [2, 0]
    used_before_the_change = (X.clone().requires_grad_() * out).sum()
    torch.testing.assert_close(op([X], X[1], out, 0, [0, 0], 0.1, b=False, s="abc"), [[X], 0, 0.1, True, X[1]])
    assert out.tolist() == [3, 0]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        used_before_the_change.backward()
    with pytest.raises(ValueError, match="takes a contiguous tensor"):
        op([X], None, out.repeat(2)[::2], 0, [0, 0], b=True)


def test_a_compile_error_has_the_users_line(power):
    with pytest.raises(BuildError, match=r"pow\.cpp:7:\d+: .*error: .*misspelt"):
        make_op(SCHEMA, SOURCE.replace("return y", "return misspelt"))


@pytest.mark.parametrize(
    ("schema", "signature"),
    [
        ("pow(Tensor x, int exponent) -> Tensor", "Tensor pow(Tensor x, int64_t exponent)"),
        ("pow(Tensor x, float exponent) -> ()", "void pow(Tensor x, double exponent)"),
    ],
)
def test_a_function_that_does_not_match_the_schema(power, schema, signature):
    with pytest.raises(BuildError, match=re.escape(f"the schema needs the function: {signature}")):
        make_op(schema, SOURCE)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"schema": "pow"}, ValueError, "the schema must read like"),
        ({"schema": "pow(Tensor x) ->"}, ValueError, "the schema must read like"),
        ({"schema": "aten::pow(Tensor x) -> Tensor"}, ValueError, "needs a plain name"),
        ({"schema": "pow.out(Tensor x) -> Tensor"}, ValueError, "needs a plain name"),
        ({"schema": "pow(Tensor x, Scalar y) -> Tensor"}, ValueError, "the schema has the type Scalar"),
        ({"schema": "pow(int n) -> Tensor"}, ValueError, "must take a tensor"),
        ({"schema": "pow(Tensor x, ...) -> Tensor"}, ValueError, "a fixed number of"),
        ({"schema": "pow(Tensor(a!) x) -> Tensor", "backward": keep}, ValueError, "changes or aliases an argument"),
        ({"source": Path("pow.cpp")}, TypeError, "source must be a string of code, not a PosixPath"),
        ({"flags": "-O1"}, TypeError, "flags must be a list of strings"),
        ({"fake": True}, TypeError, "fake must be a function"),
        ({"setup_context": keep}, ValueError, "no use without backward"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        make_op(**{"schema": SCHEMA, "source": SOURCE} | arguments)


def test_a_cuda_source_is_left_alone_without_a_gpu(monkeypatch):
    monkeypatch.setattr(cuda_targets, "present", set)
    torch.testing.assert_close(make_op(SCHEMA, SOURCE, cuda_source="not even C++")(X), X**2)


def test_with_a_gpu_a_cuda_kernel_that_cannot_be_built_is_an_error(power, monkeypatch, tmp_path):
    monkeypatch.setattr(cuda_targets, "present", lambda: {(9, 0)})
    monkeypatch.setattr(toolchain, "TORCH_DIR", tmp_path)
    with pytest.raises(BuildError, match="built without CUDA"):
        make_op(SCHEMA, SOURCE, cuda_source=CUDA_SOURCE)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_on_a_gpu():
    op = make_op(SCHEMA, SOURCE, cuda_source=CUDA_SOURCE, cuda_flags=["-DOFFSET=10"])
    torch.testing.assert_close([op(X.cuda()), op(X)], [X.cuda() ** 2 + 10, X**2])


@pytest.mark.slow
def test_the_cuda_half_compiles_links_and_loads_beside_a_cuda_torch(tmp_path):
    python = Path(sys.executable) if torch.version.cuda else ROOT / ".venv-bench" / "bin" / "python"
    if not python.exists():
        pytest.skip("there is no CUDA build of torch; `make test-slow` installs one")
    lists = "void fill(std::vector<Tensor>, std::optional<Tensor>, std::string, std::vector<int64_t>) {}"
    code = f"""
from alignd_ops import BuildError, jit
try:
    jit.find_nvcc()
except BuildError:
    raise SystemExit
jit.cuda_targets.present = lambda: {{(9, 0)}}
op = make_op({SCHEMA!r}, {SOURCE!r}, cuda_source={CUDA_SOURCE!r}, cuda_flags=["-DOFFSET=10", "-Werror=all-warnings"])
fill = make_op("fill(Tensor(a!)[] xs, Tensor? y, str s, int[] n) -> ()", {lists!r}, cuda_source={lists!r})
print([torch._C._dispatch_has_kernel_for_dispatch_key(made.name(), "CUDA") for made in (op, fill)])
print(op(torch.tensor(3.0).double()).item())
try:
    make_op({SCHEMA!r}, {SOURCE!r}, cuda_source={CUDA_SOURCE!r})
except BuildError as error:
    print('pow.cu(2): error: identifier "OFFSET" is undefined' in str(error))
"""
    if not (lines := run_python(code, python, ALIGND_CACHE_DIR=str(tmp_path))):
        pytest.skip("there is no nvcc")
    assert lines == ["[True, True]", "9.0", "True"]
