"""A small helper for writing ONNX graphs, and running them."""

import itertools
import os
import platform
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
import onnxruntime
from numpy._core._multiarray_umath import __cpu_features__
from numpy.typing import NDArray

from gigachad.backends.environment import positive_setting

_MAX_THREADS = 16
# The features by which ONNX Runtime chooses kernels that round differently.
_FEATURES = ("AVX2", "AVX512F", "AVX512VNNI", "ASIMDDP", "SVE")
_ALIGNMENT = 64
_INLINE_BYTES = 1024


class Builder:
    """Large constants go to `data` as they are added, or are fed as inputs if there is none."""

    def __init__(self, data: BinaryIO | None = None) -> None:
        import onnx

        self._onnx = onnx
        self._data = data
        self._names = (f"t{number}" for number in itertools.count())
        self._graph = onnx.GraphProto(name="model")
        self.feeds: dict[str, NDArray[Any]] = {}

    @property
    def is_fed(self) -> bool:
        return self._data is None

    def input(self, name: str, rank: int, dtype: type[np.generic] = np.float32) -> str:
        kind = self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        shape = [f"{name}_{axis}" for axis in range(rank)]
        self._graph.input.append(self._onnx.helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, value: str) -> None:
        self._graph.output.append(self._floats(value))

    def _floats(self, value: str) -> Any:
        return self._onnx.helper.make_tensor_value_info(value, self._onnx.TensorProto.FLOAT, None)

    def constant(self, array: NDArray[Any]) -> str:
        name = next(self._names)
        if array.nbytes <= _INLINE_BYTES:
            self._graph.initializer.append(self._onnx.numpy_helper.from_array(array, name))
        elif self._data is None:
            self.feeds[self.input(name, array.ndim, array.dtype.type)] = np.ascontiguousarray(array)
        else:
            self._data.write(bytes(-self._data.tell() % _ALIGNMENT))
            tensor = self._graph.initializer.add(name=name, dims=array.shape)
            tensor.data_type = self._onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor.data_location = self._onnx.TensorProto.EXTERNAL
            place = {
                "location": os.path.basename(self._data.name),  # noqa: PTH119
                "offset": self._data.tell(),
                "length": array.nbytes,
            }
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            self._data.write(np.ascontiguousarray(array).data)
        return name

    def ints(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def op(self, kind: str, *inputs: str, name: str | None = None, **attributes: Any) -> str:
        return self.ops(kind, inputs, [name or next(self._names)], **attributes)[0]

    def ops(
        self, kind: str, inputs: tuple[str, ...], outputs: list[str], **attributes: Any
    ) -> list[str]:
        domain, _, kind = kind.rpartition(".")
        node = self._onnx.helper.make_node(kind, inputs, outputs, domain=domain, **attributes)
        self._graph.node.append(node)
        return outputs

    def either(self, condition: str, then: Callable[[], str], otherwise: Callable[[], str]) -> str:
        """Each function adds the operations of one branch, and returns its result."""
        branches = {}
        for name, build in (("then_branch", then), ("else_branch", otherwise)):
            first = len(self._graph.node)
            result = self._floats(build())
            branches[name] = self._onnx.GraphProto(
                name=name, node=self._graph.node[first:], output=[result]
            )
            del self._graph.node[first:]
        return self.op("If", condition, **branches)

    def rename(self, value: str, name: str) -> str:
        """Name the newest operation's output, without the copy that `Identity` would make."""
        outputs = self._graph.node[-1].output
        outputs[list(outputs).index(value)] = name
        return name

    def split(self, value: str, sizes: str, parts: int, axis: int = -1) -> list[str]:
        outputs = [next(self._names) for _ in range(parts)]
        return self.ops("Split", (value, sizes), outputs, axis=axis)

    def reshape(self, value: str, *shape: int) -> str:
        """A 0 keeps that axis as it is."""
        return self.op("Reshape", value, self.ints(*shape))

    def transpose(self, value: str, *order: int) -> str:
        return self.op("Transpose", value, perm=order)

    def serialise(self) -> bytes:
        helper = self._onnx.helper
        opsets = [helper.make_opsetid("", 24), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=11)
        serialised: bytes = model.SerializeToString()
        return serialised

    def run(self, feeds: dict[str, NDArray[Any]]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = open_session(self.serialise()).run(None, self.feeds | feeds)
        return outputs


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(positive_setting("GIGACHAD_THREADS", cores or 1, most=65_536), _MAX_THREADS)


def open_session(model: bytes | str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    # The graph is already fused by hand, and a rewrite could change the order of additions.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False
    # Spinning gains little on idle cores, and loses much once another process wants one.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def instruction_set() -> str:
    """What decides the kernels, and so the last bit of each sum."""
    features = (name for name in _FEATURES if __cpu_features__.get(name))
    runtime = "onnxruntime-" + onnxruntime.__version__.rpartition(".")[0]
    return " ".join([platform.machine(), *features, runtime]).lower()
