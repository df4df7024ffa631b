"""Rounds a graph's weights to bfloat16 so that the errors within each filter cancel.

A small filter sees neighbouring values that are much alike, so the error in its sum is what matters. Rounding
each weight to its nearest doubles the error in MobileNetV3's scores, and with it the calls to redo.
"""

from collections.abc import Callable

import numpy as np
import torch

from medtl_gui.models.engine_runtime import ov

_MOST_WEIGHTS = 128  # in a filter; longer ones gain nothing
_CONVOLUTIONS = ("Convolution", "GroupConvolution")
_FROM_MEMORY = (*_CONVOLUTIONS, "MatMul", "Add", "Multiply", "ReduceMean", "Result")


def rounded(filters: np.ndarray) -> np.ndarray:
    """A filter a row. Each weight's error is carried to the next smaller, which has finer steps."""
    result, rows = np.empty_like(filters), np.arange(len(filters))
    carried = np.zeros(len(filters), np.float32)
    for columns in np.argsort(-abs(filters), axis=1, kind="stable").T:
        wanted = filters[rows, columns] + carried
        result[rows, columns] = _nearest(wanted)
        carried = wanted - result[rows, columns]
    return result


def with_rounded_weights(graph: ov.Model) -> ov.Model:
    graph = graph.clone()
    for node in graph.get_ordered_ops():
        if node.get_type_name() in _CONVOLUTIONS and _filters(node).shape[1] <= _MOST_WEIGHTS:
            _round_filters(node, rounded)
    return graph


def imitating_bfloat16(graph: ov.Model) -> ov.Model:
    """For a processor that lacks the format: float32, rounded wherever values pass through memory."""
    graph, ops = with_rounded_weights(graph), ov.opset13

    def shortened(values: ov.Output) -> ov.Output:  # Veltkamp's splitting, which drops 16 bits
        large = ops.multiply(values, np.float32(2**16 + 1))
        return ops.subtract(large, ops.subtract(large, values)).output(0)

    for node in graph.get_ordered_ops():
        for port in node.inputs() if node.get_type_name() in _FROM_MEMORY else ():
            if port.get_element_type() != ov.Type.f32 or 0 in port.get_shape():
                continue
            if port.get_index() == 1 and node.get_type_name() in _CONVOLUTIONS:
                _round_filters(node, _nearest)
            else:
                port.replace_source_output(shortened(port.get_source_output()))
    return graph


def _nearest(values: np.ndarray) -> np.ndarray:
    return torch.from_numpy(values).bfloat16().float().numpy()


def _filters(convolution: ov.Node) -> np.ndarray:
    return _constant(convolution, 1).reshape(convolution.get_output_shape(0)[1], -1)


def _round_filters(convolution: ov.Node, rounding: Callable[[np.ndarray], np.ndarray]) -> None:
    scale, weights = _later_scale(convolution), convolution.input(1)
    own = rounding(_filters(convolution) * scale) / scale
    weights.replace_source_output(ov.op.Constant(own.reshape(weights.get_shape())).output(0))


def _later_scale(convolution: ov.Node) -> np.ndarray:
    """Of each filter, by a batch normalisation, which OpenVINO folds into the weights before it rounds."""
    follower, *others = (each.get_node() for each in convolution.output(0).get_target_inputs())
    if others or follower.get_type_name() != "BatchNormInference":
        return np.ones((1, 1), np.float32)
    scale = _constant(follower, 1) / np.sqrt(_constant(follower, 4) + follower.get_attributes()["epsilon"])
    return np.where(abs(scale) > 1e-20, scale, 1)[:, None]


def _constant(node: ov.Node, port: int) -> np.ndarray:
    return node.input_value(port).get_node().get_data()
