#include "program/bands.h"

#include <numeric>
#include <set>

#include "core/thread_pool.h"
#include "program/band_bodies.h"

namespace ndb {
namespace {

// What one kernel reads and writes of a band. Less repeats more set-up; more leaves L2.
constexpr double kBandBytes = 512 << 10;
// Multiply-adds in a group, with so many for each result. Fewer take less time than threads do to
// meet.
constexpr double kLeastWork = 1 << 20;
constexpr double kWorkOfResult = 16;
// The busiest thread's share over the mean. Brief kernels lose more than that by sharing each one.
constexpr double kMostImbalance = 1.08;
constexpr double kMostBriefImbalance = 1.15;
constexpr double kBriefWork = 16 << 20;
// Every band reads all the weights, and needs rows to hide that: more if they are too large for L2.
// A thread's share is cut further only while its bands have ample rows.
constexpr double kFewestRows = 20;
constexpr double kLargeWeightBytes = 1 << 20;
constexpr double kFewestRowsForLarge = 48;
constexpr double kAmpleRows = 64;
// How far a kernel may move ahead. Further would keep its result for longer.
constexpr ptrdiff_t kGroupsBack = 3;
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

struct Cost {
  double work = 0;          // multiply-adds
  double most_work = 0;     // of one kernel
  double weight_reads = 0;  // by each band
  double weight_bytes = 0;
  double results = 0;
  double footprint = 0;  // the most bytes that one kernel has to cut

  void add(const Plan& plan, const Plan::Kernel& kernel, const Cut& cut) {
    const Step& step = kernel.step;
    double bytes = 0;
    for (size_t at = 0; const int value : values_of(step))
      bytes += cut.axes[at++] < 0 ? 0 : bytes_in(plan.places[value]);
    footprint = std::max(footprint, bytes);
    results += count_in(plan.places[step.result]);
    if (!is_product(step)) return;
    const Plan::Place& weights = plan.places[step.inputs[1]];
    const int64_t terms = step.node->op->product == ProductKind::matrix
                              ? plan.places[step.inputs[0]].shape.back()
                              : weights.shape.from(1).product();
    const double own = count_in(plan.places[step.result]) * static_cast<double>(terms);
    work += own;
    most_work = std::max(most_work, own);
    if (cut.axes[1] >= 0) return;
    weight_reads += count_in(weights) * (kernel.packing ? 1 : kPackingReads);
    weight_bytes += bytes_in(weights);
  }

  double rows_each(int64_t threads) const {
    return work / std::max(weight_reads, 1.0) / static_cast<double>(threads);
  }
};

// Kernels that can share bands, or one that has no cut.
struct Group : KernelRange {
  const Plan::Kernel* whole = nullptr;
  std::set<int> read;  // the storages that it does not write
  Cost cost;
};

class Bander {
 public:
  Bander(Plan& plan, Backend& backend, int64_t threads)
      : plan_(plan), backend_(backend), threads_(threads), uses_(plan.storages.size()) {
    for (const Plan::Kernel& kernel : plan.kernels) {
      for (const int value : values_of(kernel.step)) ++uses_[storage_of(value)];
    }
  }

  void run() {
    for (const Plan::Kernel& kernel : plan_.kernels) place(kernel);
    std::vector<Plan::Kernel> kernels;
    for (const Group& group : groups_) {
      if (group.whole != nullptr) {
        kernels.push_back(*group.whole);
      } else if (std::optional<Step> step = as_bands(group)) {
        kernels.push_back({std::move(*step)});
      } else {
        for (const auto& member : group.members) kernels.push_back(*member.kernel);
      }
    }
    plan_.kernels = std::move(kernels);
  }

 private:
  int storage_of(int value) const { return plan_.places[value].storage; }

  // It joins the last group that it must follow, as attention's values join its queries and keys.
  // A lesser kernel that cannot, such as one that makes a mask, keeps out of a later group's way.
  void place(const Plan::Kernel& kernel) {
    const Step& step = kernel.step;
    values_ = values_of(step);
    std::optional<Cut> cut = Cut::of(plan_, kernel);
    if (cut && !suits(kernel, *cut)) cut.reset();
    const bool is_major = is_product(step) || (cut && cut->window);
    const auto end = groups_.end();
    const auto first = end - std::min(std::ssize(groups_), kGroupsBack);
    auto after = end;
    while (after != first && !must_follow(step, after[-1])) --after;
    if (cut && after != first && continues(after[-1], step, *cut))
      return add(after[-1], kernel, std::move(cut));
    for (auto group = after; group != end && cut && is_major; ++group) {
      if (group->cost.work > 0 && cut->length % group->units == 0)
        return add(*group, kernel, std::move(cut));
    }
    const bool goes_before = !is_major && after != end && end[-1].cost.work > 0;
    add(*groups_.emplace(goes_before ? end - 1 : end), kernel, std::move(cut));
  }

