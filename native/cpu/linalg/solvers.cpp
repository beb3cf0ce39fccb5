// The drivers of Cholesky's method, LU, solutions and inverses.
#include "core/interrupts.h"
#include "core/thread_pool.h"
#include "cpu/linalg/drivers.h"
#include "cpu/linalg/elimination.h"
#include "cpu/linalg/grids.h"

namespace ndb::cpu::linalg {
namespace {

constexpr std::string_view kSingular = "is singular";

// With less work, moving the factors to another core's cache costs more than sharing gains.
constexpr double kSharedBytes = 1 << 26;
// Copying and dividing an element take about as long as so many of its terms.
constexpr int64_t kOverheadTerms = 32;

// Calls body(number, panel) with room for each panel of so many right sides.
template <class T>
void for_each_panel(int64_t order, int64_t sides,
                    const std::function<void(int64_t, const Matrix<T>&)>& body) {
  const int64_t width = panel_width<T>(order);
  const auto run = [&](int64_t begin, int64_t end) {
    const PanelMatrix<T> room(order, std::min(sides, width));
    for (int64_t number = begin; number < end; ++number) {
      report_loop_work(order * order);
      body(number, room.panel(0).block(0, 0, order, std::min(width, sides - number * width)));
    }
  };
  const int64_t count = divide_up(sides, width), terms = order + kOverheadTerms;
  if (product_bytes<T>(order, sides, terms) < kSharedBytes) return run(0, count);
  parallel_ranges(count, order * terms, run);
}

// A matrix that is repeated along axes of the stack is met once, with all their right sides.
class Systems {
 public:
  explicit Systems(const Call& given)
      : inputs_{given.inputs[0], given.inputs[1]},
        call_{given.op, given.attributes, inputs_, given.output} {
    View& a = inputs_[0];
    for (int axis = 0; axis < a.rank() - 2; ++axis)
      repeats_.push_back(a.strides[axis] == 0 ? std::exchange(a.shape[axis], 1) : 1);
  }

  // With only the distinct matrices.
  const Call& call() const { return call_; }
  int64_t sides() const { return repeats_.product() * call_.output.shape.back(); }

  // Has `solver` turn each panel of one matrix's right sides into solutions.
  template <class T, class Solver>
  void solve(int64_t number, const Solver& solver) const {
    const Matrix<T> b = first_of<T>(inputs_[1], number), x = first_of<T>(call_.output, number);
    for_each_panel<T>(b.rows, sides(), [&](int64_t at, const Matrix<T>& panel) {
      const auto for_each_piece = [&](const View& stack, Matrix<T> first, const auto& body) {
        for (int64_t done = 0; done < panel.columns;) {
          const auto [repeat, column] = std::div(at * panel_width<T>(b.rows) + done, b.columns);
          const int64_t width = std::min(b.columns - column, panel.columns - done);
          Matrix<T> piece = first.block(0, column, b.rows, width);
          piece.data += offset_at(repeat, repeats_, stack.strides);
          body(piece, panel.block(0, done, b.rows, width));
          done += width;
        }
      };
      clear_spare_room(panel);
      for_each_piece(inputs_[1], b, [](Matrix<T> piece, Matrix<T> own) { copy(piece, own); });
      solver(panel);
      for_each_piece(call_.output, x, [](Matrix<T> piece, Matrix<T> own) { copy(own, piece); });
    });
  }

 private:
  template <class T>
  Matrix<T> first_of(View stack, int64_t number) const {
    std::copy_n(inputs_[0].shape.begin(), repeats_.size(), stack.shape.begin());
    return matrix_at<T>(stack, number);
  }

