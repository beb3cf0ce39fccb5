// Cuppen's method, and Gu and Eisenstat's for singular values, down to single elements. Once two
// halves are diagonal, what joins them is one vector z. The values of the whole are then the roots
// of a secular equation, whose poles are the halves' values and whose weights are z.
//
// Values are doubles for both dtypes. z comes from the first and the last row of the halves' right
// vectors, which are kept apart as doubles too, so the values need no other vectors.
#include "cpu/linalg/spectrum.h"

#include <atomic>
#include <utility>

#include "core/interrupts.h"
#include "core/local_buffer.h"
#include "core/thread_pool.h"
#include "cpu/linalg/columns.h"

namespace ndb::cpu::linalg {
namespace {

// Some rows and columns. A bidiagonal part has one more column, unless it is the last.
struct Part {
  int64_t first, end;

  int64_t size() const { return end - first; }
  int64_t middle() const { return first + size() / 2; }
};

// The rows in which a column of a basis is other than zero.
enum Halves : uint8_t { kUpper = 1, kLower = 2, kBoth = 3 };

// Each list has a place for each column, and a part uses only its own places.
template <class R>
struct State {
  State(Problem problem, const Diagonals& given, std::span<const Matrix<R>> wanted)
      : is_bidiagonal(problem == Problem::bidiagonal),
        size(std::ssize(given.main)),
        diagonals(given),
        bases(wanted),
        spectrum{given.main, std::vector<int64_t>(size)},
        numbers(size, 10),
        indices(4 * size),
        halves(size),
        spares(bases.empty() ? 0 : size, (bases.size() + 1) * size) {}

  bool is_bidiagonal;
  int64_t size;
  const Diagonals& diagonals;
  std::span<const Matrix<R>> bases;
  Spectrum spectrum;
  Workspace<double> numbers;
  std::vector<int64_t> indices;
  std::vector<uint8_t> halves;
  Workspace<R> spares;  // a square for a basis's old columns, and one for each basis's factor
  std::atomic<bool> has_failed = false;

  double* edge(int which) const { return &numbers(0, which); }  // the first row, or the last
};

template <class R>
class Merge {
 public:
  Merge(State<R>& state, Part part)
      : state_(state),
        part_(part),
        split_(part.middle() + (state.is_bidiagonal ? 1 : 0)),
        columns_end_(part.end + (state.is_bidiagonal && part.end < state.size ? 1 : 0)),
        values_(state.spectrum.values.data()),
        z_(&state.numbers(0, 2)),
        kept_(indices(1)),
        deflated_(indices(2)) {}

  void run() {
    find_coupling();
    deflate();
    if (kept_count_ == 1) solve_for_one();
    if (kept_count_ > 1) solve_for_many();
    const auto is_less = [&](int64_t a, int64_t b) { return values_[a] < values_[b]; };
    // Deflation leaves them nearly in order.
    for (int64_t* at = deflated_ + 1; at < deflated_ + deflated_count_; ++at) {
      for (int64_t* to = at; to > deflated_ && is_less(to[0], to[-1]); --to)
        std::swap(to[0], to[-1]);
    }
    std::merge(kept_, kept_ + kept_count_, deflated_, deflated_ + deflated_count_,
               &state_.spectrum.order[part_.first], is_less);
  }

 private:
  // The weight of the pole at zero cannot be deflated. It is raised to this, and its root lowered.
  static constexpr double kLeastWeight = 0x1p-100;
  // A basis of no more rows is multiplied without the product's tiles.
  static constexpr int64_t kFewRows = 16;

  int64_t* indices(int list) const { return &state_.indices[list * state_.size + part_.first]; }
  double* numbers(int list) const { return &state_.numbers(part_.first, list); }

  // The rows of a basis that this part has, with all its columns.
  Matrix<R> rows_of(size_t basis) const {
    const int64_t end = basis == 0 ? columns_end_ : part_.end;
    return state_.bases[basis].block(part_.first, 0, end - part_.first, state_.size);
  }

