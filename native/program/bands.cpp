#include "program/bands.h"

#include <numeric>
#include <set>

#include "core/thread_pool.h"
#include "program/band_bodies.h"

namespace ndb {
namespace {

// What one kernel reads and writes of a band. Less repeats more set-up; more leaves L2.
constexpr double kBandBytes = 512 << 10;
// Multiply-adds in a range. Fewer take less time than threads do to meet.
constexpr double kLeastWork = 1 << 20;
// The busiest thread's share over the mean.
constexpr double kMostImbalance = 1.08;
// Every band reads all the weights. Those too large for L2 need so many rows to hide that, and a
// thread's share is cut further only into bands of the second number.
constexpr double kLargeWeightBytes = 1 << 20;
constexpr double kFewestRows = 48;
constexpr double kAmpleRows = 64;
// Weights that are not constants are also packed again, as if they were read so many times.
constexpr double kPackingReads = 3;
// Bounds the plan's size.
constexpr int64_t kMostBands = 4096;

double count_in(const Plan::Place& place) { return static_cast<double>(place.shape.product()); }
double bytes_in(const Plan::Place& place) {
  return count_in(place) * static_cast<double>(size_of(place.dtype));
}

bool is_product(const Step& step) {
  return step.links.empty() && !step.nest && !step.bands &&
         step.node->op->product != ProductKind::none;
}

// The bytes that the positions along an axis share, if each has an equal piece to itself.
std::optional<int64_t> shared_bytes(const Plan::Place& place, int axis) {
  if (axis < 0) return std::nullopt;
  int64_t last = 0;
  for (int other = 0; other < place.shape.size(); ++other) {
    if (place.strides[other] < 0) return std::nullopt;
    if (other != axis) last += (place.shape[other] - 1) * place.strides[other];
  }
  const int64_t pitch = place.strides[axis] * size_of(place.dtype);
  if (place.offset + last * size_of(place.dtype) >= pitch) return std::nullopt;
  return pitch * place.shape[axis];
}

class Bander {
 public:
  Bander(Plan& plan, Backend& backend, int64_t threads)
      : plan_(plan), backend_(backend), threads_(threads), uses_(plan.storages.size()) {
    for (const Plan::Kernel& kernel : plan.kernels) {
      for (const int value : values_of(kernel.step)) ++uses_[storage_of(value)];
    }
  }

  void run() {
    for (const Plan::Kernel& kernel : plan_.kernels) {
      // An unrelated kernel, such as one that makes a mask, would only narrow the range's choices.
      if (is_unrelated(kernel.step)) {
        if (cost_.work == 0) {
          close();
        } else if (!is_product(kernel.step)) {
          ordered_.push_back(kernel);
          continue;
        }
      }
      std::optional<Cut> cut = Cut::of(plan_, kernel);
      if (cut && !suits(kernel, *cut)) cut.reset();
      if (!cut || !continues(kernel.step, *cut)) close();
      cut ? add(kernel, std::move(*cut)) : ordered_.push_back(kernel);
    }
    close();
    plan_.kernels = std::move(ordered_);
  }

 private:
  struct Cost {
    double work = 0;
    double weight_reads = 0;  // by each band
    double weight_bytes = 0;
    double footprint = 0;  // the most that one kernel has to cut

    double rows() const { return work / std::max(weight_reads, 1.0); }
  };

  int storage_of(int value) const { return plan_.places[value].storage; }

  void add_cost(const Plan::Kernel& kernel, const Cut& cut, Cost& cost) const {
    const Step& step = kernel.step;
    double footprint = 0;
    for (size_t at = 0; const int value : values_of(step))
      footprint += cut.axes[at++] < 0 ? 0 : bytes_in(plan_.places[value]);
    cost.footprint = std::max(cost.footprint, footprint);
    if (!is_product(step)) return;
    const Plan::Place& weights = plan_.places[step.inputs[1]];
    const int64_t terms = step.node->op->product == ProductKind::matrix
                              ? plan_.places[step.inputs[0]].shape.back()
                              : weights.shape.from(1).product();
    cost.work += count_in(plan_.places[step.result]) * static_cast<double>(terms);
    if (cut.axes[1] >= 0) return;
    cost.weight_reads += count_in(weights) * (kernel.packing ? 1 : kPackingReads);
    cost.weight_bytes += bytes_in(weights);
  }

  bool hides_weights(const Cost& cost) const {
    return cost.weight_bytes <= kLargeWeightBytes ||
           cost.rows() >= kFewestRows * static_cast<double>(threads_);
  }

  bool suits(const Plan::Kernel& kernel, const Cut& cut) const {
    const std::vector<int> values = values_of(kernel.step);
    for (size_t at = kernel.step.inputs.size(); at < values.size(); ++at) {
      if (!shared_bytes(plan_.places[values[at]], cut.axes[at])) return false;
    }
    Cost cost;
    add_cost(kernel, cut, cost);
    return hides_weights(cost) && (kernel.packing || cost.weight_bytes <= kLargeWeightBytes);
  }

