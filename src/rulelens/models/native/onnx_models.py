"""ONNX Runtime's session, and an ONNX file."""

import os
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rulelens.errors import InputError, import_extra
from rulelens.models.declarations import Declaration
from rulelens.models.native.base import Adapter, as_text, by_class
from rulelens.tables.columns import as_frame, numbers

_TEXT = "tensor(string)"
_FLOATS = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"}
_WHOLES = {f"tensor({name})": name for name in ("int64", "int32", "int16", "int8", "uint8", "bool")}
_BLANK_WORDS = ("", "nan")  # ONNX has no missing text, and converters write one of these for it.
_FATAL_ONLY = 4  # ONNX Runtime's level of logging. It raises its errors as well as printing them.
_SUM_TOLERANCE = 0.01  # Probabilities add up to 1 within this, even in half precision.


class OnnxModel(Adapter):
    """A graph takes one tensor of all the columns, or one input for each."""

    def __init__(self, session: Any) -> None:
        import_extra("onnx", "onnx")
        from rulelens.models.native.onnx_graphs import Graph

        self._inputs = session.get_inputs()
        _check_inputs(self._inputs)
        width = len(self._inputs) if len(self._inputs) > 1 else _width(self._inputs[0])
        super().__init__(session, width)
        batch = self._inputs[0].shape[0]
        self._batch = batch if isinstance(batch, int) and batch > 0 else None

        graph = Graph(session._model_bytes or Path(session._model_path).read_bytes())
        self._read_outputs(graph)
        if len(self._inputs) > 1:
            places = {item.name: [position] for position, item in enumerate(self._inputs)}
        else:
            places = {self._inputs[0].name: list(range(width or 0))}
        self._categories = graph.categories(places)

    def _read_outputs(self, graph: Any) -> None:
        """Find the output with the labels, the one with the scores, and the classes."""
        outputs = self.native.get_outputs()
        labels = [item for item in outputs if item.type == _TEXT or item.type in _WHOLES]
        scores = [item for item in outputs if item.type in _FLOATS or item.type.startswith("seq(map(")]
        if not labels and len(scores) != 1:
            names = ", ".join(item.name for item in outputs)
            raise InputError(f"the ONNX model must give labels, or one output of scores or amounts, not {names}")
        self._labels = labels[0].name if labels else None
        self._scores = scores[0].name if len(scores) == 1 else None

        self.classes_ = graph.classes(self._labels or self._scores)
        if self.classes_ or self._scores is None:
            return
        width = _width(scores[0]) or 1
        if self._labels is None and (width > 1 or graph.is_probability(self._scores)):
            self._number_classes(max(2, width))
        elif self._labels is not None and width > 1 and graph.is_position(self._labels):
            self._number_classes(width)

    @property
    def gives_amounts(self) -> bool:
        return self._labels is None and not self.classes_

    def outputs(self, X: Any) -> np.ndarray:
        scores = self._score(X)
        if self.classes_ and not self._are_probabilities(scores):
            raise InputError(
                "the ONNX model gives several numbers for each row that are not probabilities; "
                "if they are logits, export it with a Softmax at its end"
            )
        return scores

    def predict(self, X: Any) -> np.ndarray:
        if self._labels is None:
            return super().predict(X)
        X = as_frame(X)
        incomplete = X[X.select_dtypes("number").isna().any(axis=1).to_numpy()]
        if self.classes_ and self._scores and len(incomplete):
            self._score(incomplete)
        return self._run(X, self._labels)

    def _score(self, X: Any) -> np.ndarray:
        scores = self._run(X, self._scores)
        if np.isnan(scores).any():  # It would still give a label, and that would mean nothing.
            raise InputError("the ONNX model has no score for some rows; fill in empty cells as they were for training")
        return scores

    def predict_proba(self, X: Any) -> np.ndarray | None:
        if self._scores is None:
            return None
        scores = self._score(X)
        return by_class(scores) if self._are_probabilities(scores) else None

    def _are_probabilities(self, scores: np.ndarray) -> bool:
        """Converters call an output "probabilities" although it holds margins, as a support vector machine's does."""
        if scores.size == len(scores) and self._labels is not None:
            return False
        chances = by_class(scores)
        add_up = np.allclose(chances.sum(axis=1), 1, atol=_SUM_TOLERANCE)
        return bool(chances.shape[1:] == (len(self.classes_),) and add_up and (chances > -_SUM_TOLERANCE).all())

    def declare(self, X: pd.DataFrame, written: pd.DataFrame | None, found: dict[str, Declaration]) -> None:
        for position, name in enumerate(X):
            listed = self._categories.get(position, [])
            found[name].categories = [value for value in dict.fromkeys(listed) if value not in _BLANK_WORDS]
            found[name].missing = any(value in _BLANK_WORDS for value in listed)
            found[name].partial = True  # A graph does not say whether its author chose the categories.
            if self._input(position).type == _TEXT and not found[name].categories and written is not None:
                found[name].dtype = "str"

    def _input(self, position: int) -> Any:
        return self._inputs[position if len(self._inputs) > 1 else 0]

    def _run(self, X: Any, output: str | None) -> np.ndarray:
        X = as_frame(X)
        columns = [self._column(values, position) for position, (_, values) in enumerate(X.items())]
        tensors = columns if len(self._inputs) > 1 else [np.column_stack(columns)]
        feed = {
            item.name: tensor.reshape(len(X), -1) if len(item.shape) > 1 else tensor.ravel()
            for item, tensor in zip(self._inputs, tensors, strict=True)
        }
        if self._batch is None:
            return self._run_batch(feed, output)
        # The last batch is filled up with the last row, whose extra answers are dropped.
        rows = np.arange(len(X) + -len(X) % self._batch).clip(max=len(X) - 1)
        batches = ({name: tensor[chosen] for name, tensor in feed.items()} for chosen in rows.reshape(-1, self._batch))
        return np.concatenate([self._run_batch(batch, output) for batch in batches])[: len(X)]

    def _run_batch(self, feed: dict[str, np.ndarray], output: str | None) -> np.ndarray:
        (answer,) = self.native.run([output], feed)
        if isinstance(answer, list):  # ZipMap gives a dict of probabilities for each row.
            return np.array(list(map(itemgetter(*self.classes_), answer)), dtype=np.float32)
        return np.atleast_1d(answer)

    def _column(self, values: pd.Series, position: int) -> np.ndarray:
        kind = self._input(position).type
        if kind == _TEXT:
            listed = self._categories.get(position, [])
            return as_text(values, blank=next((text for text in _BLANK_WORDS if text in listed), ""))
        if kind in _FLOATS:
            return numbers(values).astype(_FLOATS[kind])
        exact = values.to_numpy() if values.dtype == "int64" else numbers(values)
        with np.errstate(invalid="ignore"):
            wholes = exact.astype(_WHOLES[kind])
        if (wholes != exact).any():
            raise InputError(
                f"the model takes column {values.name!r} as {_WHOLES[kind]}, but not all of its values are"
            )
        return wholes


