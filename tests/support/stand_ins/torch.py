"""Stands in for PyTorch: two-dimensional tensors in host memory, made from DLPack capsules."""

import ctypes
import os
import struct
from types import SimpleNamespace

__version__ = "stand-in"
float8_e4m3fn = "torch.float8_e4m3fn"
version = SimpleNamespace(cuda=None if os.environ.get("STAND_IN_HAS_NO_CUDA") else "13.0")
cuda = SimpleNamespace(
    stream=None,
    ExternalStream=lambda handle, device: handle,
    set_stream=lambda stream: setattr(cuda, "stream", stream),
)


class Exported(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.POINTER(ctypes.c_float)),
        ("device", ctypes.c_int32 * 2),
        ("dimensions", ctypes.c_int32),
        ("type", ctypes.c_uint8 * 4),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
    )


class Tensor:
    dtype, device, __dlpack__, data_ptr = "torch.float32", "cuda:0", None, None

    def __init__(self, data, shape, strides):
        self.data, self.shape, self.strides = data, shape, strides

    def __getitem__(self, at):
        return self.data[at[0] * self.strides[0] + at[1] * self.strides[1]]

    def __matmul__(self, other):
        (m, k), n = self.shape, other.shape[1]
        sums = [sum(self[i, p] * other[p, j] for p in range(k)) for i in range(m) for j in range(n)]
        return Tensor(sums, (m, n), (n, 1))

    def view(self, dtype):
        assert (self.dtype, dtype) == ("torch.uint8", float8_e4m3fn)
        return Tensor(E4m3s(self.data), self.shape, self.strides)

    def detach(self):
        return self

    def copy_(self, other):
        for i in range(self.shape[0]):
            for j in range(self.shape[1]):
                self.data[i * self.strides[0] + j * self.strides[1]] = other[i, j]


class Halves:
    def __init__(self, data):
        self.words = ctypes.cast(data, ctypes.POINTER(ctypes.c_uint16))

    def __getitem__(self, index):
        return struct.unpack("e", struct.pack("H", self.words[index]))[0]


class E4m3s:
    def __init__(self, data):
        self.bytes = data

    def __getitem__(self, index):
        bits = self.bytes[index]
        return 256 * struct.unpack("e", struct.pack("H", (bits & 128) << 8 | (bits & 127) << 7))[0]


def from_dlpack(capsule):
    unwrap = ctypes.pythonapi.PyCapsule_GetPointer
    unwrap.restype, unwrap.argtypes = ctypes.POINTER(Exported), (ctypes.py_object, ctypes.c_char_p)
    exported = unwrap(capsule, b"dltensor").contents
    code, bits, *lanes = exported.type
    assert (exported.device[0], exported.dimensions, lanes) == (2, 2, [1, 0])
    dtype = {1: "uint", 2: "float", 4: "bfloat"}[code] + str(bits)
    as_bytes = ctypes.cast(exported.data, ctypes.POINTER(ctypes.c_uint8))
    data = {"float32": exported.data, "float16": Halves(exported.data), "uint8": as_bytes}.get(dtype)
    tensor = Tensor(data, tuple(exported.shape[:2]), tuple(exported.strides[:2]))
    tensor.dtype = f"torch.{dtype}"
    return tensor
