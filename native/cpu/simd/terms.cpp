// Reductions of computed terms.
#include "cpu/simd/install.h"
#include "cpu/simd/pairwise.h"

namespace ndb::cpu::NDB_ISA {
namespace {

struct SizeTerm {
  NDB_LANE static auto apply(auto x, auto /*unused*/) { return lanes::abs(x); }
};

template <class F>
struct NumberTerm {
  template <class V>
  NDB_LANE static V apply(V x, V /*unused*/) {
    const V filler = std::is_same_v<F, lanes::Add> ? V{} : lanes::splat<V>(kNeutral<F>);
    return lanes::select(lanes::is_nan(x), filler, x);
  }
};

template <class F, class Term, class T, Per kPer = Per::nothing>
constexpr TermKernels kKernels{
    [](const TermSource& from, int64_t length, int64_t stride, int64_t count, std::byte* to) {
      const Terms<Term, T, kPer> terms{reinterpret_cast<const T*>(from.x),
                                       reinterpret_cast<const T*>(from.other), from.is_shared};
      Pairwise<F, T>::lines(terms, length, stride, count, reinterpret_cast<T*>(to));
    },
    [](const TermSource& from, int64_t length, int64_t stride, int64_t count, std::byte* to) {
      const Terms<Term, T, kPer == Per::line ? Per::column : kPer> terms{
          reinterpret_cast<const T*>(from.x), reinterpret_cast<const T*>(from.other)};
      Pairwise<F, T>::columns(terms, length, stride, count, reinterpret_cast<T*>(to));
    }};

}  // namespace

void install_terms(Kernels& table) {
  using lanes::Add, lanes::Maximum, lanes::Minimum;
  for_each_float(table, [&]<class T>(T, int /*dtype*/, FloatKernels& own) {
    own.folds = {kKernels<Add, SizeTerm, T>,
                 kKernels<Add, ProductTerm, T, Per::term>,
                 kKernels<Add, DeviationTerm, T, Per::line>,
                 kKernels<Add, NumberTerm<Add>, T>,
                 kKernels<Maximum, NumberTerm<Maximum>, T>,
                 kKernels<Minimum, NumberTerm<Minimum>, T>};
  });
}

}  // namespace ndb::cpu::NDB_ISA
