// The one kernel for elementwise work: formulas, casts, fills, strided copies and fused chains.
// A thread starts the copy of every input into its own cells before it waits for any, which keeps
// enough bytes in flight to fill the memory bus. Threads share nothing, so there is no barrier.
#include <cuda_pipeline_primitives.h>

#include <algorithm>
#include <utility>

#include "cuda/library/elements.h"
#include "ops/formulas/cast.h"

extern __shared__ uint4 dynamic_shared[];

namespace ndb::cuda {
namespace {

using Cell = uint4;
using Step = ChainJob::Step;
using Port = ChainJob::Port;
constexpr int kThreads = ChainJob::kThreads;

template <class... T>
constexpr int kLanes = ((sizeof(T) == 8) || ...) ? 2 : 4;

__device__ __forceinline__ unsigned& word(Cell& cell, int at) {
  return at == 0 ? cell.x : at == 1 ? cell.y : at == 2 ? cell.z : cell.w;
}

template <class T>
__device__ __forceinline__ T get(Cell cell, int lane) {
  if constexpr (sizeof(T) == 8) {
    return lanes::bit_cast<T>(uint64_t{word(cell, 2 * lane + 1)} << 32 | word(cell, 2 * lane));
  } else if constexpr (lanes::kIsBool<T>) {
    return word(cell, lane) != 0;
  } else {
    return lanes::bit_cast<T>(word(cell, lane));
  }
}

template <class T>
__device__ __forceinline__ void put(Cell& cell, int lane, T value) {
  if constexpr (sizeof(T) == 8) {
    word(cell, 2 * lane) = static_cast<unsigned>(lanes::bit_cast<uint64_t>(value));
    word(cell, 2 * lane + 1) = static_cast<unsigned>(lanes::bit_cast<uint64_t>(value) >> 32);
  } else if constexpr (lanes::kIsBool<T>) {
    word(cell, lane) = value ? 1 : 0;
  } else {
    word(cell, lane) = lanes::bit_cast<unsigned>(value);
  }
}

// One thread's groups. A warp's cells are neighbours, in shared memory and in the arrays.
struct Share {
  const ChainJob& job;
  int64_t first_group;
  int groups;

  __device__ Cell& cell(int slot, int group) const {
    return dynamic_shared[(slot * job.depth + group) * kThreads + threadIdx.x];
  }

  // Whether each group is a whole cell of every array. That saves most of a cheap op's arithmetic.
  __device__ bool is_dense() const {
    return job.dense && (first_group + (groups - 1) * kThreads + 1) * job.lanes <= job.row_length;
  }

  __device__ Cell operand(const Step& step, int position, int group) const {
    const int slot = step.operands[position];
    if (slot < ChainJob::kMostSlots) return cell(slot, group);
    const uint64_t bits = job.numbers[slot - ChainJob::kMostSlots];
    const auto low = static_cast<unsigned>(bits);
    const auto high = static_cast<unsigned>(bits >> 32);
    return make_uint4(low, high, low, high);
  }
};

// Where a group lies, and how many of its lanes are inside the arrays.
struct Group {
  Position position;
  int lanes;

