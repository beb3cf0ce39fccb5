// Divide and conquer errs by a rounding of the largest value, which may be all of a small one.
// Counting the values below a bound errs only by a rounding of each element. So the small values of
// a graded matrix, such as a covariance of features in different units, are found again by
// counting.
#include <bit>

#include "core/interrupts.h"
#include "core/thread_pool.h"
#include "cpu/linalg/columns.h"
#include "cpu/linalg/spectrum.h"

namespace ndb::cpu::linalg {
namespace {

// The search leaves out sizes below this, since some processors are slow with subnormal numbers.
constexpr double kLeastSize = 0x1p-900;

// Keys ascend as their numbers do, and the middle one is zero.
double number_of(uint64_t key, double limit) {
  constexpr uint64_t kMiddle = uint64_t{1} << 63;
  if (key == kMiddle) return 0;
  const uint64_t bits =
      (key < kMiddle ? kMiddle - key : key - kMiddle) + std::bit_cast<uint64_t>(kLeastSize);
  const auto size = std::bit_cast<double>(std::min(bits, std::bit_cast<uint64_t>(limit)));
  return key < kMiddle ? -size : size;
}

// A bidiagonal matrix's singular values and their negatives are this one's eigenvalues.
Diagonals golub_kahan_form(const Diagonals& bidiagonal) {
  Diagonals form(2 * std::ssize(bidiagonal.main));
  for (size_t at = 0; at < bidiagonal.main.size(); ++at) {
    form.next[2 * at] = bidiagonal.main[at];
    form.next[2 * at + 1] = bidiagonal.next[at];
  }
  return form;
}

// Some consecutive eigenvalues, which are smaller than `limit`. Each is the largest key that has no
// more values below it than its rank. With few of them, the spare lanes find several bits at once.
void search(const Diagonals& matrix, int64_t rank, std::span<double> found, double limit,
            int bits) {
  const int step = std::max<int>(std::bit_width(kCountedBounds / found.size()) - 1, 1);
  std::array<uint64_t, kCountedBounds> keys{};
  std::array<double, kCountedBounds> bounds{}, counts{};
  for (int top = 64; top > 64 - bits; top -= step) {
    const int shift = std::max(top - step, 0);
    const uint64_t digits = (uint64_t{1} << (top - shift)) - 1;
    for (size_t at = 0; at < found.size(); ++at) {
      for (uint64_t digit = 0; digit < digits; ++digit)
        bounds[at * digits + digit] = number_of(keys[at] + ((digit + 1) << shift), limit);
    }
    reflection_kernels().secular.count_below(matrix.main.data(), matrix.next.data(),
                                             std::ssize(matrix.main), bounds.data(), counts.data());
    for (size_t at = 0; at < found.size(); ++at) {
      for (uint64_t digit = 0; digit < digits; ++digit)
        keys[at] += uint64_t{counts[at * digits + digit] <= static_cast<double>(rank + at)}
                    << shift;
    }
  }
  for (size_t at = 0; at < found.size(); ++at) found[at] = number_of(keys[at], limit);
  report_loop_work(bits * std::ssize(matrix.main));
}

}  // namespace

void refine_small_values(Problem problem, const Diagonals& diagonals, int digits,
                         Spectrum& spectrum) {
  std::vector<double>& values = spectrum.values;
  std::vector<int64_t>& order = spectrum.order;
  const auto size = std::ssize(order);
  const double largest = std::max(-values[order.front()], values[order.back()]);
  const double limit = std::ldexp(largest, -digits / 2);
  int64_t first = 0, end = size;
  while (first < end && !(std::abs(values[order[first]]) < limit)) ++first;
  while (first < end && !(std::abs(values[order[end - 1]]) < limit)) --end;
  if (first == end) return;

  const bool is_bidiagonal = problem == Problem::bidiagonal;
  const Diagonals matrix = is_bidiagonal ? golub_kahan_form(diagonals) : diagonals;
  const int bits = std::min(digits + 14, 64);  // with the sign, the exponent and a few to round
  parallel_ranges(
      divide_up(end - first, kCountedBounds), bits * size * 8, [&](int64_t begin, int64_t stop) {
        for (int64_t at = first + begin * kCountedBounds; begin < stop;
             ++begin, at += kCountedBounds) {
          std::array<double, kCountedBounds> room{};
          const auto found = std::span(room).first(std::min<int64_t>(kCountedBounds, end - at));
          search(matrix, is_bidiagonal ? size + at : at, found, 2 * limit, bits);
          for (size_t each = 0; each < found.size(); ++each) {
            double& value = values[order[at + each]];
            if (std::max(std::abs(value), std::abs(found[each])) > 2 * kLeastSize)
              value = found[each];
          }
        }
      });
}

}  // namespace ndb::cpu::linalg
