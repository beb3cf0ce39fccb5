// The handlers of instructions. Each ends by calling the next, which compiles to one jump.
#include "cpu/simd/install.h"
#include "cpu/simd/plain_loop.h"
#include "cpu/simd/vector.h"
#include "ops/formulas.h"

namespace ndb::cpu::NDB_ISA {
namespace {

using Starts = std::byte* const*;

template <class T>
using InRegister = typename VectorOf<T, sizeof(Register) / sizeof(T)>::Type;

// The newest comes first.
struct Recent {
  Register results[kRecent];

  NDB_LANE void push(auto value) {
#pragma GCC unroll 4
    for (int age = kRecent - 1; age > 0; --age) results[age] = results[age - 1];
    results[0] = lanes::bit_cast<Register>(value);
  }
};

template <class Work>
void handle(const Instruction* own, Starts starts, Register a, Register b, Register c, Register d) {
  Recent recent{{a, b, c, d}};
  Work::run(*own, starts, recent);
  const auto& [newest, second, third, oldest] = recent.results;
  own[1].handler(own + 1, starts, newest, second, third, oldest);
}

NDB_LANE std::byte* first_of(const Cells& cells, Starts starts) {
  return starts[cells.start] + cells.offset;
}

struct KernelCall {
  [[gnu::noinline]] static void call(const Instruction& own, Starts starts) {
    Stream operands[kMaxArity];
    for (int at = 0; at < kMaxArity; ++at)
      operands[at] = {first_of(own.operands[at], starts), false};
    own.kernel(operands, first_of(own.result, starts), 1);
  }
  NDB_LANE static void run(const Instruction& own, Starts starts, Recent& recent) {
    call(own, starts);
    recent = {};
  }
};

struct Copy : Formula<1, Typing::selection> {
  template <class V>
  NDB_LANE static V apply(V x) {
    return x;
  }
};

template <class F, class... Listed>
constexpr bool kIsOneOf = (std::is_same_v<F, Listed> || ...);

// These are most of any step, and are written only with operators.
template <class F>
constexpr bool kIsArithmetic = kIsOneOf<F, lanes::Add, lanes::Subtract, lanes::Multiply,
                                        lanes::Divide, lanes::Negative, lanes::Square, Copy>;

// Whether the formula takes less time than a kernel's call.
template <class F, class T>
constexpr bool is_short() {
  if (lanes::kIsBool<T>)
    return F::kTyping == Typing::bitwise || F::kTyping == Typing::logical ||
           F::kTyping == Typing::selection;
  return (lanes::kIsFloat<T> ? F::kOnFloats : F::kOnIntegers) &&
         (!is_costly(F::kTyping) || kIsOneOf<F, lanes::Square, lanes::Sqrt>);
}

template <class T>
NDB_LANE InRegister<T> in_every_lane(T value) {
  if constexpr (lanes::kIsDouble<T>) {
    return InRegister<T>{value, value};
  } else {
    return InRegister<T>{value, value, value, value};
  }
}

template <class F, class T, int FirstAge, int SecondAge>
struct Arithmetic {
  template <int Age>
  NDB_LANE static InRegister<T> read(const Cells& cells, Starts starts, const Recent& recent) {
    if constexpr (Age < kRecent) {
      return lanes::bit_cast<InRegister<T>>(recent.results[Age]);
    } else {
      return in_every_lane(element_at<T>(first_of(cells, starts), 0));
    }
  }

  NDB_LANE static void run(const Instruction& own, Starts starts, Recent& recent) {
    InRegister<T> result = read<FirstAge>(own.operands[0], starts, recent);
    if constexpr (F::kArity == 1) {
      result = F::apply(result);
    } else {
      result = F::apply(result, read<SecondAge>(own.operands[1], starts, recent));
    }
    *reinterpret_cast<T*>(first_of(own.result, starts)) = result[0];
    recent.push(result);
  }
};

template <class F, class T>
struct ShortFormula {
  template <int Position>
  using In = std::conditional_t<std::is_same_v<F, lanes::Where> && Position == 0, bool, T>;
  using Out = std::conditional_t<F::kGivesBool, bool, T>;

  NDB_LANE static void run(const Instruction& own, Starts starts, Recent& recent) {
    run(own, starts, recent, std::make_integer_sequence<int, F::kArity>{});
  }

