// The four-step algorithm. It sees one dense line as a matrix, transforms the columns, twiddles,
// and transforms the rows. So one line fills all lanes and all threads.
#pragma once

#include "core/interrupts.h"
#include "core/thread_pool.h"
#include "cpu/fourier/panel_transform.h"

namespace ndb::cpu::fourier {

template <class T>
class FourStep {
 public:
  static constexpr int64_t kBlock = LaneTwiddles<T>::kLines;

  FourStep(const Split& split, bool inverse)
      : down_(split.rows, inverse),
        across_(split.columns, inverse),
        column_group_(split.rows, length() > kMostInCache),
        row_group_(split.columns, length() > kMostInCache),
        stride_(2 * round_up(split.columns, kernels_.lanes) * kernels_.lanes) {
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
  int64_t work_reals() const { return divide_up(down_.length(), kernels_.lanes) * stride_; }

  // It may work in place.
  void run(const T* from, T* to, T scale, T* work) const {
    const int64_t rows = down_.length(), columns = across_.length();
    const Panels<T> middle{work, stride_};
    const Sheet<T> in{const_cast<T*>(from), 2, rows, 2 * columns, columns, 2};
    for_each_group(in, column_group_, [&](const Sheet<T>& some, int64_t first, Panels<T> panels) {
      kernels_.load(some, panels, 1);
      for (int64_t at = 0; at * kernels_.lanes < some.lines; ++at) {
        down_.run(panels[at], panels[at]);
        turn(panels[at], first + at * kernels_.lanes, middle);
      }
    });
    const Sheet<T> out{to, 2, columns, 2 * rows, rows, 2};
    for_each_group(out, row_group_, [&](const Sheet<T>& some, int64_t first, Panels<T> panels) {
      const int64_t before = first / kernels_.lanes;
      for (int64_t at = 0; at * kernels_.lanes < some.lines; ++at)
        across_.run(middle[before + at], panels[at]);
      kernels_.store(panels, across_.slots(), scale, some);
    });
  }

 private:
  static constexpr int64_t kMostInCache = 65536 / sizeof(T);
  // Past this length a twiddle is the product of two, which costs less than reading it.
  static constexpr int64_t kMostWholeTwiddles = 8192;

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

  void turn(const T* panel, int64_t column, Panels<T> middle) const {
    const int64_t start = column / kBlock * down_.length();
    const bool factored = !coarse_.empty();
    kernels_.turn({panel,
                   down_.slots(),
                   down_.length(),
                   &fine_[factored ? 0 : start],
                   column % kBlock,
                   factored ? &coarse_[start] : nullptr,
                   {middle.data + 2 * column * kernels_.lanes, middle.stride}});
  }

  const TypedKernels<T>& kernels_ = kernels_of<T>();
  PanelTransform<T> down_, across_;
  PanelGroup<T> column_group_, row_group_;
  int64_t stride_;  // of the panels between the two halves
  std::vector<LaneTwiddles<T>> fine_;
  std::vector<Complex<T>> coarse_;
};

}  // namespace ndb::cpu::fourier
