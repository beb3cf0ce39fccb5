// Turns a program's tiny chains, copies and products into instructions.
#include <deque>

#include "core/traversal.h"
#include "cpu/chain.h"
#include "cpu/prepared.h"
#include "ops/builder.h"
#include "ops/rules.h"

namespace ndb::cpu {
namespace {

// For more elements, or a product with a longer side, the kernels' wider vectors win.
constexpr int64_t kMostElements = 32;
constexpr int64_t kLongestSide = 8;
// A build that makes no jumps of the handlers' calls nests this many. Lower loses the recent
// results more often.
constexpr size_t kMostNested = 160;
// About as many as a processor has in flight.
constexpr size_t kRememberedStores = 48;

// A view whose data is a Location.
struct Placed {
  const View& view;
  Location location;

  int64_t size() const { return size_of(view.dtype); }

  // With every element's offset in 32 bits.
  bool is_near() const {
    return std::abs(location.offset) < 1 << 30 && location.start < 1 << 30 &&
           std::ranges::all_of(view.strides, [](int64_t step) { return std::abs(step) < 1 << 20; });
  }

  // These count elements.
  Cells cells(int64_t offset, int64_t row_stride, int64_t column_stride) const {
    const auto bytes = [&](int64_t count) { return static_cast<int32_t>(count * size()); };
    return {static_cast<int32_t>(location.start),
            static_cast<int32_t>(location.offset) + bytes(offset), bytes(row_stride),
            bytes(column_stride)};
  }
  Cells matrix() const { return cells(0, stride_from_end(view, 2), stride_from_end(view, 1)); }
};

Cells moved(Cells cells, int64_t rows, int64_t columns) {
  cells.offset += static_cast<int32_t>(rows * cells.row_stride + columns * cells.column_stride);
  return cells;
}

// Some consecutive bytes that were written together.
struct Store {
  int32_t start = -1;
  int64_t begin = 0;
  int64_t end = 0;

  Store() = default;
  Store(Cells cells, int64_t bytes) : start(cells.start), begin(cells.offset), end(begin + bytes) {}
  bool operator==(const Store&) const = default;
  bool overlaps(const Store& other) const {
    return start == other.start && begin < other.end && other.begin < end;
  }
};

class InstructionList final : public KernelList {
 public:
  explicit InstructionList(Location room) : room_(room) {}

  bool add(const Chain& chain, std::span<const Location> locations) override {
    const int64_t count = chain.output.count();
    const auto is_mapped = [&](const Link& link) {
      return link.dtype == dtype_of(chain, link.operands[0]) &&
             own_.map(link.op->formula, link.dtype, 1, {}) != nullptr;
    };
    if (count > kMostElements || (count > 1 && !std::ranges::all_of(chain.links, is_mapped)) ||
        !are_near(chain.inputs, chain.output, locations))
      return false;
    std::vector<Placed> values;
    for (const View& input : chain.inputs) values.push_back({input, locations[values.size()]});
    std::deque<View> between;
    int64_t used = 0;
    for (const Link& link : chain.links) {
      if (&link == &chain.links.back()) {
        values.push_back({chain.output, locations.back()});
      } else {
        between.emplace_back(nullptr, link.dtype, chain.output.shape, chain.output.strides);
        values.push_back({between.back(), {room_.start, room_.offset + used}});
        used += count * int64_t{sizeof(double)};
      }
      std::vector<Placed> operands;
      for (const int operand : std::span(link.operands).first(link.op->fewest_operands))
        operands.push_back(values[operand]);
      elementwise(link.op->formula, operands, values.back(), kernel_for(kernels(), chain, link));
    }
    room_bytes_ = std::max(room_bytes_, used);
    return true;
  }

