// The interpreter of strip_code.h.
#include "cpu/simd/strips.h"

#include "cpu/simd/partial.h"
#include "cpu/simd/permute.h"
#include "ops/formulas/arithmetic.h"
#include "ops/formulas/exponential.h"
#include "ops/formulas/ordering.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <StripOp kOp, class V>
NDB_LANE auto applied(V a, V b) {
  using enum StripOp;
  // clang-format off
  if constexpr (kOp == none) return a;
  else if constexpr (kOp == load) return b;
  else if constexpr (kOp == add) return lanes::Add::apply(a, b);
  else if constexpr (kOp == subtract) return lanes::Subtract::apply(a, b);
  else if constexpr (kOp == subtract_from) return lanes::Subtract::apply(b, a);
  else if constexpr (kOp == multiply) return lanes::Multiply::apply(a, b);
  else if constexpr (kOp == divide) return lanes::Divide::apply(a, b);
  else if constexpr (kOp == divide_into) return lanes::Divide::apply(b, a);
  else if constexpr (kOp == maximum) return lanes::Maximum::apply(a, b);
  else if constexpr (kOp == minimum) return lanes::Minimum::apply(a, b);
  else if constexpr (kOp == less) return lanes::Less::apply(a, b);
  else if constexpr (kOp == less_equal) return lanes::LessEqual::apply(a, b);
  else if constexpr (kOp == equal) return lanes::Equal::apply(a, b);
  else if constexpr (kOp == negative) return lanes::Negative::apply(a);
  else if constexpr (kOp == abs) return lanes::Abs::apply(a);
  else if constexpr (kOp == square) return lanes::Square::apply(a);
  else if constexpr (kOp == sqrt) return lanes::Sqrt::apply(a);
  else if constexpr (kOp == exp) return lanes::Exp::apply(a);
  else if constexpr (kOp == log) return lanes::Log::apply(a);
  // clang-format on
}