  template <int... Position>
  NDB_LANE static void run(const Instruction& own, Starts starts, Recent& recent,
                           std::integer_sequence<int, Position...> /*operands*/) {
    const Out result =
        F::apply(element_at<In<Position>>(first_of(own.operands[Position], starts), 0)...);
    *reinterpret_cast<Out*>(first_of(own.result, starts)) = result;
    if constexpr (lanes::kIsFloat<Out>) recent.push(in_every_lane(result));
  }
};

// A few columns of one row. It takes no mask, since a masked load waits long for a store.
template <class T, int Columns>
struct Row {
  using V = typename VectorOf<T, Columns>::Type;
  static constexpr auto kEachColumn = std::make_integer_sequence<int, Columns>{};

  template <bool Gathered>
  NDB_LANE static V load(const std::byte* from, int64_t stride) {
    if constexpr (Gathered) return gather(from, stride, kEachColumn);
    V value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
  }
  NDB_LANE static void store(std::byte* to, V value) { __builtin_memcpy(to, &value, sizeof value); }

  template <int... Column>
  NDB_LANE static V gather(const std::byte* from, int64_t stride,
                           std::integer_sequence<int, Column...> /*all*/) {
    return V{element_at<T>(from + Column * stride, 0)...};
  }

  // GCC makes one instruction of only some of these by itself.
  template <int... Column>
  NDB_LANE static V fma(T a, V b, V c, std::integer_sequence<int, Column...> /*all*/) {
#if defined(__x86_64__) && defined(__FMA__)
    // NOLINTBEGIN(portability-simd-intrinsics)
    if constexpr (sizeof(V) == 32) return _mm256_fmadd_pd(_mm256_set1_pd(a), b, c);
    if constexpr (Columns == 4 && sizeof(V) == 16) return _mm_fmadd_ps(_mm_set1_ps(a), b, c);
    // NOLINTEND(portability-simd-intrinsics)
#endif
    return V{lanes::fma<T>(a, b[Column], c[Column])...};
  }
};

template <class F, class T, int Columns, bool FirstGathered, bool SecondGathered>
struct Map {
  using R = Row<T, Columns>;

  NDB_LANE static void run(const Instruction& own, Starts starts, Recent& /*kept*/) {
    const Cells out = own.result;
    const Cells first = own.operands[0];
    const Cells second = own.operands[1];
    std::byte* to = first_of(out, starts);
    const std::byte* a = first_of(first, starts);
    const std::byte* b = first_of(second, starts);
    int rows = own.rows;
    do {
      const auto x = R::template load<FirstGathered>(a, first.column_stride);
      if constexpr (F::kArity == 1) {
        R::store(to, F::apply(x));
      } else {
        R::store(to, F::apply(x, R::template load<SecondGathered>(b, second.column_stride)));
      }
      to += out.row_stride;
      a += first.row_stride;
      b += second.row_stride;
    } while (--rows > 0);
  }
};

template <class T, int Terms, bool Interleaved, int Columns, bool Gathered>
struct Product {
  using R = Row<T, Columns>;
  using V = typename R::V;

  // So few terms have a lane each, and the lanes' sums are added as a binary tree.
  template <int First, int Count>
  NDB_LANE static V tree(const T* factors, const V* lines) {
    if constexpr (Count == 1) {
      return factors[First] * lines[First];
    } else if constexpr (First + Count / 2 >= Terms) {
      return tree<First, Count / 2>(factors, lines);
    } else {
      return tree<First, Count / 2>(factors, lines) +
             tree<First + Count / 2, Count / 2>(factors, lines);
    }
  }

  NDB_LANE static V total(const T* factors, const V* lines) {
    if constexpr (Interleaved) return tree<0, kMostInstructionTerms>(factors, lines) + V{};
    V sum{};
#pragma GCC unroll 8
    for (int term = 0; term < Terms; ++term)
      sum = R::fma(factors[term], lines[term], sum, R::kEachColumn);
    return sum;
  }