  bool shares_evenly(int64_t units) const {
    return units > 1 && static_cast<double>(round_up(units, threads_)) <=
                            kMostImbalance * static_cast<double>(units);
  }

  bool continues(const Step& step, const Cut& cut) const {
    if (range_.members.empty()) return true;
    const int64_t units = std::gcd(range_.units, cut.length);
    if (units != range_.units && !shares_evenly(units)) return false;
    for (size_t at = 0; const int value : values_of(step)) {
      const auto written = range_.written.find(storage_of(value));
      if (written != range_.written.end()) {
        if ((at == 0 && cut.overlaps()) ||
            shared_bytes(plan_.places[value], cut.axes[at]) != written->second.bytes)
          return false;
      } else if (at >= step.inputs.size() && read_.contains(storage_of(value))) {
        return false;
      }
      ++at;
    }
    return true;
  }

  bool is_unrelated(const Step& step) const {
    for (size_t at = 0; const int value : values_of(step)) {
      if (range_.written.contains(storage_of(value)) ||
          (at++ >= step.inputs.size() && read_.contains(storage_of(value))))
        return false;
    }
    return true;
  }

  void add(const Plan::Kernel& kernel, Cut cut) {
    const Step& step = kernel.step;
    const std::vector<int> values = values_of(step);
    // One that reads a part of a concatenation, and writes another, stays whole.
    for (size_t at = step.inputs.size(); at < values.size(); ++at) {
      const auto is_same = [&](int input) { return storage_of(input) == storage_of(values[at]); };
      if (range_.written.contains(storage_of(values[at])) ||
          std::ranges::none_of(step.inputs, is_same))
        continue;
      close();
      return ordered_.push_back(kernel);
    }
    for (size_t at = 0; at < values.size(); ++at) {
      const Plan::Place& place = plan_.places[values[at]];
      if (at >= step.inputs.size())
        range_.written.insert({place.storage, {shared_bytes(place, cut.axes[at]).value()}});
      const auto written = range_.written.find(place.storage);
      if (written != range_.written.end()) {
        ++written->second.uses;
      } else {
        read_.insert(place.storage);
      }
    }
    add_cost(kernel, cut, cost_);
    range_.units = std::gcd(range_.units, cut.length);
    range_.members.push_back({&kernel, std::move(cut)});
  }

  // Each thread's share of the units, cut until a band fits in cache.
  std::vector<int64_t> edges(int64_t shares) const {
    const double most =
        std::min(std::ceil(cost_.footprint / kBandBytes / static_cast<double>(shares)),
                 cost_.rows() / kAmpleRows / static_cast<double>(shares));
    const int64_t each =
        std::clamp<int64_t>(static_cast<int64_t>(most), 1,
                            std::max<int64_t>(std::min(range_.units, kMostBands) / shares, 1));
    std::vector<int64_t> all{0};
    for (int64_t share = 0; share < shares; ++share) {
      const int64_t first = all.back();
      const int64_t count = share_start(range_.units, shares, share + 1) - first;
      for (int64_t band = 1; band <= each; ++band)
        all.push_back(first + share_start(count, each, band));
    }
    return all;
  }

  std::optional<Step> as_bands() {
    // By itself, a convolution gains only if its padded copy then stays in cache.
    if (cost_.work < kLeastWork || !hides_weights(cost_) ||
        (range_.members.size() == 1 && !range_.members[0].cut.overlaps()))
      return std::nullopt;
    const bool apart = shares_evenly(range_.units) && range_.units >= threads_;
    if (!apart && cost_.footprint < kBandBytes * static_cast<double>(threads_ * range_.units))
      return std::nullopt;
    const std::vector<int64_t> all = edges(apart ? threads_ : 1);
    if (all.size() < 3) return std::nullopt;
    return banded(plan_, backend_, range_, all, uses_, apart ? 1 : threads_);
  }

  void close() {
    if (std::optional<Step> step = as_bands()) {
      ordered_.push_back({std::move(*step)});
    } else {
      for (const auto& member : range_.members) ordered_.push_back(*member.kernel);
    }
    range_ = {};
    read_.clear();
    cost_ = {};
  }

  Plan& plan_;
  Backend& backend_;
  int64_t threads_;
  std::vector<int> uses_;  // by storage
  std::vector<Plan::Kernel> ordered_;
  KernelRange range_;
  std::set<int> read_;  // the storages that the range reads and does not write
  Cost cost_;
};

}  // namespace

void form_bands(Plan& plan, Backend& backend, int64_t threads) {
  const auto is_large = [&](const Plan::Kernel& kernel) {
    return is_product(kernel.step) && count_in(plan.places[kernel.step.result]) >= 1024;
  };
  if (&backend == &cpu_backend() && std::ranges::any_of(plan.kernels, is_large))
    Bander(plan, backend, threads).run();
}

}  // namespace ndb