  void find_coupling() {
    const Diagonals& given = state_.diagonals;
    const int64_t middle = part_.middle();
    double below = given.next[split_ - 1];
    double above = state_.is_bidiagonal ? given.main[middle] : std::abs(below);
    if (state_.is_bidiagonal) values_[middle] = 0;

    // A value that is not coupled at all has no say in what is negligible.
    double norm = std::max(std::abs(above), std::abs(below));
    for (int64_t at = part_.first; at < columns_end_; ++at) {
      const bool is_upper = at < split_;
      z_[at] = std::exchange(state_.edge(is_upper ? 1 : 0)[at], 0);
      state_.halves[at] = is_upper ? kUpper : kLower;
      if (at < part_.end && z_[at] != 0 && (is_upper ? above : below) != 0)
        norm = std::max(norm, std::abs(values_[at]));
    }
    if (norm > 0) scale_ = std::ldexp(1.0, std::min(-std::ilogb(norm), 1022));
    tolerance_ = 2 * std::numeric_limits<R>::epsilon() * norm;
    above *= scale_;
    below *= scale_;
    least_weight_ = tolerance_ * scale_;
    if (!state_.is_bidiagonal && above > 0) {  // the update is z z^T
      least_weight_ /= std::sqrt(2 * above);
      above = std::sqrt(above);
      below = std::copysign(above, below);
    }
    for (int64_t at = part_.first; at < columns_end_; ++at) z_[at] *= at < split_ ? above : below;
  }

  // Moves all of one column's weight to another, in the first few bases. It gives the cosine.
  double rotate(int64_t to, int64_t from, size_t bases) {
    const double length = std::copysign(std::sqrt(z_[to] * z_[to] + z_[from] * z_[from]), z_[to]);
    const double cosine = z_[to] / length, sine = z_[from] / length;
    const auto turn = [&](auto& a, auto& b) {
      const double x = a, y = b;
      a = cosine * x + sine * y;
      b = cosine * y - sine * x;
    };
    z_[to] = length;
    state_.halves[to] |= state_.halves[from];
    for (int row = 0; row < 2; ++row) turn(state_.edge(row)[to], state_.edge(row)[from]);
    for (size_t basis = 0; basis < std::min(bases, state_.bases.size()); ++basis) {
      const Matrix<R> rows = rows_of(basis);
      R *a = &rows(0, to), *b = &rows(0, from);
      for (int64_t row = 0; row < rows.rows; ++row) turn(a[row], b[row]);
    }
    return cosine;
  }

  // Sets aside each column whose weight is negligible, or can be moved to one of nearly its value.
  void deflate() {
    const int64_t middle = part_.middle();
    const int64_t* order = state_.spectrum.order.data();
    int64_t* sorted = indices(0);
    const int64_t* end =
        std::merge(order + part_.first, order + middle, order + split_, order + part_.end, sorted,
                   [&](int64_t a, int64_t b) { return values_[a] < values_[b]; });
    if (state_.is_bidiagonal) {
      kept_[kept_count_++] = middle;
      if (columns_end_ > part_.end && std::abs(z_[part_.end]) > kLeastWeight)
        rotate(middle, part_.end, 1);
    }
    const int64_t fixed = kept_count_;
    for (; sorted < end; ++sorted) {
      const int64_t column = *sorted;
      const double weight = z_[column];
      if (std::abs(weight) <= std::max(least_weight_, kLeastWeight)) {
        if (!state_.is_bidiagonal) values_[column] += weight * weight / scale_;
        deflated_[deflated_count_++] = column;
      } else if (state_.is_bidiagonal && values_[column] <= tolerance_) {
        values_[column] *= rotate(middle, column, 1);
        deflated_[deflated_count_++] = column;
      } else {
        if (kept_count_ > fixed && absorbs(column, kept_[kept_count_ - 1]))
          deflated_[deflated_count_++] = kept_[--kept_count_];
        kept_[kept_count_++] = column;
      }
    }
  }

  bool absorbs(int64_t column, int64_t previous) {
    const double gap = values_[column] - values_[previous], a = z_[column], b = z_[previous];
    if (gap * scale_ * std::abs(a * b) > tolerance_ * scale_ * (a * a + b * b)) return false;
    const double shift = gap * (b * b / (a * a + b * b));
    values_[column] = std::max(values_[column] - shift, values_[previous]);
    values_[previous] += shift;
    rotate(column, previous, 2);
    return true;
  }

  void solve_for_one() {
    const int64_t column = kept_[0];
    const double weight = z_[column];
    values_[column] += (state_.is_bidiagonal ? std::abs(weight) : weight * weight) / scale_;
    if (state_.bases.size() == 2 && weight < 0) state_.bases[1](column, column) = -1;
  }

  template <class Body>
  void for_each_group(int64_t passes, const Body& body) const {
    parallel_ranges(divide_up(kept_count_, kSecularGroup), passes * kSecularGroup * kept_count_,
                    [&](int64_t begin, int64_t end) {
                      for (int64_t group = begin; group < end; ++group) body(group * kSecularGroup);
                    });
  }