  bool add(const Call& call, std::span<const Location> locations) override {
    if (!is_float(call.output.dtype) || call.output.count() == 0 ||
        !are_near(call.inputs, call.output, locations))
      return false;
    if (call.op.product == ProductKind::matrix) return add_product(call, locations);
    if (call.output.count() > kMostElements) return false;
    const View& out = call.output;
    const auto copy = [&](size_t input, const View& to, int64_t offset) {
      const Location part{locations.back().start,
                          locations.back().offset + offset * size_of(out.dtype)};
      elementwise(Op::kNoFormula, {{{call.inputs[input], locations[input]}}}, {to, part});
    };
    if (&call.op == &concat_) {
      const int axis = normalize_axis(call.attributes.number("axis"), out.rank());
      for (int64_t at = 0, first = 0; const View& input : call.inputs) {
        copy(at++, out.laid_out(input.shape, out.strides), first * out.strides[axis]);
        first += input.shape[axis];
      }
    } else if (&call.op == &update_) {
      const Placement slice = slice_placement(call.attributes, out);
      copy(0, out, 0);
      copy(1, out.laid_out(call.attributes.list("count"), slice.strides), slice.offset);
    }
    return &call.op == &concat_ || &call.op == &update_;
  }

  int64_t room_bytes() const override { return room_bytes_; }

  std::unique_ptr<PreparedKernel> finish() override {
    list_.push_back({own_.stop});
    list_.shrink_to_fit();
    return prepared([list = std::move(list_)](std::byte* const* starts) {
      for (size_t at = 0; at < list.size(); at += kMostNested)
        list[at].handler(&list[at], starts, Register{}, Register{}, Register{}, Register{});
    });
  }

 private:
  bool are_near(std::span<const View> inputs, const View& output,
                std::span<const Location> locations) const {
    for (size_t at = 0; at < inputs.size(); ++at) {
      if (!Placed{inputs[at], locations[at]}.is_near()) return false;
    }
    return Placed{output, locations.back()}.is_near() && Placed{output, room_}.is_near();
  }

  bool add_product(const Call& call, std::span<const Location> locations) {
    const Placed left{call.inputs[0], locations[0]};
    const Placed right{call.inputs[1], locations[1]};
    const Placed out{call.output, locations.back()};
    const bool by_vector = right.view.rank() == 1;
    const int64_t rows = length_from_end(left.view, 2);
    const int64_t terms = left.view.shape.back();
    const int64_t columns = by_vector ? 1 : right.view.shape.back();
    const std::span<const View> addends = call.epilogue.addends;
    // Two vectors are summed as a reduction is.
    if (left.view.rank() > 2 || right.view.rank() > 2 || out.view.rank() == 0 || terms == 0 ||
        terms > kMostInstructionTerms || std::max(rows, columns) > kLongestSide ||
        call.epilogue.activation.kind != Activation::Kind::none ||
        !are_near(addends, out.view, locations.subspan(2)))
      return false;
    const Cells lines = by_vector ? right.cells(0, right.view.strides[0], 0) : right.matrix();
    in_pieces(columns, [&](int64_t column, int width) {
      const Cells factors = moved(lines, 0, column);
      const Handler handler = own_.product(out.view.dtype, static_cast<int>(terms),
                                           by_vector || call.attributes.flag("interleaved"), width,
                                           must_gather(factors, terms, width, out.size()));
      append({handler, out.cells(column, columns, 1), {left.matrix(), factors}}, rows,
             width * out.size());
    });
    for (size_t at = 0; at < addends.size(); ++at)
      elementwise(add_.formula, {{out, {addends[at], locations[2 + at]}}}, out);
    return true;
  }

  template <class Visit>
  static void in_pieces(int64_t columns, const Visit& visit) {
    for (int64_t column = 0, width = kWidestInstruction; column < columns; column += width) {
      while (column + width > columns) width /= 2;
      visit(column, static_cast<int>(width));
    }
  }

  // `kernel` serves one element of a formula that has no handler.
  void elementwise(int formula, std::span<const Placed> operands, const Placed& out,
                   MapKernel kernel = nullptr) {
    if (out.view.count() == 0) return;
    if (out.view.count() == 1) return one_element(formula, operands, out, kernel);
    const std::array views{operands.front().view, operands.back().view};
    Traversal outer(views, out.view);
    const Traversal::Axis columns =
        outer.take(outer.strides[2].back() == 1 ? outer.shape.size() - 1 : -1);
    const Traversal::Axis rows = outer.take_last();
    for (int64_t plane = 0; plane < outer.shape.product(); ++plane) {
      std::array<Cells, 3> cells;
      for (int at = 0; const Placed* each : {&operands.front(), &operands.back(), &out}) {
        cells[at] = each->cells(offset_at(plane, outer.shape, outer.strides[at]), rows.strides[at],
                                columns.strides[at]);
        ++at;
      }
      int64_t done = 0;
      if (rows.length == 1 && columns.length > kWidestInstruction) {  // as several rows
        for (Cells& each : cells) each.row_stride = kWidestInstruction * each.column_stride;
        done = columns.length / kWidestInstruction * kWidestInstruction;
        map(formula, out.view.dtype, cells, done / kWidestInstruction, kWidestInstruction);
      }
      for (Cells& each : cells) each = moved(each, 0, done);
      map(formula, out.view.dtype, cells, rows.length, columns.length - done);
    }
  }

