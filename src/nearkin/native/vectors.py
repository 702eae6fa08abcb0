"""Vector operations for emitted code, and a few single instructions for kernels."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from nearkin.native.emit import (
    Memory,
    Value,
    Variable,
    aligned,
    builder,
    call,
    constant,
    emitted,
    llvm_type,
    set_bits,
    steps,
    when,
    where,
)
from nearkin.native.target import HAS_BYTE_DOT, VECTOR_BITS


def minimum(left: Value, right: Any) -> Value:
    """The lesser of the two, or `right` if either is NaN."""
    left, right = aligned(left, right)
    return where(left < right, left, right)


def maximum(left: Value, right: Any) -> Value:
    """The greater of the two, or `right` if either is NaN."""
    left, right = aligned(left, right)
    return where(left > right, left, right)


def rounded(number: Value) -> Value:
    """The nearest whole number to a float64 below 2**51. Adding this much leaves no bits for a fraction."""
    return number + 1.5 * 2.0**52 - 1.5 * 2.0**52


def lane_numbers(lanes: int, dtype: Any = np.int32) -> Value:
    return constant(range(lanes), dtype, lanes)


def least_lane(keys: Value, among: Value) -> Value:
    """The lane of about the least of the 32-bit keys whose bit is set."""
    numbered = where(among.truths(keys.lanes), (keys & -keys.lanes) | lane_numbers(keys.lanes), 2**31 - 1)
    return (numbered.fold(minimum) & (keys.lanes - 1)).to(np.int64)


def fold_each(vectors: list[Value], combine: Callable[[Value, Value], Value]) -> Value:
    """A lane for each vector, with all of its own combined. Together they need far fewer shuffles."""
    if len(vectors) == 1:
        return vectors[0].fold(combine)
    lanes, span = vectors[0].lanes, 16 // vectors[0].dtype.itemsize
    blocks = range(0, lanes, span)  # shuffles are quickest within 16 bytes, so those come first
    evens = [side + block + lane for block in blocks for side in (0, lanes) for lane in range(0, span, 2)]
    for _ in range(span.bit_length() - 1):
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [combine(a.pick(evens, b), a.pick([lane + 1 for lane in evens], b)) for a, b in pairs]
    return reduce(
        combine, (joined([each.pick(range(block, block + span)) for each in vectors]) for block in blocks)
    )


def joined(vectors: list[Value]) -> Value:
    """A power of two of vectors of one length, end to end."""
    if len(vectors) == 1:
        return vectors[0]
    first, second = joined(vectors[: len(vectors) // 2]), joined(vectors[len(vectors) // 2 :])
    return first.pick(range(2 * first.lanes), second)


def strips(count: Value, lanes: int) -> Iterator[tuple[Value, Value | None]]:
    """Cover `range(count)` with vectors: where each starts, and which lanes of the last are inside."""
    whole = count & -lanes
    for start in steps(0, whole, lanes):
        yield start, None
    with when(whole < count):
        yield whole, lane_numbers(lanes) < (count - whole).to(np.int32)


def add_products(sums: Value, left: Value, right: Value) -> Value:
    """Add to each 32-bit sum the products of the narrow integers that share its place.

    They are int16 pairs or, only where `HAS_BYTE_DOT`, fours of unsigned `left` and signed `right` bytes.
    """
    bits = 32 * sums.lanes
    if HAS_BYTE_DOT:
        name = "vpdpbusd" if left.dtype.itemsize == 1 else "vpdpwssd"
        words = (left.view(np.int32), right.view(np.int32))
        return call(f"llvm.x86.avx512.{name}.{bits}", np.int32, sums.lanes, sums, *words)
    if VECTOR_BITS > 128:
        name = "avx512.pmaddw.d.512" if bits == 512 else "avx2.pmadd.wd"
        return sums + call(f"llvm.x86.{name}", np.int32, sums.lanes, left, right)
    products = left.to(np.int32) * right.to(np.int32)
    return sums + (products.pick(range(0, left.lanes, 2)) + products.pick(range(1, left.lanes, 2)))


def byte_products(left: Value, right: Value) -> Value:
    """The int16 sums of pairs of products of unsigned `left` and signed `right` bytes. It needs AVX2."""
    name = "avx512.pmaddubs.w.512" if left.lanes == 64 else "avx2.pmadd.ub.sw"
    return call(f"llvm.x86.{name}", np.int16, left.lanes // 2, left, right)


def shifted_down(numbers: Value, places: Value) -> Value:
    """Numbers of at least 0, over 2**places and rounded down, for up to 31 places."""
    if numbers.dtype.itemsize > 2:
        return numbers >> places
    count = constant([1, 0], np.int64, 2) * places.to(np.int64)  # LLVM's own shift allows only 15 places
    name = "avx512.psrl.w.512" if numbers.lanes == 32 else "avx2.psrl.w"
    return call(f"llvm.x86.{name}", numbers.dtype, numbers.lanes, numbers, count.view(np.uint16))


def add_bits(first: Value, second: Value, third: Value) -> tuple[Value, Value]:
    """The carry and the sum of three bits, in each place of 512. LLVM would take twice the instructions."""
    if VECTOR_BITS < 512:
        odd = first ^ second
        return (first & second) | (odd & third), odd ^ third

    def look_up(table: int, *bits: Value) -> Value:
        return call("llvm.x86.avx512.pternlog.q.512", np.int64, 8, *bits, constant(table, np.int32))

    odd = look_up(0b10010110, first, second, third)
    return look_up(0b11010100, first, second, odd), odd  # from the sum, so that no register need be copied


def bit_count(bits: Value) -> Value:
    return bits.apply("ctpop")


def bit_length(number: Value) -> Value:
    return 64 - number.apply("ctlz", constant(False, np.bool_))


def low_bits(count: Value) -> Value:
    """An integer with its lowest `count` bits set: at least none, and at most all."""
    return where(count < 64, (1 << maximum(count, 0)) - 1, -1)


def store_chosen(chosen: Value, at: Value, *vectors: tuple[Memory, Value], exactly: bool = False) -> None:
    """Write each vector's lanes whose bit is `chosen` to its memory, side by side from `at`.

    Unless it is done `exactly`, what follows them may be overwritten too, up to the length of the vector.
    """
    if VECTOR_BITS < 256:
        copies = [on_stack(vector.dtype, vector.lanes) for _, vector in vectors]
        for copy, (_, vector) in zip(copies, vectors, strict=True):
            copy[0] = vector
        end = Variable(at)
        for lane in set_bits(chosen):
            for copy, (memory, _) in zip(copies, vectors, strict=True):
                memory[end.value] = copy[lane]
            end.value += 1
        return
    for memory, vector in vectors:
        lanes = min(vector.lanes, VECTOR_BITS // 8 // vector.dtype.itemsize)
        for first in range(0, vector.lanes, lanes):
            part = vector.pick(range(first, first + lanes))
            packed = _compressed(part, chosen >> first)
            inside = lane_numbers(lanes) < bit_count(chosen >> first).to(np.int32) if exactly else None
            memory.store(at + bit_count(chosen & ((1 << first) - 1)), packed, inside)


def _compressed(vector: Value, chosen: Value) -> Value:
    """One register's chosen lanes, moved to its front. AVX2 looks the order of its eight words up."""
    if VECTOR_BITS == 512:
        return vector.apply("x86.avx512.mask.compress", vector, chosen.truths(vector.lanes))
    words = vector.view(np.int32)
    bits = np.arange(1 << vector.lanes)[:, None] >> np.arange(8) // (words.lanes // vector.lanes)
    orders = _table(f"orders.{vector.lanes}.{words.lanes}", np.argsort(~bits & 1, axis=1, kind="stable"))
    order = orders.load(8 * (chosen & ((1 << vector.lanes) - 1)), 8).to(np.int32)
    moved = call(
        "llvm.x86.avx2.permd", np.int32, 8, words.pick([lane % words.lanes for lane in range(8)]), order
    )
    return moved.pick(range(words.lanes)).view(vector.dtype)


