"""Explicit vector code, written as ordinary Python.

An `@emitted` function runs once, at compile time. Its arguments are stand-ins (`Value`, `Memory`), and each
operation on them writes one LLVM instruction into the calling kernel. So a Python `for` or `if` unrolls or
selects at compile time, while `steps`, `so_long_as` and `when` loop and branch at run time. Such code also
compiles several times as fast as Numba's own, as no types need be inferred.

A vector may have any number of lanes: LLVM spreads it over the registers that the processor has. Nothing
is reordered or fused, so a sum has the same bits on every processor.

Numba has no float16, so a kernel takes such an array as uint16. Its values can be moved, and widened by `to`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.native.target import VECTOR_BITS

_builder: ContextVar[ir.IRBuilder] = ContextVar("builder")


def llvm_type(dtype: Any, lanes: int = 1) -> ir.Type:
    dtype = np.dtype(dtype)
    if dtype.kind == "f" and dtype != np.float16:
        element = ir.DoubleType() if dtype.itemsize == 8 else ir.FloatType()
    else:
        element = ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)
    return element if lanes == 1 else ir.VectorType(element, lanes)


def _arithmetic(on_integers: str, on_floats: str = "") -> Callable[[Value, Any], Value]:
    def operate(left: Value, right: Any) -> Value:
        left, right = aligned(left, right)
        instruction = getattr(_builder.get(), on_floats if left.dtype.kind == "f" else on_integers)
        return left.like(instruction(left.code, right.code))

    return operate


def _comparison(operator: str) -> Callable[[Value, Any], Value]:
    def compare(left: Value, right: Any) -> Value:
        left, right = aligned(left, right)
        name = {"f": "fcmp_ordered", "i": "icmp_signed"}.get(left.dtype.kind, "icmp_unsigned")
        return Value(getattr(_builder.get(), name)(operator, left.code, right.code), np.bool_)

    return compare


class Value:
    """A number, or a vector of them, that exists at run time."""

    def __init__(self, code: ir.Value, dtype: Any) -> None:
        self.code, self.dtype = code, np.dtype(dtype)
        self.lanes: int = getattr(code.type, "count", 1)

    __add__ = __radd__ = _arithmetic("add", "fadd")
    __mul__ = __rmul__ = _arithmetic("mul", "fmul")
    __sub__ = _arithmetic("sub", "fsub")
    __truediv__ = _arithmetic("sdiv", "fdiv")
    __and__, __or__, __xor__ = _arithmetic("and_"), _arithmetic("or_"), _arithmetic("xor")
    __lshift__ = _arithmetic("shl")
    __lt__, __le__, __gt__, __ge__ = (_comparison(operator) for operator in ("<", "<=", ">", ">="))
    equals, differs = _comparison("=="), _comparison("!=")

    def __rshift__(self, places: Any) -> Value:
        return _arithmetic("lshr" if self.dtype.kind == "u" else "ashr")(self, places)

    def __rsub__(self, number: float) -> Value:
        return constant(number, self.dtype) - self

    def __rlshift__(self, number: int) -> Value:
        return constant(number, self.dtype) << self

    def __neg__(self) -> Value:
        return self * -1

    def __invert__(self) -> Value:
        return self ^ (True if self.dtype.kind == "b" else -1)

    def __bool__(self) -> bool:
        raise TypeError("this value is not known until run time: use `when` or `where`")

    def __abs__(self) -> Value:
        return self.apply("fabs") if self.dtype.kind == "f" else self.apply("abs", constant(False, np.bool_))

    def __getitem__(self, lane: Value | int) -> Value:
        return self.like(_builder.get().extract_element(self.code, _position(lane)))

    def like(self, code: ir.Value) -> Value:
        return Value(code, self.dtype)

    def apply(self, name: str, *others: Value) -> Value:
        """One of LLVM's generic functions, lane by lane."""
        return call(f"llvm.{name}.{_suffix(self.dtype, self.lanes)}", self.dtype, self.lanes, self, *others)

    def to(self, dtype: Any) -> Value:
        """The same number in another type."""
        old, new = self.dtype, np.dtype(dtype)
        if old == np.float16 != new:
            return _widened_half(self).to(new)
        if old.kind == "f":
            name = "fptosi" if new.kind != "f" else "fpext" if new.itemsize > old.itemsize else "fptrunc"
        elif new.kind == "f":
            name = "sitofp" if old.kind == "i" else "uitofp"
        else:
            name = "sext" if old.kind == "i" else "zext"
            name = "trunc" if new.itemsize < old.itemsize else name
        return Value(getattr(_builder.get(), name)(self.code, llvm_type(new, self.lanes)), new)

    def view(self, dtype: Any) -> Value:
        """The same bits in another type."""
        lanes = self.lanes * self.dtype.itemsize // np.dtype(dtype).itemsize
        return Value(_builder.get().bitcast(self.code, llvm_type(dtype, lanes)), dtype)

    def bits(self) -> Value:
        """A vector of truths as one integer, lane 0 lowest."""
        builder = _builder.get()
        packed = builder.bitcast(self.code, ir.IntType(self.lanes))
        return Value(builder.zext(packed, ir.IntType(64)), np.int64)

    def truths(self, lanes: int) -> Value:
        """The lowest bits of an integer as a vector of truths: the inverse of `bits`."""
        builder = _builder.get()
        packed = builder.trunc(self.code, ir.IntType(lanes))
        return Value(builder.bitcast(packed, llvm_type(np.bool_, lanes)), np.bool_)

    def pick(self, lanes: Sequence[int], following: Value | None = None) -> Value:
        """The given lanes of this vector, numbered on into `following`."""
        order = ir.Constant(llvm_type(np.int32, len(lanes)), list(lanes))
        second = self if following is None else following
        return self.like(_builder.get().shuffle_vector(self.code, second.code, order))

    def spread(self, lanes: int) -> Value:
        if self.lanes == lanes:
            return self
        empty = ir.Constant(llvm_type(self.dtype, lanes), None)
        return self.like(_builder.get().insert_element(empty, self.code, ir.IntType(32)(0))).pick([0] * lanes)

    def fold(self, combine: Callable[[Value, Value], Value]) -> Value:
        """All lanes combined into one, halves first."""
        if self.lanes == 2:
            return combine(self[0], self[1])
        half = self.lanes // 2
        return combine(self.pick(range(half)), self.pick(range(half, self.lanes))).fold(combine)