  __device__ Group(const Share& share, int group)
      : position(share.job.grid, share.first_group + group * kThreads) {
    position.innermost() *= share.job.lanes;
    const int64_t rest = share.job.row_length - position.innermost();
    lanes = rest < share.job.lanes ? static_cast<int>(rest) : share.job.lanes;
  }
};

__device__ __forceinline__ bool is_wide(DType dtype) {
  return dtype == DType::float64 || dtype == DType::int64 || dtype == DType::uint64;
}

// Spare lanes repeat the last element, so a formula never refuses a value that is not there.
template <class Word>
__device__ __forceinline__ void start_copy(const Port& port, const Group& group, Cell& cell) {
  const Word* from = as<Word>(port.array.data) + group.position.in(port.array);
  if (port.whole && group.lanes == kLanes<Word>) return __pipeline_memcpy_async(&cell, from, 16);
  NDB_UNROLL
  for (int lane = 0; lane < kLanes<Word>; ++lane) {
    __pipeline_memcpy_async(reinterpret_cast<Word*>(&cell) + lane, from, sizeof(Word));
    if (lane + 1 < group.lanes) from += port.array.strides[0];
  }
}

template <class T>
__device__ __forceinline__ Cell widened(const Port& port, const Group& group) {
  int64_t at = group.position.in(port.array);
  Cell cell = make_uint4(0, 0, 0, 0);
  NDB_UNROLL
  for (int lane = 0; lane < kLanes<T>; ++lane) {
    const DType dtype = lanes::kIsBool<T> ? DType::boolean : port.dtype;
    put(cell, lane, static_cast<T>(load<uint64_t>(port.array.data, dtype, at)));
    if (lane + 1 < group.lanes) at += port.array.strides[0];
  }
  return cell;
}

__device__ __forceinline__ void read(const Port& port, const Group& group, Cell& cell) {
  if (port.dtype == DType::float32) return start_copy<uint32_t>(port, group, cell);
  if (is_wide(port.dtype)) return start_copy<uint64_t>(port, group, cell);
  cell = port.dtype == DType::boolean ? widened<bool>(port, group) : widened<uint64_t>(port, group);
}

template <class T, class Stored>
__device__ __forceinline__ void write_as(const Port& port, const Group& group, Cell cell) {
  const int64_t at = group.position.in(port.array);
  if (port.whole && group.lanes == kLanes<T>) {
    *reinterpret_cast<Cell*>(as<Stored>(port.array.data) + at) = cell;
    return;
  }
  NDB_UNROLL
  for (int lane = 0; lane < kLanes<T>; ++lane) {
    if (lane >= group.lanes) break;
    store<Stored>(port.array.data, lanes::kIsBool<T> ? DType::boolean : port.dtype,
                  at + lane * port.array.strides[0], get<T>(cell, lane));
  }
}

__device__ __forceinline__ void write(const Port& port, const Group& group, Cell cell) {
  if (port.dtype == DType::float32) return write_as<float, float>(port, group, cell);
  if (port.dtype == DType::float64) return write_as<double, double>(port, group, cell);
  if (port.dtype == DType::boolean) return write_as<bool, uint64_t>(port, group, cell);
  write_as<uint64_t, uint64_t>(port, group, cell);
}

// Applies Function to every lane of every group.
template <class Function, class Out, class... In>
struct Map {
  __device__ static void run(const Share& share, const Step& step) {
    run(share, step, std::index_sequence_for<In...>{});
  }

