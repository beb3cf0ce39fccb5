// Work on whole lines along one axis, which the worker sees as consecutive elements.
#pragma once

#include "core/thread_pool.h"
#include "ops/layout.h"

namespace ndb::cpu {

// Row-major, with `axis` moved behind the others.
inline Held axis_last(const View& view, int axis) {
  return axis + 1 == view.rank() ? row_major(view) : row_major(view.with_axis_last(axis));
}

class Lines {
 public:
  // `out` has the shape of `in`, except perhaps along the axis.
  Lines(const View& in, const View& out, int axis)
      : target_(axis + 1 == out.rank() ? out : out.with_axis_last(axis)),
        in_(axis_last(in, axis)),
        out_(target_.is_row_major() ? Held(target_) : Held(new_array(target_.type()))) {}

  int64_t length() const { return in_.shape.back(); }
  int64_t out_length() const { return out_.shape.back(); }
  const std::byte* in(int64_t line) const { return in_.at(line * length()); }
  std::byte* out(int64_t line) const { return out_.at(line * out_length()); }

  // Calls body(begin, end) over ranges of lines.
  template <class Body>
  void run(int64_t work_per_element, const Body& body) const {
    parallel_ranges(out_.count() / out_length(), work_per_element * length(), body);
    if (out_.data != target_.data) copy_elements(out_, target_);
  }

 private:
  View target_;
  Held in_;
  Held out_;
};

}  // namespace ndb::cpu