def _widened_half(half: Value) -> Value:
    """A finite or infinite float16, or NaN, as float32. Not every processor has an instruction for this."""
    bits = half.view(np.uint16).to(np.int32)
    size = bits & 0x7FFF
    normal = ((size << 13) + where(size < 0x7C00, constant(112 << 23, np.int32), 224 << 23)).view(np.float32)
    magnitude = where(size < 0x400, size.to(np.float32) * 2.0**-24, normal)
    return (magnitude.view(np.int32) | ((bits ^ size) << 16)).view(np.float32)


class Memory:
    """A contiguous array, addressed by flat position, with no bounds checks."""

    def __init__(self, data: ir.Value, dtype: Any, shape: Sequence[Value] = ()) -> None:
        self.data, self.dtype, self.shape = data, np.dtype(dtype), shape

    def __getitem__(self, at: Value | int) -> Value:
        return self.load(at, 1)

    def __setitem__(self, at: Value | int, value: Value) -> None:
        place = _builder.get().bitcast(self.after(at).data, value.code.type.as_pointer())
        _builder.get().store(value.code, place, align=self.dtype.itemsize)

    def after(self, at: Value | int) -> Memory:
        return Memory(_builder.get().gep(self.data, [_position(at)]), self.dtype)

    def aligned(self) -> Memory:
        """The rest of this memory, from the first place at which a cache line starts."""
        address = Value(_builder.get().ptrtoint(self.data, ir.IntType(64)), np.int64)
        return self.view(np.uint8).after(-address & 63).view(self.dtype)

    def view(self, dtype: Any) -> Memory:
        return Memory(_builder.get().bitcast(self.data, llvm_type(dtype).as_pointer()), dtype)

    def load(self, at: Value | int, lanes: int, inside: Value | None = None) -> Value:
        """Read a vector. Lanes that are not `inside` read nothing and hold 0."""
        place = _builder.get().bitcast(self.after(at).data, llvm_type(self.dtype, lanes).as_pointer())
        if inside is None:
            return Value(_builder.get().load(place, align=self.dtype.itemsize), self.dtype)
        alignment = constant(self.dtype.itemsize, np.int32)
        zeros = Value(ir.Constant(llvm_type(self.dtype, lanes), None), self.dtype)
        name = f"llvm.masked.load.{_suffix(self.dtype, lanes)}.p0"
        return call(name, self.dtype, lanes, Value(place, np.int64), alignment, inside, zeros)

    def store(self, at: Value | int, value: Value, inside: Value | None) -> None:
        """Write a vector. Lanes that are not `inside` write nothing."""
        if inside is None:
            self[at] = value
            return
        if VECTOR_BITS < 512:
            self._store_by_lane(at, value, inside.bits())
            return
        place = Value(_builder.get().bitcast(self.after(at).data, value.code.type.as_pointer()), np.int64)
        name = f"llvm.masked.store.{_suffix(self.dtype, value.lanes)}.p0"
        call(name, None, 1, value, place, constant(self.dtype.itemsize, np.int32), inside)

    def _store_by_lane(self, at: Value | int, value: Value, inside: Value) -> None:
        """AVX2's masked store takes some processors longer than a loop over the lanes does."""
        with either(inside.equals(2**value.lanes - 1 if value.lanes < 64 else -1)) as (whole, partly):
            with whole:
                self[at] = value
            with partly:
                spilt = Memory(cgutils.alloca_once_value(_builder.get(), value.code), value.dtype)
                for lane in set_bits(inside):
                    self.after(at)[lane] = spilt.view(value.dtype)[lane]