  // The cells are those of two operands, and the result's.
  void map(int formula, DType dtype, const std::array<Cells, 3>& cells, int64_t rows,
           int64_t columns) {
    const int64_t size = size_of(dtype);
    in_pieces(columns, [&](int64_t column, int width) {
      const Cells first = moved(cells[0], 0, column);
      const Cells second = moved(cells[1], 0, column);
      const std::array gathered{must_gather(first, rows, width, size),
                                must_gather(second, rows, width, size)};
      append(
          {own_.map(formula, dtype, width, gathered), moved(cells[2], 0, column), {first, second}},
          rows, width * size);
    });
  }

  void one_element(int formula, std::span<const Placed> operands, const Placed& out,
                   MapKernel kernel) {
    make_room();
    const DType dtype = operands.back().view.dtype;
    Instruction next{.result = out.cells(0, 0, 0), .kernel = kernel};
    std::array ages{kRecent, kRecent};
    for (size_t at = 0; at < kMaxArity; ++at) {
      next.operands[at] = operands[std::min(at, operands.size() - 1)].cells(0, 0, 0);
      if (at >= ages.size() || !is_float(dtype)) continue;
      const auto found = std::ranges::find(recent_, Store(next.operands[at], size_of(dtype)));
      ages[at] = static_cast<int>(found - recent_.begin());
    }
    // A cast has two dtypes, and so may a comparison of integers.
    const bool is_mixed = formula == Op::kNoFormula
                              ? dtype != out.view.dtype
                              : operands.size() == 2 && operands[0].view.dtype != dtype;
    const Handler handler = is_mixed ? nullptr : own_.scalar(formula, dtype, ages);
    next.handler = handler != nullptr ? handler : own_.call_kernel;
    append(next, 1, out.size());
    if (handler == nullptr) {
      recent_ = {};
    } else if (is_float(out.view.dtype)) {
      std::shift_right(recent_.begin(), recent_.end(), 1);
      recent_[0] = stores_.back();
    }
  }

  // A load that spans several stores in flight waits until they are all in the cache.
  bool must_gather(Cells cells, int64_t rows, int64_t columns, int64_t size) const {
    for (int64_t row = 0; row < rows; ++row) {
      const Store read(moved(cells, row, 0), columns * size);
      const auto last = std::find_if(stores_.rbegin(), stores_.rend(),
                                     [&](const Store& store) { return store.overlaps(read); });
      if (last != stores_.rend() && (last->begin > read.begin || last->end < read.end)) return true;
    }
    return cells.column_stride != size;
  }

  void make_room() {
    if (list_.size() % kMostNested < kMostNested - 1) return;
    list_.push_back({own_.stop});
    recent_ = {};
  }

  void append(Instruction next, int64_t rows, int64_t row_bytes) {
    make_room();
    next.rows = static_cast<int32_t>(rows);
    list_.push_back(next);
    for (int64_t row = 0; row < rows; ++row) {
      const Store& store = stores_.emplace_back(moved(next.result, row, 0), row_bytes);
      std::ranges::replace_if(
          recent_, [&](const Store& old) { return old.overlaps(store); }, Store());
      if (stores_.size() > kRememberedStores) stores_.pop_front();
    }
  }

  const InstructionKernels& own_ = kernels().instructions;
  const Op& add_ = build::entry<"add">();
  const Op& concat_ = build::entry<"concat">();
  const Op& update_ = build::entry<"update">();
  Location room_;
  int64_t room_bytes_ = 0;
  std::vector<Instruction> list_;
  std::deque<Store> stores_;                // the last ones
  std::array<Store, kRecent> recent_ = {};  // where those results were stored
};

}  // namespace

std::unique_ptr<KernelList> start_instruction_list(Location room) {
  return std::make_unique<InstructionList>(room);
}

}  // namespace ndb::cpu