// Each number from 0 to 127, in octal.
#define NDB_EIGHT(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7)
// clang-format off
#define NDB_SIXTY_FOUR(F, n)                                                  \
  NDB_EIGHT(F, n##0) NDB_EIGHT(F, n##1) NDB_EIGHT(F, n##2) NDB_EIGHT(F, n##3) \
  NDB_EIGHT(F, n##4) NDB_EIGHT(F, n##5) NDB_EIGHT(F, n##6) NDB_EIGHT(F, n##7)
// clang-format on
#define NDB_EACH_FORM(F) NDB_SIXTY_FOUR(F, 00) NDB_SIXTY_FOUR(F, 01)
static_assert(kStripForms.size() <= 128);

// `Count` vectors, or with none the first `lanes_used` lanes of one.
template <class T, int Count>
class Strip {
 public:
  // In each row, the strips from column `first` until `end`. None starts after `last`. Gives true
  // if a check met a NaN.
  //
  // Each instruction jumps straight to the next. A switch would take three jumps.
  [[gnu::noinline]] static bool run(const StripWork& work, std::byte* const* bases, int64_t first,
                                    int64_t end, int64_t last) {
#define NDB_ADDRESS(n) &&form_##n,
    static const void* const kLabels[] = {NDB_EACH_FORM(NDB_ADDRESS)};
    std::byte* places[kMostStripPlaces];
    Strip strip(places, end - first, last, work.strip_bytes / sizeof(T));
    for (int64_t row = 0; row < work.rows; ++row) {
      strip.start_row(work, bases, row);
      for (int64_t column = first; column < end; column += kWidth) {
        strip.move_to(column < last ? column : last, work.moving_count);
        const StripInstruction* next = work.code;
        goto* kLabels[next->form];
#define NDB_HANDLER(n)                                        \
  form_##n : if (!strip.template perform<n>(*next)) continue; \
  goto* kLabels[(++next)->form];
        NDB_EACH_FORM(NDB_HANDLER)
      }
    }
    return lanes::any<V>(lanes::is_nan(strip.witness_));
  }

 private:
  using V = Vector<T>;
  static constexpr int kVectors = Count > 0 ? Count : 1;
  static constexpr int kWidth = kVectors * kLanes<T>;
  static constexpr int kParts = kGroupBytes / kVectorBytes;
  // A vector as long as a cache line takes twice the time to load unless it is aligned.
  static constexpr bool kRealigns = kVectorBytes == 64 && Count == kStripVectors;

  // Gives an operand's vectors, in order.
  template <StripOperand kKind, bool kShifted>
  class Reader {
   public:
    NDB_LANE Reader(const T* from, int64_t lanes_used) : from_(from), lanes_used_(lanes_used) {
      if constexpr (kKind == StripOperand::scalar) carried_ = *from - V{};
    }

    NDB_LANE V operator()(int at) {
      if constexpr (kKind != StripOperand::array) return carried_;
      if constexpr (Count == 0) return load_first(from_, lanes_used_, V{} + 1);
#ifdef __AVX512F__
      // From two aligned vectors. At either end, one of those would reach outside the strip.
      if (kShifted && at > 0 && at < Count - 1) {
        const auto shift = static_cast<int>(reinterpret_cast<uintptr_t>(from_) % kVectorBytes);
        const auto* aligned =
            reinterpret_cast<const T*>(reinterpret_cast<const char*>(from_) - shift);
        const V low = at == 1 ? load(aligned + kLanes<T>) : carried_;
        carried_ = load(aligned + (at + 1) * kLanes<T>);
        // Or else GCC loads it a second time.
        asm("" : "+v"(carried_));
        return permute_words(
            low, carried_, Words{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + shift / 4);
      }
#endif
      return load(from_ + at * kLanes<T>);
    }

   private:
    const T* from_;
    int64_t lanes_used_;
    V carried_{};
  };

  NDB_LANE Strip(std::byte** places, int64_t lanes_used, int64_t last, int64_t whole)
      : places_(places), lanes_used_(lanes_used), last_(last), whole_(whole) {
#pragma GCC unroll 16
    for (int at = 0; at < kVectors; ++at) held_[at] = V{};
  }

  NDB_LANE void start_row(const StripWork& work, std::byte* const* bases, int64_t row) {
    for (int64_t at = 0; at < work.place_count; ++at) {
      const StripPlace& place = work.places[at];
      places_[at] = bases[place.base] + place.offset + row * place.row_bytes;
    }
    column_ = 0;
  }

  NDB_LANE void move_to(int64_t column, int64_t moving_count) {
    for (int64_t at = 0; at < moving_count; ++at) places_[at] += (column - column_) * sizeof(T);
    column_ = column;
  }

  NDB_LANE T* operand(const StripInstruction& of, int position) const {
    std::byte* address = places_[of.operands[position]];
    // Or else GCC loads what several instructions share ahead of them all, and lacks registers.
    asm volatile("" : "+r"(address));
    return reinterpret_cast<T*>(address);
  }

  // Gives false at the end of the code.
  template <size_t Form>
  NDB_LANE bool perform(const StripInstruction& instruction) {
    constexpr StripForm kForm =
        Form < kStripForms.size() ? kStripForms[Form] : StripForm{StripOp::end};
    constexpr StripOp kOp = kForm.op;
    constexpr auto kKinds = kForm.operands;
    T* const x = kKinds[0] != StripOperand::none ? operand(instruction, 0) : nullptr;
    T* const y = kKinds[1] != StripOperand::none ? operand(instruction, 1) : nullptr;
    const T* const z = kKinds[2] != StripOperand::none ? operand(instruction, 2) : nullptr;
    if constexpr (kOp == StripOp::end) {
      return false;
    } else if constexpr (kOp == StripOp::check) {
      witness_ += total<kVectors>(0, 1);
    } else if constexpr (kOp == StripOp::prefetch) {
      fetch(x);
    } else if constexpr (kOp == StripOp::store) {
      write(x);
    } else if constexpr (kOp == StripOp::fold) {
      fold(x, y);
    } else if constexpr (kOp == StripOp::horner) {
      horner(x, instruction);
    } else if constexpr (kOp == StripOp::exp || kOp == StripOp::log) {
      in_bundles<kOp>();
    } else if constexpr ((kOp == StripOp::maximum || kOp == StripOp::minimum) &&
                         kKinds[0] == StripOperand::scalar) {
      if (!try_plain_bound<kOp>(*x)) combine<Form, false>(x, y, z);
    } else if constexpr (kKinds[0] == StripOperand::none) {
#pragma GCC unroll 16
      for (int at = 0; at < kVectors; ++at) held_[at] = applied<kOp>(held_[at], V{});
    } else {
      const uintptr_t starts =
          (kKinds[0] == StripOperand::array ? reinterpret_cast<uintptr_t>(x) : 0) |
          (kKinds[1] == StripOperand::array ? reinterpret_cast<uintptr_t>(y) : 0);
      // Only plain arithmetic waits for its loads.
      constexpr bool kMayShift =
          kRealigns && (kOp <= StripOp::multiply || kOp == StripOp::multiply_add);
      if (kMayShift && starts % kVectorBytes != 0) [[unlikely]] {
        combine<Form, kMayShift>(x, y, z);
      } else {
        combine<Form, false>(x, y, z);
      }
    }
    return true;
  }

  template <size_t Form, bool kShifted>
  NDB_LANE void combine(const T* first, const T* second, const T* third) {
    constexpr StripForm kForm = kStripForms[Form];
    asm volatile("" : "+r"(first), "+r"(second));
    Reader<kForm.operands[0], kShifted> x(first, lanes_used_);
    Reader<kForm.operands[1], kShifted> y(second, lanes_used_);
    Reader<kForm.operands[2], false> z(third, lanes_used_);
#pragma GCC unroll 16
    for (int at = 0; at < kVectors; ++at) {
      V& held = held_[at];
      if constexpr (kForm.op == StripOp::multiply_add) {
        held = held * x(at) + y(at);
      } else if constexpr (kForm.op == StripOp::keep_if) {
        held = lanes::select(applied<kForm.term>(x(at), y(at)), held, z(at));
      } else if constexpr (kForm.op == StripOp::replace_if) {
        held = lanes::select(applied<kForm.term>(x(at), y(at)), z(at), held);
      } else {
        held = applied<kForm.op>(held, applied<kForm.term>(x(at), y(at)));
      }
    }
  }

  // The processor's own comparison keeps the strip's NaNs, and its zero at a tie. That is wrong
  // only for -0 beside a lower bound of 0, which adding the bound mends, and for an upper bound of
  // -0.
  template <StripOp kOp>
  NDB_LANE bool try_plain_bound(T bound) {
    constexpr bool kIsLower = kOp == StripOp::maximum;
    if (lanes::is_nan(bound) || (!kIsLower && bound == 0 && __builtin_signbit(bound))) return false;
    const V limit = bound - V{};
    const V mending = (bound == 0 ? bound : -T{0}) - V{};
#pragma GCC unroll 16
    for (int at = 0; at < kVectors; ++at) {
      held_[at] =
          kIsLower ? lanes::at_least(held_[at], limit) + mending : lanes::at_most(held_[at], limit);
    }
    return true;
  }

  // A few vectors take each step together, since the next step has to wait for it.
  NDB_LANE void horner(const T* factors, const StripInstruction& instruction) {
    constexpr int kTogether = kVectors < 4 ? kVectors : kVectors / 2;
    Reader<StripOperand::array, kRealigns> read(factors, lanes_used_);
#pragma GCC unroll 2
    for (int first = 0; first < kVectors; first += kTogether) {
      V x[kTogether];
#pragma GCC unroll 8
      for (int at = 0; at < kTogether; ++at) x[at] = read(first + at);
#pragma GCC unroll 4
      for (int step = 1; step <= kHornerSteps; ++step) {
        const V addend = *operand(instruction, step) - V{};
#pragma GCC unroll 8
        for (int at = 0; at < kTogether; ++at)
          held_[first + at] = held_[first + at] * x[at] + addend;
      }
    }
  }

  template <StripOp kOp>
  NDB_LANE void in_bundles() {
    if constexpr (kVectors == 1) {
      held_[0] = applied<kOp>(held_[0], V{});
    } else {
#pragma GCC unroll 8
      for (int at = 0; at < kVectors; at += 2) {
        const auto pair = lanes::pair_of(held_[at], held_[at + 1]);
        const auto result = applied<kOp>(pair, pair);
        held_[at] = result.first;
        held_[at + 1] = result.second;
      }
    }
  }

  template <int Vectors>
  NDB_LANE V total(int first, int step) const {
    if constexpr (Vectors == 1) {
      return held_[first];
    } else {
      return total<Vectors / 2>(first, step) + total<Vectors / 2>(first + Vectors / 2 * step, step);
    }
  }

  NDB_LANE void fold(T* groups, T* tail) const {
    if constexpr (Count >= kParts) {
      const auto column = static_cast<uint64_t>(column_);
      if (whole_ == kWidth && column % kWidth == 0) [[likely]] {
        T* const group = groups + column / kWidth * kParts * kLanes<T>;
#pragma GCC unroll 4
        for (int part = 0; part < kParts; ++part)
          store(group + part * kLanes<T>, total<Count / kParts>(part, kParts));
        return;
      }
    }
    write(tail + (whole_ - kWidth) - (last_ - column_));
  }

  NDB_LANE void fetch(const T* from) const {
#pragma GCC unroll 16
    for (int at = 0; at < Count; at += kParts) __builtin_prefetch(from + at * kLanes<T>);
  }

  NDB_LANE void write(T* to) const {
    if constexpr (Count == 0) return store_first(to, lanes_used_, held_[0]);
#pragma GCC unroll 16
    for (int at = 0; at < Count; ++at) store(to + at * kLanes<T>, held_[at]);
  }

  V held_[kVectors];
  V witness_{};  // has a NaN if a check met one
  std::byte** places_;
  int64_t lanes_used_;
  int64_t last_;
  int64_t whole_;  // the elements in a whole strip
  int64_t column_ = 0;
};

// The columns from `first` on. A row's last strip overlaps the one before it, unless a narrower
// strip will do.
template <class T, int Count>
NDB_LANE bool run_from(const StripWork& work, std::byte* const* bases, int64_t first) {
  const int64_t columns = work.columns;
  bool met_nan = false;
  if constexpr (Count < kStripVectors / 4) {
    for (; first < columns; first += kLanes<T>) {
      const int64_t end = first + kLanes<T> < columns ? first + kLanes<T> : columns;
      met_nan |= Strip<T, 0>::run(work, bases, first, end, first);
    }
    return met_nan;
  } else {
    constexpr int64_t kWidth = int64_t{Count} * kLanes<T>;
    constexpr int64_t kLeftOver = Count > kStripVectors / 4 ? kWidth / 2 : 0;
    const int64_t end = first + (columns - first + kWidth - kLeftOver - 1) / kWidth * kWidth;
    if (columns < kWidth || end == first || Count * kVectorBytes > work.strip_bytes)
      return run_from<T, Count / 2>(work, bases, first);
    met_nan = Strip<T, Count>::run(work, bases, first, end, columns - kWidth);
    return (end < columns && run_from<T, Count / 2>(work, bases, end)) || met_nan;
  }
}

}  // namespace

template <class T>
bool run_strips(const StripWork& work, std::byte* const* bases) {
  return run_from<T, kStripVectors>(work, bases, 0);
}

template bool run_strips<float>(const StripWork&, std::byte* const*);
template bool run_strips<double>(const StripWork&, std::byte* const*);

}  // namespace ndb::cpu::NDB_ISA