class Variable:
    """A value that a run-time loop or branch may change. LLVM keeps it in registers."""

    def __init__(self, first: Value | int) -> None:
        self._first = first if isinstance(first, Value) else constant(first, np.int64)
        self._place = cgutils.alloca_once_value(_builder.get(), self._first.code)

    @property
    def value(self) -> Value:
        return self._first.like(_builder.get().load(self._place))

    @value.setter
    def value(self, new: Value) -> None:
        _builder.get().store(new.code, self._place)


def builder() -> ir.IRBuilder:
    return _builder.get()


def constant(number: Any, dtype: Any, lanes: int = 1) -> Value:
    """One number in every lane, or a list with a number for each."""
    numbers = np.broadcast_to(np.asarray(number, dtype), lanes).tolist()
    return Value(ir.Constant(llvm_type(dtype, lanes), numbers if lanes > 1 else numbers[0]), dtype)


def aligned(left: Value, right: Any) -> tuple[Value, Value]:
    """The two operands with the same number of lanes. A Python number takes the other's type."""
    if not isinstance(right, Value):
        right = constant(right, left.dtype)
    lanes = max(left.lanes, right.lanes)
    return left.spread(lanes), right.spread(lanes)


def where(condition: Value, chosen: Value, otherwise: Any) -> Value:
    chosen, otherwise = aligned(chosen.spread(max(chosen.lanes, condition.lanes)), otherwise)
    return chosen.like(_builder.get().select(condition.code, chosen.code, otherwise.code))


def call(name: str, dtype: Any, lanes: int, *arguments: Value) -> Value:
    """An LLVM function by name; `dtype` is None if it returns nothing."""
    returned = ir.VoidType() if dtype is None else llvm_type(dtype, lanes)
    kind = ir.FunctionType(returned, [argument.code.type for argument in arguments])
    function = cgutils.get_or_insert_function(_builder.get().module, kind, name)
    return Value(_builder.get().call(function, [argument.code for argument in arguments]), dtype)


def steps(start: Value | int, stop: Value, step: Value | int = 1) -> Iterator[Value]:
    """`range` at run time: the body of the `for` is written once, inside a loop."""
    index = Variable(aligned(stop, start)[1])
    with so_long_as(lambda: index.value < stop):
        yield index.value
        index.value += step


def set_bits(bits: Value) -> Iterator[Value]:
    """A run-time loop over the places of an integer's set bits, lowest first."""
    left = Variable(bits)
    with so_long_as(lambda: left.value.differs(0)):
        place = left.value.apply("cttz", constant(True, np.bool_))
        left.value &= left.value - 1
        yield place


@contextmanager
def so_long_as(condition: Callable[[], Value]) -> Iterator[None]:
    """`while` at run time."""
    with looping() as stay_if:
        stay_if(condition())
        yield


@contextmanager
def looping() -> Iterator[Callable[[Value], None]]:
    """`while True` at run time. It gives a function that leaves the loop unless a condition holds."""
    builder = _builder.get()
    body, end = (builder.append_basic_block(name) for name in ("body", "end"))

    def stay_if(condition: Value) -> None:
        rest = builder.append_basic_block("rest")
        builder.cbranch(condition.code, rest, end)
        builder.position_at_end(rest)

    builder.branch(body)
    builder.position_at_end(body)
    yield stay_if
    _leave_as_written(builder.branch(body))
    builder.position_at_end(end)


def when(condition: Value, likely: bool | None = None) -> AbstractContextManager[Any]:
    """`if` at run time."""
    return _builder.get().if_then(condition.code, likely)


def either(condition: Value) -> AbstractContextManager[Any]:
    """`if` and `else` at run time: it gives a context for each."""
    return _builder.get().if_else(condition.code)


