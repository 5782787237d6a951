"""Faster matrix products for compiled updates on the CPU. They change rounding and nothing else.

On AMD processors PyTorch's default product (MKL) leaves AVX-512 unused, which halves its speed, and its
own oneDNN does not. That operator is private, so all use of it is here. The choice follows from the
processor and the shapes, never from a timing: a resumed run must round as the unbroken one did.
"""

from typing import Any

import torch
from torch._inductor import ir
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch._inductor.lowering import lowerings
from torch._inductor.pattern_matcher import (
    CallFunction,
    KeywordArg,
    Match,
    PatternMatcherPass,
    register_lowering_pattern,
)

aten = torch.ops.aten

# Below this many multiplications, oneDNN's cost a call outweighs its speed.
SMALLEST_PRODUCT = 400_000
# With a side this short, a loop that fuses with its neighbours beats any library call.
THIN = 8


def prefers_onednn() -> bool:
    processor = torch.cpu.get_capabilities()
    return "AMD" in processor["cpu_name"] and bool(processor.get("avx512_f")) and torch.backends.mkldnn.is_available()


def onednn_linear() -> Any:
    """(inputs, weight, bias, activation, [], "") -> activation(inputs @ weight.T + bias)."""
    return torch.ops.mkldnn._linear_pointwise.default


def _shape(match: Match) -> tuple[int, int, int]:
    left, right = (match.kwargs[name].meta["val"] for name in ("left", "right"))
    return left.shape[0], left.shape[1], right.shape[1]


def _is_plain_float32(match: Match) -> bool:
    scaled = any(node.kwargs for node in match.nodes)  # addmm's alpha and beta
    return match.kwargs["left"].meta["val"].dtype == torch.float32 and not scaled


def _suits_onednn(match: Match) -> bool:
    rows, depth, columns = _shape(match)
    bias = match.kwargs.get("bias")
    # MKL is also slow, at any size, where the result is a few columns wide.
    large = rows * depth * columns >= (SMALLEST_PRODUCT if columns >= 16 else SMALLEST_PRODUCT // 8)
    plain_bias = bias is None or bias.meta["val"].shape == (columns,)
    return _is_plain_float32(match) and large and plain_bias and not _is_thin(match)


def _lower_to_onednn(match: Match, left: Any, right: Any, bias: Any = None) -> Any:
    def dense(tensor: Any) -> Any:
        return ir.ExternKernel.require_contiguous(ir.ExternKernel.realize_input(tensor))

    def transposed(tensor: Any) -> Any:
        return lowerings[aten.permute.default](tensor, [1, 0])

    # oneDNN reads its weight in either order, so take whichever needs no copy.
    if match.kwargs["right"].meta["val"].is_contiguous():
        weight = ir.ExternKernel.realize_input(transposed(ir.TensorBox(dense(right))))
    else:
        weight = dense(transposed(right))
    activation = "relu" if match.pattern.fns == [aten.relu.default] else "none"  # type: ignore[attr-defined]
    arguments: tuple[Any, ...] = dense(left), weight, None if bias is None else dense(bias), activation, [], ""
    return ir.TensorBox.create(ir.FallbackKernel.create(onednn_linear(), *arguments))


def _is_thin(match: Match) -> bool:
    rows, depth, columns = _shape(match)
    left, right = (match.kwargs[name].meta["val"] for name in ("left", "right"))
    # The loop is only fast where it can run along memory.
    along_columns = min(rows, depth) <= THIN < columns and right.stride(1) == 1
    along_depth = columns <= THIN < depth and left.stride(1) == right.stride(0) == 1
    return _is_plain_float32(match) and (1 in (rows, depth, columns) or along_columns or along_depth)


def _lower_to_loop(match: Match, left: Any, right: Any, bias: Any = None) -> Any:
    unsqueeze = lowerings[aten.unsqueeze.default]
    terms = lowerings[aten.mul.Tensor](unsqueeze(left, 2), unsqueeze(right, 0))
    product = lowerings[aten.sum.dim_IntList](terms, [1])
    return product if bias is None else lowerings[aten.add.Tensor](product, bias)


class FastProducts(CustomGraphPass):
    def __call__(self, graph: torch.fx.Graph) -> None:
        left, right, bias = KeywordArg("left"), KeywordArg("right"), KeywordArg("bias")
        mm = CallFunction(aten.mm.default, left, right)
        addmm = CallFunction(aten.addmm.default, bias, left, right)
        rules: list[Any] = [(product, _is_thin, _lower_to_loop) for product in (mm, addmm)]
        if prefers_onednn():
            fused = CallFunction(aten.relu.default, addmm)
            rules += [(product, _suits_onednn, _lower_to_onednn) for product in (fused, mm, addmm)]
        patterns = PatternMatcherPass()
        for pattern, applies, lower in rules:
            register_lowering_pattern(pattern, applies, pass_dict=patterns)(lower)
        patterns.apply(graph)

    def uuid(self) -> bytes:
        return get_hash_for_files((__file__,), extra=str(prefers_onednn()))
