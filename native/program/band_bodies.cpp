#include "program/band_bodies.h"

#include "ops/nest.h"

namespace ndb {
namespace {

using Kind = Plan::Storage::Kind;

class BodyMaker {
 public:
  BodyMaker(Plan& plan, Backend& backend, const KernelRange& range, std::span<const int> uses)
      : plan_(plan), backend_(backend), range_(range) {
    for (size_t member = 0; member < range.members.size(); ++member) {
      const auto& [kernel, cut] = range.members[member];
      for (size_t at = 0; const int value : values_of(kernel->step)) {
        const int storage = plan.places[value].storage;
        const bool is_constant = plan.storages[storage].kind == Kind::constant && cut.axes[at] < 0;
        if (!is_constant && !range.written.contains(storage)) reads_.push_back({member, at, value});
        ++at;
      }
    }
    for (const auto& [storage, written] : range.written) {
      if (plan.storages[storage].kind != Kind::arena || written.uses < uses[storage])
        results_.push_back(storage);
    }
  }

  std::optional<Step> make(std::span<const int64_t> edges, int64_t threads) {
    if (results_.empty()) return std::nullopt;
    bands_->apart = threads == 1;
    std::vector<Shape> shapes;
    for (size_t band = 0; band + 1 < edges.size(); ++band) {
      const int64_t first = edges[band];
      const int64_t count = edges[band + 1] - first;
      const Shape shape = shape_of(first, count);
      const size_t body = std::ranges::find(shapes, shape) - shapes.begin();
      if (body == shapes.size()) {
        shapes.push_back(shape);
        if (!fill(bands_->bodies.emplace_back(), first, count)) return std::nullopt;
      }
      bands_->bands.push_back({body, offsets_of(first, count)});
    }
    for (Plan& body : bands_->bodies) {
      form_bands(body, backend_, threads);
      lay_out_arena(body, backend_);
    }
    return step();
  }

 private:
  using Shape = std::vector<int64_t>;

  // A value from outside, at one position of one kernel.
  struct Read {
    size_t member;
    size_t at;
    int value;
  };

  Cut::Span span_of(const Cut& cut, size_t at, int64_t first, int64_t count) const {
    const int64_t each = cut.length / range_.units;
    return at == 0 ? cut.span_of(first * each, count * each)
                   : Cut::Span{first * each, count * each};
  }

  Shape shape_of(int64_t first, int64_t count) const {
    Shape shape{count};
    for (const auto& [kernel, cut] : range_.members) {
      if (!cut.window) continue;
      const Cut::Span span = span_of(cut, 0, first, count);
      shape.insert(shape.end(), {span.before, span.after});
    }
    return shape;
  }

  std::vector<int64_t> offsets_of(int64_t first, int64_t count) const {
    std::vector<int64_t> offsets;
    offsets.reserve(reads_.size() + results_.size());
    for (const auto& [member, at, value] : reads_) {
      const Cut& cut = range_.members[member].cut;
      const Plan::Place& place = plan_.places[value];
      const int64_t stride = cut.axes[at] < 0 ? 0 : place.strides[cut.axes[at]];
      offsets.push_back(span_of(cut, at, first, count).first * stride * size_of(place.dtype));
    }
    for (const int storage : results_)
      offsets.push_back(range_.written.at(storage).bytes / range_.units * first);
    return offsets;
  }

  // What stands in the body for a constant, or for what the range writes.
  Plan::Storage inner_storage(int storage, int64_t count) const {
    if (!range_.written.contains(storage))
      return {Kind::constant, storage, plan_.storages[storage].bytes};
    const int64_t result = std::ranges::find(results_, storage) - results_.begin();
    if (result < std::ssize(results_)) return {Kind::input, std::ssize(reads_) + result};
    return {Kind::arena, 0, range_.written.at(storage).bytes / range_.units * count};
  }

  bool fill(Plan& body, int64_t first, int64_t count) {
    std::map<int, int> storages;
    auto read = reads_.begin();
    for (size_t member = 0; member < range_.members.size(); ++member) {
      const auto& [kernel, cut] = range_.members[member];
      Step& step = body.kernels.emplace_back(*kernel).step;
      size_t at = 0;
      const auto move_in = [&, &cut = cut](int& value) {
        Plan::Place& place = body.places.emplace_back(plan_.places[value]);
        value = static_cast<int>(body.places.size()) - 1;
        if (cut.axes[at] >= 0) place.shape[cut.axes[at]] = span_of(cut, at, first, count).count;
        const int next = static_cast<int>(body.storages.size());
        if (read != reads_.end() && read->member == member && read->at == at) {
          body.storages.push_back({Kind::input, read++ - reads_.begin()});
          place.storage = next;
          place.offset = 0;
        } else {
          const auto [known, is_new] = storages.emplace(place.storage, next);
          if (is_new) body.storages.push_back(inner_storage(place.storage, count));
          place.storage = known->second;
        }
        ++at;
      };
      std::ranges::for_each(step.inputs, move_in);
      move_in(step.result);
      std::ranges::for_each(step.more_results, move_in);

      const Cut::Span span = span_of(cut, 0, first, count);
      if (cut.window) step.node = &bands_->nodes.emplace_back(cut.narrowed(*step.node, span));
      if (!step.nest) continue;
      step.nest = std::make_shared<Nest>(Cut::narrowed(*step.nest, span.count));
      if (!backend_.takes_nest(*step.nest)) return false;
    }
    return true;
  }

  Step step() {
    Step step{nullptr, {}, -1};
    for (const Read& read : reads_) step.inputs.push_back(read.value);
    for (const int storage : results_) {
      (step.result < 0 ? step.result : step.more_results.emplace_back()) =
          static_cast<int>(plan_.places.size());
      plan_.places.push_back({storage, 0, DType::uint8, {range_.written.at(storage).bytes}, {1}});
    }
    step.bands = std::move(bands_);
    return step;
  }

  Plan& plan_;
  Backend& backend_;
  const KernelRange& range_;
  std::vector<Read> reads_;
  std::vector<int> results_;  // the storages that others use too
  std::shared_ptr<Bands> bands_ = std::make_shared<Bands>();
};

}  // namespace

std::optional<Step> banded(Plan& plan, Backend& backend, const KernelRange& range,
                           std::span<const int64_t> edges, std::span<const int> uses,
                           int64_t threads) {
  return BodyMaker(plan, backend, range, uses).make(edges, threads);
}

}  // namespace ndb