  template <size_t... I>
  __device__ static void run(const Share& share, const Step& step, std::index_sequence<I...>) {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int group = 0; group < share.groups; ++group) {
      const Cell operands[] = {share.operand(step, I, group)...};
      Cell result = make_uint4(0, 0, 0, 0);
      NDB_UNROLL
      for (int lane = 0; lane < kLanes<Out, In...>; ++lane)
        put<Out>(result, lane, Function::apply(get<In>(operands[I], lane)...));
      share.cell(step.slot, group) = result;
    }
  }
};

// One copy of a long formula, not one for each lane, keeps the kernel small and its registers few.
template <class F>
struct OutOfLine {
  template <class T, class... Rest>
  __device__ __noinline__ static T apply(T first, Rest... rest) {
    return F::apply(first, rest...);
  }
};

template <class F>
struct WithoutRounding {
  template <class A, class B>
  __device__ static bool apply(A a, B b) {
    return F::apply(static_cast<__int128_t>(a), static_cast<__int128_t>(b));
  }
};

template <class Integer>
struct ConvertTo {
  template <class From>
  __device__ static auto apply(From x) {
    return lanes::convert<Integer>(x);
  }
};

template <class F>
constexpr bool kRefuses = requires { F::refusal; };

template <class F, class T, size_t... I>
__device__ __forceinline__ void apply_in(const Share& share, const Step& step,
                                         std::index_sequence<I...>) {
  if constexpr (kRefuses<F> && std::is_same_v<T, int64_t>) {
    for (int group = 0; group < share.groups; ++group) {
      if (F::refuses(get<T>(share.operand(step, I, group), 0)...) ||
          F::refuses(get<T>(share.operand(step, I, group), 1)...))
        raise(share.job.fault, share.job.refusal);
    }
  }
  constexpr bool kLong = F::kTyping == Typing::floating || F::kTyping == Typing::counting;
  Map<std::conditional_t<kLong, OutOfLine<F>, F>, std::conditional_t<F::kGivesBool, bool, T>,
      std::conditional_t<F::kTyping == Typing::selection && I == 0, bool, T>...>::run(share, step);
}

__device__ __forceinline__ bool is_signed(DType dtype) {
  return dtype >= DType::int8 && dtype <= DType::int64;
}

template <class F>
__device__ __forceinline__ void apply(const Share& share, const Step& step) {
  using Operands = std::make_index_sequence<F::kArity>;
  if constexpr (F::kOnFloats) {
    if (step.last == DType::float32) return apply_in<F, float>(share, step, Operands{});
    if (step.last == DType::float64) return apply_in<F, double>(share, step, Operands{});
  }
  if constexpr (F::kOnBool) {
    if (step.last == DType::boolean) return apply_in<F, bool>(share, step, Operands{});
  }
  if constexpr (F::kTyping == Typing::comparison) {
    if (step.first == DType::int64 && step.last == DType::uint64)
      return Map<WithoutRounding<F>, bool, int64_t, uint64_t>::run(share, step);
    if (step.first == DType::uint64 && step.last == DType::int64)
      return Map<WithoutRounding<F>, bool, uint64_t, int64_t>::run(share, step);
  }
  if constexpr (F::kOnIntegers) {
    if (is_signed(step.last)) return apply_in<F, int64_t>(share, step, Operands{});
    apply_in<F, uint64_t>(share, step, Operands{});
  }
}

template <int At, class First, class... Rest>
struct Nth : Nth<At - 1, Rest...> {};
template <class First, class... Rest>
struct Nth<0, First, Rest...> {
  using Type = First;
};

// Finds the step's formula by bisection, so that none costs more to reach than another.
template <class Formulas>
struct Dispatch;
template <class... Formulas>
struct Dispatch<const List<Formulas...>> {
  template <int Begin = 0, int End = sizeof...(Formulas)>
  __device__ __forceinline__ static void run(const Share& share, const Step& step) {
    if constexpr (End - Begin == 1) {
      apply<typename Nth<Begin, Formulas...>::Type>(share, step);
    } else if (step.formula < (Begin + End) / 2) {
      run<Begin, (Begin + End) / 2>(share, step);
    } else {
      run<(Begin + End) / 2, End>(share, step);
    }
  }
};

template <class From>
__device__ __forceinline__ void convert_to_integer(const Share& share, const Step& step) {
  switch (step.dtype) {
    case DType::int8:
      return Map<ConvertTo<int8_t>, int64_t, From>::run(share, step);
    case DType::int16:
      return Map<ConvertTo<int16_t>, int64_t, From>::run(share, step);
    case DType::int32:
      return Map<ConvertTo<int32_t>, int64_t, From>::run(share, step);
    case DType::int64:
      return Map<ConvertTo<int64_t>, int64_t, From>::run(share, step);
    case DType::uint8:
      return Map<ConvertTo<uint8_t>, uint64_t, From>::run(share, step);
    case DType::uint16:
      return Map<ConvertTo<uint16_t>, uint64_t, From>::run(share, step);
    case DType::uint32:
      return Map<ConvertTo<uint32_t>, uint64_t, From>::run(share, step);
    default:
      return Map<ConvertTo<uint64_t>, uint64_t, From>::run(share, step);
  }
}

template <class From>
__device__ __forceinline__ void convert_from(const Share& share, const Step& step) {
  if (step.dtype == DType::float32) return Map<ConvertTo<float>, float, From>::run(share, step);
  if (step.dtype == DType::float64) return Map<ConvertTo<double>, double, From>::run(share, step);
  if (step.dtype == DType::boolean) return Map<ConvertTo<bool>, bool, From>::run(share, step);
  convert_to_integer<From>(share, step);
}

__device__ __forceinline__ void convert(const Share& share, const Step& step) {
  if (step.first == DType::float32) return convert_from<float>(share, step);
  if (step.first == DType::float64) return convert_from<double>(share, step);
  if (step.first == DType::boolean) return convert_from<bool>(share, step);
  if (is_signed(step.first)) return convert_from<int64_t>(share, step);
  convert_from<uint64_t>(share, step);
}

__device__ __forceinline__ void read_inputs(const Share& share) {
  const ChainJob& job = share.job;
  if (share.is_dense()) {
    for (int input = 0; input < job.input_count; ++input) {
      const Cell* from = as<Cell>(job.inputs[input].array.data) + share.first_group;
      for (int number = 0; number < share.groups; ++number)
        __pipeline_memcpy_async(&share.cell(input, number), from + number * kThreads, sizeof(Cell));
    }
  } else {
    for (int number = 0; number < share.groups; ++number) {
      const Group group(share, number);
      for (int input = 0; input < job.input_count; ++input)
        read(job.inputs[input], group, share.cell(input, number));
    }
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

__device__ __forceinline__ void write_output(const Share& share) {
  const ChainJob& job = share.job;
  const int result = job.steps[job.step_count - 1].slot;
  if (share.is_dense()) {
    Cell* to = as<Cell>(job.output.array.data) + share.first_group;
    for (int number = 0; number < share.groups; ++number)
      to[number * kThreads] = share.cell(result, number);
  } else {
    for (int number = 0; number < share.groups; ++number)
      write(job.output, Group(share, number), share.cell(result, number));
  }
}

// Eight blocks on a multiprocessor leave each thread 64 registers. The special functions need more,
// and would make every chain spill, so the chains that have one get a kernel of their own.
template <bool kHasSpecial>
__global__ void __launch_bounds__(kThreads, kHasSpecial ? 4 : 8)
    run_chain(const __grid_constant__ ChainJob job) {
  using Formulas =
      std::conditional_t<kHasSpecial, decltype(kFormulas), decltype(kElementaryFormulas)>;
  const int64_t first = static_cast<int64_t>(blockIdx.x) * job.depth * kThreads + threadIdx.x;
  if (first >= job.grid.count) return;
  const int64_t rest = (job.grid.count - first + kThreads - 1) / kThreads;
  const Share share{job, first, rest < job.depth ? static_cast<int>(rest) : job.depth};
  read_inputs(share);
  for (int number = 0; number < job.step_count; ++number) {
    const Step& step = job.steps[number];
    if (step.formula == ChainJob::kConversion) {
      convert(share, step);
    } else {
      Dispatch<Formulas>::run(share, step);
    }
  }
  write_output(share);
}

struct Iota {
  __device__ static void run(const IotaJob& job, int64_t at) { job.out[at] = at; }
};

}  // namespace

void perform(Context& context, const ChainJob& job) {
  const int64_t per_block = int64_t{job.depth} * kThreads;
  constexpr int kFirstSpecial = count_of(kElementaryFormulas);
  const bool has_special = std::any_of(job.steps, job.steps + job.step_count, [](const Step& step) {
    return step.formula >= kFirstSpecial;
  });
  launch(context, has_special ? run_chain<true> : run_chain<false>, job,
         (job.grid.count + per_block - 1) / per_block * kThreads, kThreads,
         sizeof(Cell) * job.slots * per_block);
}

void perform(Context& context, const IotaJob& job) { for_each<Iota>(context, job, job.count); }

}  // namespace ndb::cuda