  NDB_LANE static void run(const Instruction& own, Starts starts, Recent& /*kept*/) {
    const Cells out = own.result;
    const Cells left = own.operands[0];
    const Cells right = own.operands[1];
    V lines[Terms];
#pragma GCC unroll 8
    for (int64_t term = 0; term < Terms; ++term) {
      lines[term] = R::template load<Gathered>(first_of(right, starts) + term * right.row_stride,
                                               right.column_stride);
    }
    std::byte* to = first_of(out, starts);
    const std::byte* row = first_of(left, starts);
    int rows = own.rows;
    do {
      T factors[Terms];
#pragma GCC unroll 8
      for (int64_t term = 0; term < Terms; ++term)
        factors[term] = element_at<T>(row + term * left.column_stride, 0);
      R::store(to, total(factors, lines));
      to += out.row_stride;
      row += left.row_stride;
    } while (--rows > 0);
  }
};

// Calls `choose` with a constant that equals `value`, which is below Count.
template <int Count, class Choose>
NDB_LANE Handler with_constant(int value, const Choose& choose) {
  if constexpr (Count > 1) {
    if (value < Count - 1) return with_constant<Count - 1>(value, choose);
  }
  return choose(std::integral_constant<int, Count - 1>{});
}

// The second argument of `choose` is how many ways there are to read so many columns.
template <class Choose>
NDB_LANE Handler with_columns(int columns, const Choose& choose) {
  return with_constant<3>(columns / 2, [&](auto power) {
    return choose(std::integral_constant<int, 1 << power>{},
                  std::integral_constant<int, power == 0 ? 1 : 2>{});
  });
}

template <class Choose>
NDB_LANE Handler with_formula(int formula, const Choose& choose) {
  Handler found = formula < 0 ? choose(Copy{}) : nullptr;
  for_each_formula(kFormulas, [&](int position, auto each) {
    if (position == formula) found = choose(each);
  });
  return found;
}

template <class T>
Handler scalar(int formula, std::array<int, 2> ages) {
  return with_formula(formula, [&]<class F>(F) -> Handler {
    if constexpr (lanes::kIsFloat<T> && kIsArithmetic<F>) {
      return with_constant<kRecent + 1>(ages[0], [&](auto first) {
        return with_constant<F::kArity == 1 ? 1 : kRecent + 1>(ages[1], [](auto second) -> Handler {
          return handle<Arithmetic<F, T, decltype(first)::value, second>>;
        });
      });
    } else if constexpr (is_short<F, T>()) {
      return handle<ShortFormula<F, T>>;
    } else {
      return nullptr;
    }
  });
}

template <class T>
Handler map(int formula, int columns, std::array<bool, 2> gathered) {
  return with_formula(formula, [&]<class F>(F) -> Handler {
    if constexpr (kIsArithmetic<F>) {
      return with_columns(columns, [&]<class Columns, class Ways>(Columns, Ways) {
        return with_constant<Ways::value>(gathered[0], [&]<class First>(First) {
          return with_constant<F::kArity == 1 ? 1 : Ways::value>(
              gathered[1], [](auto second) -> Handler {
                return handle<Map<F, T, Columns::value, First::value == 1, second == 1>>;
              });
        });
      });
    } else {
      return nullptr;
    }
  });
}

template <class T, bool Interleaved>
Handler product(int terms, int columns, bool gathered) {
  return with_constant<kMostInstructionTerms>(terms - 1, [&]<class Last>(Last) {
    return with_columns(columns, [&]<class Columns, class Ways>(Columns, Ways) {
      return with_constant<Ways::value>(gathered, [](auto way) -> Handler {
        return handle<Product<T, Last::value + 1, Interleaved, Columns::value, way == 1>>;
      });
    });
  });
}

}  // namespace

void install_instructions(Kernels& table) {
  InstructionKernels& own = table.instructions;
  own.scalar = [](int formula, DType dtype, std::array<int, 2> ages) -> Handler {
    if (dtype == DType::float32) return scalar<float>(formula, ages);
    if (dtype == DType::float64) return scalar<double>(formula, ages);
    if (dtype == DType::int64) return scalar<int64_t>(formula, ages);
    return dtype == DType::boolean ? scalar<bool>(formula, ages) : nullptr;
  };
  own.map = [](int formula, DType dtype, int columns, std::array<bool, 2> gathered) -> Handler {
    if (!is_float(dtype)) return nullptr;
    return (dtype == DType::float32 ? map<float> : map<double>)(formula, columns, gathered);
  };
  own.product = [](DType dtype, int terms, bool interleaved, int columns, bool gathered) {
    const auto narrow = interleaved ? product<float, true> : product<float, false>;
    const auto wide = interleaved ? product<double, true> : product<double, false>;
    return (dtype == DType::float32 ? narrow : wide)(terms, columns, gathered);
  };
  own.call_kernel = handle<KernelCall>;
  own.stop = [](const Instruction*, Starts, auto...) {};
}

}  // namespace ndb::cpu::NDB_ISA