  // The roots take the part's first columns.
  void solve_for_many() {
    const SecularKernels& loops = reflection_kernels().secular;
    double *poles = numbers(3), *weights = numbers(4), *fitted = numbers(5);
    for (int64_t at = 0; at < kept_count_; ++at) {
      poles[at] = values_[kept_[at]] * scale_;
      weights[at] = z_[kept_[at]];
      for (int row = 0; row < 2; ++row) numbers(8 + row)[at] = state_.edge(row)[kept_[at]];
    }
    const double lowering = std::min(std::abs(weights[0]) / kLeastWeight, 1.0);
    if (lowering < 1) weights[0] = std::copysign(kLeastWeight, weights[0]);
    SecularEquation equation{kept_count_, state_.is_bidiagonal, poles,
                             weights,     numbers(6),           numbers(7)};
    for_each_group(8, [&](int64_t first) {
      if (!loops.solve(equation, first)) state_.has_failed = true;
    });
    if (state_.has_failed) return;

    const bool needs_vectors = !state_.bases.empty() || part_.size() < state_.size;
    const std::array<int64_t, 2> cuts = sort_by_halves();
    make_room();
    if (needs_vectors) {
      for_each_group(2, [&](int64_t first) { loops.fit_weights(equation, first, fitted); });
      equation.weights = fitted;
      for_each_group(4, [&](int64_t first) { find_vectors(equation, first); });
    }
    for (size_t basis = 0; basis < state_.bases.size(); ++basis) update_basis(basis, cuts);
    for (int64_t at = 0; at < kept_count_; ++at) {
      const double origin = equation.origins[at], offset = equation.offsets[at];
      const double root =
          state_.is_bidiagonal ? std::sqrt(origin * origin + offset) : origin + offset;
      kept_[at] = part_.first + at;
      values_[kept_[at]] = root * (at == 0 ? lowering : 1) / scale_;
    }
    report_loop_work(kept_count_ * kept_count_);
  }

  // Gives each kept column a place: those in the upper half, then those in both, then the rest. So
  // the product skips the zeros. The result is where the second and the third kind start.
  std::array<int64_t, 2> sort_by_halves() {
    std::array<int64_t, 4> next{};
    for (int64_t at = 0; at < kept_count_; ++at) ++next[state_.halves[kept_[at]]];
    const std::array<int64_t, 2> cuts{next[kUpper], next[kUpper] + next[kBoth]};
    next = {0, 0, cuts[1], cuts[0]};
    for (int64_t at = 0; at < kept_count_; ++at) indices(3)[at] = next[state_.halves[kept_[at]]]++;
    return cuts;
  }

  // Deflated columns among the first ones trade places with kept ones beyond those.
  void make_room() {
    const int64_t end = part_.first + kept_count_;
    int64_t* kept = kept_;
    for (int64_t& column : std::span(deflated_, deflated_count_)) {
      if (column >= end) continue;
      while (*kept < end) ++kept;
      values_[*kept] = values_[column];
      for (int row = 0; row < 2; ++row) state_.edge(row)[*kept] = state_.edge(row)[column];
      for (size_t basis = 0; basis < state_.bases.size(); ++basis) {
        const Matrix<R> rows = rows_of(basis);
        std::swap_ranges(&rows(0, column), &rows(0, column) + rows.rows, &rows(0, *kept));
      }
      std::swap(column, *kept);
    }
  }

  Matrix<R> spare(size_t number, int64_t rows) const {
    return state_.spares.block(part_.first, number * state_.size + part_.first, rows, kept_count_);
  }

  void find_vectors(const SecularEquation& equation, int64_t first) const {
    LocalBuffer buffer(kept_count_ * kSecularGroup * sizeof(double));
    SecularVectors found;
    found.elements = reinterpret_cast<double*>(buffer.data());
    const std::array<const double*, 2> edges{numbers(8), numbers(9)};
    reflection_kernels().secular.vectors(equation, first, edges.data(), found);
    const int64_t count = std::min<int64_t>(kSecularGroup, kept_count_ - first);
    for (int row = 0; row < 2; ++row)
      std::copy_n(found.products[row], count, state_.edge(row) + part_.first + first);
    const int64_t* places = indices(3);
    for (size_t basis = 0; basis < state_.bases.size(); ++basis) {
      const Matrix<R> factor = spare(basis + 1, kept_count_);
      const double* scales = found.scales[basis];
      for (int64_t at = 0; at < kept_count_; ++at) {
        const double* elements = found.elements + at * kSecularGroup;
        const double pole = basis == 0 ? 1 : equation.poles[at];
        R* out = &factor(places[at], first);
        for (int64_t lane = 0; lane < count; ++lane)
          out[lane * factor.column_stride] = static_cast<R>(elements[lane] * pole * scales[lane]);
      }
      for (int64_t lane = 0; lane < count && basis == 1; ++lane)
        factor(places[0], first + lane) = static_cast<R>(-scales[lane]);
    }
  }

