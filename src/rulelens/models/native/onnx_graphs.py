"""What an ONNX graph shows that a session does not: its classes, its categories, and where its weights are kept."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx

from rulelens.tables.columns import Value

# Operators that hand on the values of their first input.
_PASSING = ("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
_PICKING = ("ArrayFeatureExtractor", "Gather")
_CLASS_LISTS = ("classlabels_strings", "classlabels_ints", "classlabels_int64s")
_CATEGORY_LISTS = ("cats_strings", "cats_int64s", "keys_strings", "keys_int64s")
_COLUMN_AXES = (1, -1)


class Graph:
    def __init__(self, content: bytes) -> None:
        graph = onnx.load_model_from_string(content).graph
        self._nodes = graph.node
        self._makers = {name: node for node in graph.node for name in node.output}
        self._constants = {tensor.name: tensor for tensor in graph.initializer}

    def classes(self, output: str) -> list[Value]:
        """The classes behind an output of labels or of probabilities, if the graph lists them."""
        node = self._maker(output)
        if node.op_type in _PICKING:
            return self._constant(node.input[0])
        return _listed(node, _CLASS_LISTS)

    def is_position(self, output: str) -> bool:
        """Whether a label is the position of the greatest score."""
        return self._maker(output).op_type == "ArgMax"

    def is_probability(self, output: str) -> bool:
        node = self._maker(output)
        squashes = _attribute(node, "post_transform") in (b"LOGISTIC", b"SOFTMAX")
        return squashes or node.op_type in ("Sigmoid", "Softmax")

    def categories(self, places: dict[str, list[int]]) -> dict[int, list[Value]]:
        """What the encoders list, by column. `places` has the columns that each of the graph's inputs holds."""
        places = dict(places)
        found: dict[int, list[Value]] = {}
        for node in self._nodes:  # ONNX keeps them in the order of their use.
            held = [places.get(name, []) for name in node.input]
            if held and len(held[0]) == 1 and (listed := _listed(node, _CATEGORY_LISTS)):
                found.setdefault(held[0][0], []).extend(listed)
            elif any(held):
                places[node.output[0]] = self._handed_on(node, held)
        return found

    def _handed_on(self, node: Any, held: list[list[int]]) -> list[int]:
        """The columns whose values a node's output holds unchanged."""
        across = _attribute(node, "axis") in _COLUMN_AXES
        if node.op_type in _PASSING:
            return held[0]
        if node.op_type == "Where":  # An imputer of text: if blank, then the filler, else the value.
            return held[-1]
        if node.op_type == "Concat" and across and all(held):
            return [column for columns in held for column in columns]
        if held[0] and (node.op_type == "ArrayFeatureExtractor" or (node.op_type == "Gather" and across)):
            return [held[0][int(position)] for position in self._constant(node.input[1])]
        return []

    def _maker(self, output: str) -> Any:
        """The node that computes an output."""
        node = self._makers.get(output, onnx.NodeProto())
        return self._maker(node.input[0]) if node.op_type in _PASSING else node

    def _constant(self, name: str) -> list[Value]:
        tensor = self._constants.get(name)
        if tensor is None or tensor.data_location == onnx.TensorProto.EXTERNAL:
            return []
        return np.ravel(onnx.numpy_helper.to_array(tensor)).tolist()


def _attribute(node: Any, name: str) -> Any:
    return next((onnx.helper.get_attribute_value(item) for item in node.attribute if item.name == name), None)


def _listed(node: Any, names: tuple[str, ...]) -> list[Value]:
    values = (value for name in names for value in _attribute(node, name) or ())
    return [value.decode() if isinstance(value, bytes) else value for value in values]


def reads_other_files(content: bytes) -> bool:
    model = onnx.load_model_from_string(content)
    return any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in _tensors(model))


def _tensors(message: Any) -> Iterator[Any]:
    """Every tensor, be it in an attribute, a subgraph, a function or a sparse tensor."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(part)