def _width(item: Any) -> int | None:
    """The number of columns in an input or an output, if the graph fixes it."""
    width = item.shape[-1] if len(item.shape) > 1 else 1
    return width if isinstance(width, int) else None


def _check_inputs(inputs: list[Any]) -> None:
    if not inputs:
        raise InputError("the ONNX model has no inputs")
    for item in inputs:
        if len(item.shape) not in (1, 2) or item.type not in (_TEXT, *_FLOATS, *_WHOLES):
            raise InputError(f"the ONNX model's input {item.name!r} is not rows of a table: {item.type} {item.shape}")
        if len(inputs) > 1 and _width(item) != 1:
            raise InputError(
                f"the ONNX model does not say which columns its input {item.name!r} takes; "
                "export it with one input for each column, or one for them all"
            )


def import_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is on by default, and this is read as the library starts.
    runtime = import_extra("onnxruntime", "onnx")
    import_extra("onnx", "onnx")
    runtime.disable_telemetry_events()
    runtime.set_default_logger_severity(_FATAL_ONLY)
    return runtime


def open_onnx(path: Path, trusted: bool = False) -> Any:
    runtime = import_runtime()
    from rulelens.models.native.onnx_graphs import reads_other_files

    if not trusted and reads_other_files(path.read_bytes()):
        raise InputError("it keeps weights in other files; add --trust-model to let it read them")
    options = runtime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.add_session_config_entry("session.load_model_format", "ONNX")  # whatever its suffix
    # Some other providers call remote services, and a file's own settings could name files to write.
    return runtime.InferenceSession(
        path, options, providers=["CPUExecutionProvider"], read_config_from_model=False, enable_fallback=False
    )
