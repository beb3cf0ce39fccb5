// The four-step algorithm. It sees one dense line as a matrix, transforms the columns, twiddles,
// and transforms the rows. So one line fills all lanes and all threads.
#pragma once

#include <numeric>

#include "core/interrupts.h"
#include "core/thread_pool.h"
#include "cpu/fourier/panel_transform.h"

namespace ndb::cpu::fourier {

template <class T>
class FourStep {
 public:
  static constexpr int64_t kBlock = LaneTwiddles<T>::kLines;
  // Past this length a twiddle is the product of two, which costs less than reading it.
  static constexpr int64_t kMostWholeTwiddles = 8192;

  FourStep(const Split& split, bool inverse)
      : down_(split.rows, inverse),
        across_(split.columns, inverse),
        column_group_(split.rows, length() > kMostInCache),
        row_group_(split.columns, length() > kMostInCache),
        stride_(2 * round_up(split.columns, kernels_.lanes) * kernels_.lanes),
        in_order_(2 * split.rows) {
    std::iota(in_order_.begin(), in_order_.end(), 0);
    const Roots roots(length(), inverse);
    const int64_t blocks = divide_up(split.columns, kBlock);
    const bool factored = length() > kMostWholeTwiddles;
    fine_.resize(factored ? split.rows : blocks * split.rows);
    for (int64_t column = 0; column < (factored ? kBlock : split.columns); ++column) {
      for (int64_t row = 0; row < split.rows; ++row) {
        const Complex<T> root = roots.as<T>(row * column, factored ? 1 : 0);
        LaneTwiddles<T>& own = fine_[column / kBlock * split.rows + row];
        own.re[column % kBlock] = root.re;
        own.im[column % kBlock] = root.im;
      }
    }
    if (!factored) return;
    coarse_.reserve(blocks * split.rows);
    for (int64_t column = 0; column < split.columns; column += kBlock) {
      for (int64_t row = 0; row < split.rows; ++row) coarse_.push_back(roots.as<T>(row * column));
    }
  }

  int64_t length() const { return down_.length() * across_.length(); }
  int64_t bytes() const { return down_.bytes() + across_.bytes() + bytes_of(fine_, coarse_); }
  // How many times longer it takes for the lanes that stay empty.
  double waste() const {
    const auto cost = [&](int64_t lanes) {
      return cost_of_split(down_.length(), across_.length(), lanes) * static_cast<double>(lanes);
    };
    return cost(kernels_.lanes) / cost(1);
  }
  int64_t work_reals() const { return divide_up(down_.length(), kernels_.lanes) * stride_; }

  // It may work in place. Other lines may follow, so many reals further on in the two arrays.
  void run(const T* from, T* to, T scale, T* work, std::array<int64_t, 2> next = {}) const {
    const int64_t rows = down_.length(), columns = across_.length();
    const Panels<T> middle{work, stride_};
    if (length() > kMostInCache) next = {};
    const Sheet<T> in{const_cast<T*>(from), 2, rows, 2 * columns, columns, 2, next[0]};
    for_each_group(in, column_group_, [&](const Sheet<T>& some, int64_t first, Panels<T> panels) {
      kernels_.load(some, panels, in_order_.data());
      for (int64_t at = 0; at * kernels_.lanes < some.lines; ++at) {
        down_.run(panels[at], panels[at]);
        kernels_.turn(turn_of(panels[at], first + at * kernels_.lanes, middle));
      }
    });
    const Sheet<T> out{to, 2, columns, 2 * rows, rows, 2, next[1]};
    for_each_group(out, row_group_, [&](const Sheet<T>& some, int64_t first, Panels<T> panels) {
      const int64_t before = first / kernels_.lanes;
      for (int64_t at = 0; at * kernels_.lanes < some.lines; ++at)
        across_.run(middle[before + at], panels[at]);
      kernels_.store(panels, across_.slots(), scale, some);
    });
  }

  // The same steps for a line in each lane of a panel, where each point starts and ends at these
  // positions. The twiddles must be whole.
  int64_t position_before(int64_t point) const {
    return point % across_.length() * down_.length() + point / across_.length();
  }
  int64_t position_after(int64_t point) const {
    return point % down_.length() * across_.length() + across_.position(point / down_.length());
  }
  void run_on_panel(T* panel, T* spare) const {
    const int64_t rows = down_.length(), columns = across_.length();
    const Panels<T> by_column{panel, 2 * rows * kernels_.lanes};
    const Panels<T> middle{spare, 2 * columns * kernels_.lanes}, by_row{panel, middle.stride};
    for (int64_t column = 0; column < columns; ++column) {
      down_.run(by_column[column], by_column[column]);
      kernels_.turn_vectors(turn_of(by_column[column], column, middle));
    }
    for (int64_t row = 0; row < rows; ++row) across_.run(middle[row], by_row[row]);
  }

 private:
  // A longer line and the next would not stay in L2.
  static constexpr int64_t kMostInCache = 65536 / sizeof(T);

  template <class Body>
  static void for_each_group(const Sheet<T>& sheet, const PanelGroup<T>& group, const Body& body) {
    const int64_t lines = group.lines(), work = lines * sheet.points;
    parallel_ranges(divide_up(sheet.lines, lines), work, [&](int64_t begin, int64_t end) {
      const Panels<T> panels = group.panels();
      for (int64_t first = begin * lines; first < end * lines; first += lines)
        body(sheet.some_lines(first, lines), first, panels);
      report_loop_work((end - begin) * work);
    });
  }

  Turn<T> turn_of(const T* panel, int64_t column, Panels<T> middle) const {
    const int64_t start = column / kBlock * down_.length();
    const bool factored = !coarse_.empty();
    return {panel,
            down_.slots(),
            down_.length(),
            &fine_[factored ? 0 : start],
            column % kBlock,
            factored ? &coarse_[start] : nullptr,
            {middle.data + 2 * column * kernels_.lanes, middle.stride}};
  }

  const TypedKernels<T>& kernels_ = kernels_of<T>();
  PanelTransform<T> down_, across_;
  PanelGroup<T> column_group_, row_group_;
  int64_t stride_;  // of the panels between the two halves
  std::vector<int32_t> in_order_;
  std::vector<LaneTwiddles<T>> fine_;
  std::vector<Complex<T>> coarse_;
};

}  // namespace ndb::cpu::fourier
