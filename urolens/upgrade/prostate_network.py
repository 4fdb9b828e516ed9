"""The prostate network of format 1 as an encoder: what Python did around it moves into its graph.

That is the mirrored second view, the mean over tissue, and a limit of familiar tissue that widens
for a field with little of it.
"""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import compose, numpy_helper, parser

from urolens.pipeline.arrays import Floats

VIEWS = {"plain": "rgb", "mirrored": "mirrored_rgb"}

_BEFORE = """
before (uint8[n, h, w, 3] rgb) => (uint8[n, w, h, 3] mirrored_rgb)
<int64[2] last = {-1, -1}, int64[2] past = {-99999, -99999}, int64[2] plane = {1, 2}>
{
    turned_rgb = Slice(rgb, last, past, plane, last)
    mirrored_rgb = Transpose<perm = [0, 2, 1, 3]>(turned_rgb)
}"""

_AREA_POOLING = """
    {side}_px = Gather(size_px, axis_{axis})
    {side}_count = Gather(size_cells, axis_{axis})
    {side}_step = Div({side}_px, {side}_count)
    {side}_starts = Range(zero, {side}_px, one)
    {side}_ends = Add({side}_starts, one)
    {side}_indices = Range(zero, {side}_count, one)
    {side}_column = Unsqueeze({side}_indices, second)
    {side}_from = Mul({side}_column, {side}_step)
    {side}_to = Add({side}_from, {side}_step)
    {side}_low = Max({side}_from, {side}_starts)
    {side}_high = Min({side}_to, {side}_ends)
    {side}_signed = Sub({side}_high, {side}_low)
    {side}_overlap = Relu({side}_signed)
    {side}_pooling = Div({side}_overlap, {side}_step)"""

_AFTER = f"""
after () => (float[n, r, c, 4] cells, float[n, 4] mean, float[n, f] embedding)
<
    int64 axis_1 = {{1}}, int64 axis_2 = {{2}}, int64[1] second = {{1}}, int64[1] fourth = {{3}},
    float zero = {{0}}, float one = {{1}}, float tiny = {{1e-9}}, float glass_green = {{215}},
    float full_cell = {{0.25}}, float glass_weight = {{0.01}}, float least_share = {{0.1}},
    float tile_area_px = {{19600}}
>
{{
    turned_cams = Slice(mirrored_cams, last, past, plane, last)
    restored_cams = Transpose<perm = [0, 2, 1, 3]>(turned_cams)
    cams_sum = Add(plain_cams, restored_cams)
    two = Add(one, one)
    cells = Div(cams_sum, two)

    levels = Cast<to = 1>(rgb)
    green = Gather<axis = 3>(levels, axis_1)
    is_tissue = Less(green, glass_green)
    tissue = Cast<to = 1>(is_tissue)
    rgb_shape = Shape(rgb)
    cells_shape = Shape(cells)
    size_px = Cast<to = 1>(rgb_shape)
    size_cells = Cast<to = 1>(cells_shape)
    {_AREA_POOLING.format(side="down", axis=1)}
    {_AREA_POOLING.format(side="across", axis=2)}
    by_row = MatMul(down_pooling, tissue)
    across_columns = Transpose(across_pooling)
    shares = MatMul(by_row, across_columns)
    fullness = Div(shares, full_cell)
    flat_weights = Clip(fullness, glass_weight, one)
    cell_weights = Unsqueeze(flat_weights, fourth)
    weighted = Mul(cells, cell_weights)
    total = ReduceSum<keepdims = 0>(weighted, plane)
    total_weight = ReduceSum<keepdims = 0>(cell_weights, plane)
    mean = Div(total, total_weight)

    responses = Add(plain_embedding, mirrored_embedding)
    strength = ReduceSum(responses, second)
    guarded = Add(strength, tiny)
    response_shares = Div(responses, guarded)
    shape = Sqrt(response_shares)
    centred = Sub(shape, familiar_mean)
    tissue_px = ReduceSum<keepdims = 0>(tissue, plane)
    field_px = Mul(down_px, across_px)
    least_px = Mul(field_px, least_share)
    area_px = Max(tissue_px, least_px)
    capped_px = Min(area_px, tile_area_px)
    widening = Pow(capped_px, limit_slope)
    flat_limit = Mul(widening, limit_gain)
    limit = Unsqueeze(flat_limit, second)
    embedding = Div(centred, limit)
}}"""


def as_cell_encoder(content: bytes, novelty: Mapping[str, Floats]) -> bytes:
    """The graph with the outputs `cells`, `mean` and `embedding`, whose limit is 1 if whitened."""
    model, graph, after = (
        onnx.load_from_string(content),
        *map(parser.parse_graph, (_BEFORE, _AFTER)),
    )
    for view, source in VIEWS.items():  # They share one copy of the weights.
        own = compose.add_prefix_graph(model.graph, f"{view}_", rename_initializers=False)
        for node in own.node:
            node.input[:] = [source if name == own.input[0].name else name for name in node.input]
        graph.node.extend(own.node)
    slope, intercept = novelty["log_limit"]
    fitted = {
        "familiar_mean": novelty["mean"],
        "limit_slope": slope,
        "limit_gain": np.exp(intercept),
    }
    graph.initializer.extend([*model.graph.initializer, *after.initializer])
    graph.initializer.extend(
        numpy_helper.from_array(np.asarray(values, np.float32), name)
        for name, values in fitted.items()
    )
    graph.node.extend(after.node)
    del graph.output[:]
    graph.output.extend(after.output)
    model.graph.CopyFrom(graph)
    return bytes(model.SerializeToString())