  std::array<View, 2> inputs_;
  Call call_;
  Dims repeats_;
};

template <class T>
void invert(const Lu<T>& factors, const Matrix<T>& inverse) {
  const int64_t order = inverse.rows, width = panel_width<T>(order),
                panels = divide_up(order, width);
  for_each_panel<T>(order, panels * width, [&](int64_t turn, const Matrix<T>& room) {
    // Early panels cost more, so each half of the turns has every second one.
    const int64_t number = 2 * turn < panels ? 2 * turn : (2 * turn - panels) | 1;
    const Matrix<T> result = columns_of_panel(inverse, number);
    const Matrix<T> columns = room.block(0, 0, order, result.columns);
    factors.invert(number, columns);
    copy(columns, result);
  });
  std::vector<int64_t> places(order);
  factors.list_rows(places.data());
  if (std::ranges::is_sorted(places)) return;
  parallel_ranges(order, order / 2, [&](int64_t begin, int64_t end) {
    LocalBuffer memory(order * sizeof(T));
    T* held = reinterpret_cast<T*>(memory.data());
    for (int64_t row = begin; row < end; ++row) {
      T* values = &inverse(row, 0);
      std::copy_n(values, order, held);
      const int64_t* place = places.data();
#pragma GCC unroll 4
      for (int64_t at = 0, count = order; at < count; ++at) values[place[at]] = held[at];
    }
  });
}

}  // namespace

void cholesky(const Call& call) {
  for_each_typed_matrix(call, [&]<class T>(int64_t number, const Matrix<T>& a) {
    if (!factor_cholesky(a, matrix_at<T>(call.output, number)))
      refuse_matrix(call, number, "is not positive definite");
  });
}

void lu(const Call& call) {
  for_each_typed_matrix(call, [&]<class T>(int64_t number, const Matrix<T>& a) {
    Lu<T> factors(a);
    factors.list_rows(call.more_outputs[0].as<int64_t>() + number * a.rows);
    factors.move_to(matrix_at<T>(call.output, number));
  });
}

void inv(const Call& call) {
  for_each_typed_matrix(call, [&]<class T>(int64_t number, const Matrix<T>& a) {
    const Lu<T> factors(a);
    if (factors.is_singular()) refuse_matrix(call, number, kSingular);
    invert(factors, matrix_at<T>(call.output, number));
  });
}

void solve(const Call& call) {
  const Systems systems(call);
  for_each_typed_matrix(systems.call(), [&]<class T>(int64_t number, const Matrix<T>& a) {
    const Lu<T> factors(a);
    if (factors.is_singular()) refuse_matrix(systems.call(), number, kSingular);
    systems.solve<T>(number, [&](const Matrix<T>& sides) { factors.solve(sides); });
  });
}

void solve_triangular(const Call& call) {
  const bool lower = call.attributes.flag("lower"), unit = call.attributes.flag("unit");
  const Systems systems(call);
  for_each_typed_matrix(systems.call(), [&]<class T>(int64_t number, const Matrix<T>& a) {
    for (int64_t at = 0; at < a.rows && !unit; ++at) {
      if (a(at, at) == T{}) refuse_matrix(systems.call(), number, kSingular);
    }
    const bool may_be_tiny = !unit && scale_for_band(a, 0, 0) > 1;
    const RealOf<T> scale = may_be_tiny ? scale_for_band(lower ? a : a.transposed(), a.rows, 0) : 1;
    const bool is_copied = scale != 1 || systems.sides() > 2 * panel_width<T>(a.rows);
    const PanelMatrix<T> panels = is_copied ? PanelMatrix<T>(a.rows, a.rows) : PanelMatrix<T>(a);
    parallel_ranges(is_copied ? panels.count() : 0, a.rows * 8, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end; ++at) {
        const Matrix<T> panel = panels.panel(at);
        const int64_t top = at * panels.width(), first = lower ? top : 0;
        const int64_t rows = lower ? a.rows - top : top + panel.columns;
        fill_panel(a.block(first, top, rows, panel.columns), scale,
                   panel.block(first, 0, rows, panel.columns));
      }
    });
    const Triangle<T> triangle{panels, unit};
    systems.solve<T>(number, [&](const Matrix<T>& sides) {
      rescale(sides, scale);
      lower ? triangle.solve_lower(sides) : triangle.solve_upper(sides);
    });
  });
}

}  // namespace ndb::cpu::linalg