  void update_basis(size_t basis, const std::array<int64_t, 2>& cuts) const {
    const Matrix<R> rows = rows_of(basis);
    const int64_t count = kept_count_, upper = split_ - part_.first, lower = rows.rows - upper;
    const Matrix<R> old = spare(0, rows.rows), factor = spare(basis + 1, count);
    const Matrix<R> out = rows.block(0, part_.first, rows.rows, count);
    parallel_ranges(count, rows.rows / 4, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end; ++at)
        std::copy_n(&rows(0, kept_[at]), rows.rows, &old(0, indices(3)[at]));
    });
    if (rows.rows <= kFewRows) {
      set_diagonal(out, 0);
      const ColumnKernels<R>& loops = column_kernels<R>();
      for (int64_t at = 0; at < count; ++at)
        loops.accumulate(columns_of(old), &factor(0, at), &out(0, at));
      return;
    }
    multiply<R>(out.block(0, 0, upper, count), Update::set, old.block(0, 0, upper, cuts[1]),
                factor.block(0, 0, cuts[1], count));
    multiply<R>(corner(out, upper, 0), Update::set,
                old.block(upper, cuts[0], lower, count - cuts[0]), corner(factor, cuts[0], 0));
  }

  State<R>& state_;
  Part part_;
  int64_t split_;  // the first column of the second half
  int64_t columns_end_;
  double* values_;
  double* z_;
  int64_t *kept_, *deflated_;
  int64_t kept_count_ = 0, deflated_count_ = 0;
  double scale_ = 1;  // of z, and of the equation
  double tolerance_ = 0, least_weight_ = 0;
};

template <class R>
std::array<Part, 2> halves_of(const State<R>& state, Part part) {
  const int64_t middle = part.middle();
  return {{{part.first, middle}, {state.is_bidiagonal ? middle + 1 : middle, part.end}}};
}

template <class R>
void solve_part(State<R>& state, Part part) {
  if (part.size() <= (state.is_bidiagonal ? 0 : 1)) return;
  for (const Part half : halves_of(state, part)) solve_part(state, half);
  if (!state.has_failed) Merge<R>(state, part).run();
}

}  // namespace

template <class R>
std::optional<Spectrum> divide_and_conquer(Problem problem, const Diagonals& diagonals,
                                           std::span<const Matrix<R>> bases) {
  State<R> state(problem, diagonals, bases);
  auto& [values, order] = state.spectrum;
  for (int64_t at = 0; at < state.size; ++at) {
    // The matrix was checked and scaled, but another thread may have written to it since.
    if (!(std::abs(values[at]) + std::abs(diagonals.next[at]) < 0x1p500)) return std::nullopt;
    state.edge(0)[at] = state.edge(1)[at] = 1;
    order[at] = at;
    // Each element beside the diagonal is torn out as a term z z^T.
    if (!state.is_bidiagonal)
      values[at] -= std::abs(diagonals.next[at]) + (at > 0 ? std::abs(diagonals.next[at - 1]) : 0);
  }
  for (const Matrix<R>& basis : bases) set_diagonal(basis, 1);

  // Each thread takes whole parts, and then they share each merge of those.
  constexpr int64_t kSmallestShared = 40;
  std::vector<Part> parts{{0, state.size}};
  int64_t count = 1;
  for (; count < thread_count() && parts.back().size() >= kSmallestShared; count *= 2) {
    for (int64_t at = count - 1; at < 2 * count - 1; ++at) {
      for (const Part half : halves_of(state, parts[at])) parts.push_back(half);
    }
  }
  parallel_for(count, [&](int64_t at) { solve_part(state, parts[count - 1 + at]); });
  for (int64_t at = count - 2; at >= 0 && !state.has_failed; --at) Merge<R>(state, parts[at]).run();
  if (state.has_failed) return std::nullopt;

  return std::move(state.spectrum);
}

template std::optional<Spectrum> divide_and_conquer(Problem, const Diagonals&,
                                                    std::span<const Matrix<float>>);
template std::optional<Spectrum> divide_and_conquer(Problem, const Diagonals&,
                                                    std::span<const Matrix<double>>);

}  // namespace ndb::cpu::linalg