def _table(name: str, numbers: np.ndarray) -> Memory:
    """Constant bytes, which a kernel holds once under this name."""
    module = builder().module
    if name not in module.globals:
        cgutils.global_constant(module, name, cgutils.make_bytearray(numbers.astype(np.uint8).tobytes()))
    return Memory(module.globals[name], np.uint8).view(np.uint8)


def on_stack(dtype: Any, size: int) -> Memory:
    place = cgutils.alloca_once(builder(), llvm_type(dtype), size)
    place.align = 64
    return Memory(place, dtype)


def scratch(dtype: Any, size: int) -> Callable[[], Any]:
    """A function for kernels that reserves `size` numbers on the caller's stack."""

    @emitted(types.CPointer(getattr(types, np.dtype(dtype).name)))
    def reserve() -> Memory:
        return on_stack(dtype, size)

    return reserve


@emitted(types.int64)
def lowest_bit(bits: Value) -> Value:
    return bits.apply("cttz", constant(True, np.bool_))


@emitted(types.uint8)
def is_set(flag: Memory) -> Value:
    """Read a flag that another thread may set."""
    return Value(builder().load_atomic(flag.data, "monotonic", 1), np.uint8)


def prefetch_line(memory: Memory) -> None:
    read, keep, data = (constant(flag, np.int32) for flag in (0, 3, 1))
    call("llvm.prefetch.p0", None, 1, Value(memory.view(np.uint8).data, np.int64), read, keep, data)


def prefetch(memory: Memory, count: Value, most: int = 2048) -> None:
    """Start to fetch `count` numbers, or their first `most` bytes, from which the processor can follow on."""
    last = minimum(count * memory.dtype.itemsize, most) - 1
    for offset in steps(0, last, 64):
        prefetch_line(memory.view(np.uint8).after(offset))
    prefetch_line(memory.view(np.uint8).after(last))