  bool suits(const Plan::Kernel& kernel, const Cut& cut) const {
    const Step& step = kernel.step;
    for (size_t at = step.inputs.size(); at < values_.size(); ++at) {
      const auto bytes = shared_bytes(plan_.places[values_[at]], cut.axes[at]);
      if (!bytes) return false;
      // It may read another part of the concatenation that it writes.
      for (size_t input = 0; input < step.inputs.size(); ++input) {
        const Plan::Place& place = plan_.places[values_[input]];
        if (place.storage == storage_of(values_[at]) &&
            ((input == 0 && cut.overlaps()) || shared_bytes(place, cut.axes[input]) != bytes))
          return false;
      }
    }
    Cost cost;
    cost.add(plan_, kernel, cut);
    return cost.weight_bytes <= kLargeWeightBytes ||
           (kernel.packing && cost.rows_each(threads_) >= kFewestRowsForLarge);
  }

  bool must_follow(const Step& step, const Group& group) const {
    for (size_t at = 0; at < values_.size(); ++at) {
      const int storage = storage_of(values_[at]);
      if (group.written.contains(storage) ||
          (at >= step.inputs.size() && group.read.contains(storage)))
        return true;
    }
    return false;
  }

  bool shares_evenly(int64_t units, const Cost& cost) const {
    const double most = cost.most_work < kBriefWork ? kMostBriefImbalance : kMostImbalance;
    return units > 1 &&
           static_cast<double>(round_up(units, threads_)) <= most * static_cast<double>(units);
  }

  bool continues(const Group& group, const Step& step, const Cut& cut) const {
    const int64_t units = std::gcd(group.units, cut.length);
    if (group.whole != nullptr || (units != group.units && !shares_evenly(units, group.cost)))
      return false;
    for (size_t at = 0; at < values_.size(); ++at) {
      const Plan::Place& place = plan_.places[values_[at]];
      const auto written = group.written.find(place.storage);
      if (written == group.written.end()) {
        if (at >= step.inputs.size() && group.read.contains(place.storage)) return false;
      } else if ((at == 0 && cut.overlaps()) ||
                 shared_bytes(place, cut.axes[at]) != written->second.bytes) {
        return false;
      }
    }
    return true;
  }

  void add(Group& group, const Plan::Kernel& kernel, std::optional<Cut> cut) const {
    for (size_t at = kernel.step.inputs.size(); at < values_.size(); ++at) {
      const Plan::Place& place = plan_.places[values_[at]];
      group.written.insert({place.storage, {cut ? shared_bytes(place, cut->axes[at]).value() : 0}});
    }
    for (const int value : values_) {
      const auto written = group.written.find(storage_of(value));
      if (written != group.written.end()) {
        ++written->second.uses;
      } else {
        group.read.insert(storage_of(value));
      }
    }
    if (!cut) {
      group.whole = &kernel;
      return;
    }
    group.cost.add(plan_, kernel, *cut);
    group.units = std::gcd(group.units, cut->length);
    group.members.push_back({&kernel, std::move(*cut)});
  }

  // Each share of the units is cut until a band fits in cache.
  static std::vector<int64_t> edges(const Group& group, int64_t shares) {
    const double wanted =
        std::min(std::ceil(group.cost.footprint / kBandBytes / static_cast<double>(shares)),
                 group.cost.rows_each(shares) / kAmpleRows);
    const int64_t most = std::max<int64_t>(std::min(group.units, kMostBands) / shares, 1);
    const auto each = static_cast<int64_t>(std::clamp(wanted, 1.0, static_cast<double>(most)));
    std::vector<int64_t> all{0};
    for (int64_t share = 0; share < shares; ++share) {
      const int64_t first = all.back();
      const int64_t count = share_start(group.units, shares, share + 1) - first;
      for (int64_t band = 1; band <= each; ++band)
        all.push_back(first + share_start(count, each, band));
    }
    return all;
  }

  std::optional<Step> as_bands(const Group& group) {
    const Cost& cost = group.cost;
    // By itself, a convolution gains only if its padded copy then stays in cache.
    if (cost.work == 0 || cost.work + kWorkOfResult * cost.results < kLeastWork ||
        cost.rows_each(threads_) < kFewestRows ||
        (group.members.size() == 1 && !group.members[0].cut.overlaps()))
      return std::nullopt;
    const bool apart = shares_evenly(group.units, cost) && group.units >= threads_;
    if (!apart && cost.footprint / static_cast<double>(group.units) <
                      kBandBytes * static_cast<double>(threads_))
      return std::nullopt;
    const std::vector<int64_t> all = edges(group, apart ? threads_ : 1);
    if (all.size() < 3) return std::nullopt;
    return banded(plan_, backend_, group, all, uses_, apart ? 1 : threads_);
  }

  Plan& plan_;
  Backend& backend_;
  int64_t threads_;
  std::vector<int> uses_;  // by storage
  std::vector<Group> groups_;
  std::vector<int> values_;  // of the kernel that is being placed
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