def emitted(returns: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function on stand-ins callable from kernels. Other emitted code calls `function.emit`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            _builder.set(builder)
            result = function(
                *(_stand_in(context, *pair) for pair in zip(signature.args, arguments, strict=True))
            )
            if result is None:
                return context.get_dummy_value()
            if isinstance(result, tuple):
                return context.make_tuple(builder, returns, [part.code for part in result])
            return result.data if isinstance(result, Memory) else result.code

        @wraps(function)
        def typer(_: Any, *arguments: Any) -> Any:
            return returns(*map(types.unliteral, arguments)), generate

        context = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        parameters = [context, *inspect.signature(function).parameters.values()]
        typer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        callable_from_kernels = intrinsic(typer)
        callable_from_kernels.emit = function
        return callable_from_kernels

    return decorate


def subroutine(returns: Any = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Write a function on stand-ins once in a kernel, and call it, where its body would be written each time.

    It returns one number of the type `returns`, or nothing.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call_it(*arguments: Any) -> Value:
            caller, codes = _builder.get(), list[ir.Value]()
            _with_codes(arguments, lambda code: _noted(code, codes))
            name = f"{function.__module__}.{function.__qualname__}.{_described(arguments)}"
            if name not in caller.module.globals:
                returned = ir.VoidType() if returns is None else llvm_type(returns)
                kind = ir.FunctionType(returned, [code.type for code in codes])
                _define(ir.Function(caller.module, kind, name), function, arguments)
                _builder.set(caller)
            return Value(caller.call(caller.module.globals[name], codes), returns)

        return call_it

    return decorate


def _noted(code: ir.Value, codes: list[ir.Value]) -> ir.Value:
    codes.append(code)
    return code


def _define(target: ir.Function, function: Callable[..., Any], arguments: tuple) -> None:
    target.linkage = "internal"
    target.attributes.add("noinline")
    builder, parameters = ir.IRBuilder(target.append_basic_block()), iter(target.args)
    _builder.set(builder)
    result = function(*_with_codes(arguments, lambda _: next(parameters)))
    if result is None:
        builder.ret_void()
    else:
        builder.ret(result.code)


def _with_codes(stand_in: Any, change: Callable[[ir.Value], ir.Value]) -> Any:
    """The same stand-in, with each of its run-time parts changed."""
    if isinstance(stand_in, Value):
        return stand_in.like(change(stand_in.code))
    if isinstance(stand_in, Memory):
        return Memory(change(stand_in.data), stand_in.dtype, _with_codes(tuple(stand_in.shape), change))
    if isinstance(stand_in, tuple):
        return tuple.__new__(type(stand_in), [_with_codes(part, change) for part in stand_in])
    return stand_in


def _described(stand_in: Any) -> str:
    """All that is known of a stand-in at compile time."""
    if isinstance(stand_in, Value):
        return f"{stand_in.dtype.char}{stand_in.lanes}"
    if isinstance(stand_in, Memory):
        return f"{stand_in.dtype.char}_{len(stand_in.shape)}"
    if isinstance(stand_in, tuple):
        return f"{type(stand_in).__name__}.{'.'.join(map(_described, stand_in))}."
    return repr(stand_in)


def _stand_in(context: Any, kind: Any, code: ir.Value) -> Any:
    builder = _builder.get()
    if isinstance(kind, types.NoneType):
        return None
    if isinstance(kind, types.BaseNamedTuple):
        fields = zip(kind, cgutils.unpack_tuple(builder, code), strict=True)
        return kind.instance_class(*(_stand_in(context, *field) for field in fields))
    if isinstance(kind, types.Array):
        assert kind.layout == "C"
        array = context.make_array(kind)(context, builder, code)
        shape = [Value(size, np.int64) for size in cgutils.unpack_tuple(builder, array.shape)]
        return Memory(array.data, np.float16 if kind.dtype == types.uint16 else kind.dtype.name, shape)
    if isinstance(kind, types.CPointer):
        return Memory(code, kind.dtype.name)
    return Value(code, kind.name)


def _position(at: Value | int) -> ir.Value:
    return (at.to(np.int64) if isinstance(at, Value) else constant(at, np.int64)).code


def _suffix(dtype: np.dtype, lanes: int) -> str:
    element = f"{'f' if dtype in (np.float32, np.float64) else 'i'}{8 * dtype.itemsize}"
    return element if lanes == 1 else f"v{lanes}{element}"


def _leave_as_written(latch: ir.Instruction) -> None:
    """The loops here are unrolled and vectorised by hand. LLVM's own tries would only cost compile time."""
    module = latch.module
    hint = module.add_metadata(["llvm.loop.disable_nonforced"])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = (loop, hint)  # LLVM marks a loop with a node that refers to itself
    latch.set_metadata("llvm.loop", loop)
