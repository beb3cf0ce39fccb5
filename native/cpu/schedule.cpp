#include "cpu/schedule.h"

#include <bit>

#include "cpu/chain.h"
#include "cpu/tile_memory.h"

namespace ndb::cpu {
namespace {

Schedule::Stage map_for(TileMemory& memory, const NestLink& link) {
  const Nest::Value& value = memory.value_of(link.value);
  std::array<Address, kMaxArity> from;
  std::array<bool, kMaxArity> repeats{};
  for (size_t at = 0; at < link.operands.size(); ++at) {
    const int operand = link.operands[at];
    memory.along_lanes(operand);
    repeats[at] = memory.is_uniform(operand, value.axes);
    from[at] = repeats[at] ? memory.repeated(operand) : Address(memory.spread(operand, value.axes));
  }
  const MapKernel kernel =
      kernel_for(kernels(), *value.op, memory.value_of(link.operands.front()).dtype,
                 memory.value_of(link.operands.back()).dtype, value.dtype);
  return [=, to = Address(memory.place_result(link.value)),
          count = memory.count_of(value.axes)](TileState& tile) {
    std::array<Stream, kMaxArity> operands;
    for (int at = 0; at < kMaxArity; ++at) operands[at] = {from[at].in(tile), repeats[at]};
    kernel(operands.data(), to.in(tile), count);
  };
}

Schedule::Stage distances_for(TileMemory& memory, const NestLink& link) {
  const Nest::Value& value = memory.value_of(link.value);
  const int axis = std::countr_zero(value.reduced);
  const int lane = memory.tiling().lane();
  const Place points = memory.along_lanes(link.operands[0]);
  const Place centres = memory[link.operands[1]].place;
  const Place result = memory.place_result(link.value);
  const Dims shape = memory.view_of(result.strides, value.axes & ~axis_bit(lane)).shape;
  std::vector<std::array<Address, 3>> lines;
  for (int64_t line = 0; line < shape.product(); ++line) {
    const auto start = [&](const Place& place) {
      return Address{place.base, place.offset + offset_at(line, shape, place.strides) *
                                                    memory.size(link.value)};
    };
    lines.push_back({start(points), start(centres), start(result)});
  }
  return [lines = std::move(lines), kernel = kernels().of(value.dtype).nests->distances,
          point_stride = points.strides[axis], centre_stride = centres.strides[axis],
          length = memory.extent(axis), count = memory.extent(lane)](TileState& tile) {
    for (const auto& [point, centre, to] : lines)
      kernel({point.in(tile), point_stride}, {centre.in(tile), centre_stride}, length, count,
             to.in(tile));
  };
}

// A reduction whose terms are consecutive in the tile's memory.
struct Reduction {
  Reduction(TileMemory& memory, const NestLink& link)
      : value(memory.value_of(link.value)),
        reducer(static_cast<int>(reducer_of(*value.op))),
        dtype(memory.value_of(link.operands[0]).dtype),
        own(*kernels().of(dtype).nests),
        lines(kernels().reductions[reducer][index_of(dtype)].lines),
        size(size_of(dtype)),
        count(memory.count_of(value.axes)),
        length(memory[link.operands[0]].folded_length.value_or(memory.count_of(value.reduced))),
        terms(memory.spread(link.operands[0], value.axes | value.reduced)) {}

  const Nest::Value& value;
  int reducer;
  DType dtype;
  const NestKernels& own;
  decltype(ReduceKernels::lines) lines;
  int64_t size;
  int64_t count;  // of results
  int64_t length;
  Place terms;
};

Schedule::Stage reduction_for(TileMemory& memory, const NestLink& link) {
  const Reduction r(memory, link);
  return [r, width = r.terms.strides[std::countr_zero(r.value.reduced)],
          to = Address(memory.place_result(link.value))](TileState& tile) {
    if (width == 1) return r.lines(r.terms.in(tile), r.length, r.length, r.count, to.in(tile));
    for (int64_t done = 0; done < r.count; done += width) {
      r.own.columns[r.reducer](r.terms.in(tile) + done * r.length * r.size, r.length, width, width,
                               to.in(tile) + done * r.size);
    }
  };
}

// The sums among `later` that can share the loads of this sum of products, by their place in
// SumOf::all_products. Without any, nothing.
struct SharedProducts {
  std::array<int, 2> factors;
  std::array<const NestLink*, 3> sums = {};
};

std::optional<SharedProducts> shared_products(const TileMemory& memory,
                                              std::span<const NestLink> later) {
  const auto is_like = [&](const NestLink& other) {
    const auto is_ready = [&](int operand) {
      return std::ranges::count(later, operand, &NestLink::value) == 0;
    };
    return other.terms == SumOf::products && std::ranges::all_of(other.operands, is_ready) &&
           memory.value_of(other.value).axes == memory.value_of(later[0].value).axes &&
           !memory.is_placed(other.value);
  };
  for (const NestLink& mixed : later) {
    if (!is_like(mixed) || mixed.operands[0] == mixed.operands[1]) continue;
    SharedProducts shared{{mixed.operands[0], mixed.operands[1]}, {&mixed}};
    for (const NestLink& other : later) {
      for (const int at : {0, 1}) {
        if (is_like(other) && std::ranges::count(other.operands, shared.factors[at]) == 2 &&
            shared.sums[1 + at] == nullptr)
          shared.sums[1 + at] = &other;
      }
    }
    if (std::ranges::count(shared.sums, later.data()) > 0 &&
        std::ranges::count(shared.sums, nullptr) < 2)
      return shared;
  }
  return std::nullopt;
}

// The first of these links is a sum along the lanes.
Schedule::Stage line_sums_for(TileMemory& memory, std::span<const NestLink> links) {
  const NestLink& link = links[0];
  const Reduction r(memory, link);
  const SharedProducts alone{{link.operands.front(), link.operands.back()}, {&link}};
  const std::optional<SharedProducts> shared = shared_products(memory, links);
  const auto [factors, sums] = shared.value_or(alone);
  const Nest::Axes full = r.value.axes | r.value.reduced;
  const Address a = memory.spread(factors[0], full);
  const Address b =
      memory.spread(factors[1], link.terms == SumOf::squared_differences ? r.value.axes : full);
  std::array<Address, 3> to;
  for (size_t at = 0; at < (shared ? to.size() : 1); ++at)
    to[at] =
        sums[at] != nullptr ? memory.place_result(sums[at]->value) : memory.fresh(r.count * r.size);
  const bool is_cached = memory.is_cached(factors[0]) && memory.is_cached(factors[1]);
  for (const int factor : factors) memory[factor].is_fetched = true;
  return [=, terms = shared ? SumOf::all_products : link.terms](TileState& tile) {
    r.own.line_sums({terms,
                     a.in(tile),
                     b.in(tile),
                     r.length,
                     r.count,
                     is_cached,
                     {to[0].in(tile), to[1].in(tile), to[2].in(tile)}});
  };
}

Schedule::Stage positions_for(TileMemory& memory, const NestLink& link) {
  const Reduction r(memory, link);
  return [r, width = r.terms.strides[std::countr_zero(r.value.reduced)],
          locate = kernels().indexing.locate[index_of(r.dtype)],
          extremes = memory.fresh(r.count * r.size),
          to = Address(memory.place_result(link.value))](TileState& tile) {
    auto* positions = reinterpret_cast<int64_t*>(to.in(tile));
    if (width == 1) {
      r.lines(r.terms.in(tile), r.length, r.length, r.count, extremes.in(tile));
      return locate(r.terms.in(tile), r.length, r.count, extremes.in(tile), positions);
    }
    const auto kernel = r.reducer == static_cast<int>(Reducer::max) ? r.own.argmax : r.own.argmin;
    for (int64_t done = 0; done < r.count; done += width)
      kernel(r.terms.in(tile) + done * r.length * r.size, r.length, width, positions + done);
  };
}

// Each piece of a line leaves a group, and the chunk's total is that of its groups.
void add_split_reduction(Schedule& schedule, TileMemory& memory, const NestLink& link) {
  const Reduction r(memory, link);
  const Address groups = memory[link.value].place;
  const int64_t step = memory.tiling().pieces() * kGroupBytes;
  schedule.stages.emplace_back([=](TileState& tile) {
    for (int64_t line = 0; line < r.count; ++line) {
      r.own.folds[r.reducer](r.terms.in(tile) + line * r.length * r.size, r.length,
                             groups.in(tile) + line * step + tile.piece * kGroupBytes);
    }
  });
  const Place totals{memory.fresh(r.count * r.size), memory.dense(r.value.axes)};
  schedule.closing.emplace_back([=](TileState& tile) {
    r.lines(groups.in(tile), (tile.piece + 1) * kGroupBytes / r.size, step / r.size, r.count,
            totals.in(tile));
  });
  schedule.closing.push_back(
      memory.copy(totals, memory.array_of(link.value), r.value.axes, r.size));
}

}  // namespace

Schedule::Schedule(const Tiling& tiling, std::span<const NestLink> links, const Dims& extents) {
  TileMemory memory(*this, tiling, links, extents);
  for (size_t first = 0, end = 0; first < links.size(); first = end) {
    const NestLink& link = links[end++];
    const Nest::Value& value = memory.value_of(link.value);
    if (link.cheap) {
      while (end < links.size() && share_strips(tiling, link, links[end])) ++end;
      add_strips(*this, memory, links, first, end);
    } else if (value.reduced == 0) {
      stages.push_back(map_for(memory, link));
    } else if (finds_position(value)) {
      stages.push_back(positions_for(memory, link));
    } else if (tiling.is_split(value)) {
      add_split_reduction(*this, memory, link);
    } else if (value.reduced == axis_bit(tiling.lane()) && reducer_of(*value.op) == Reducer::sum) {
      if (!memory.is_placed(link.value))
        stages.push_back(line_sums_for(memory, links.subspan(first)));
    } else if (link.terms == SumOf::squared_differences) {
      stages.push_back(distances_for(memory, link));
    } else {
      stages.push_back(reduction_for(memory, link));
    }
    for (const NestLink& done : links.subspan(first, end - first)) {
      memory.write_out(done.value);
      memory.release(done.value, end);
      for (const int operand : done.operands) memory.release(operand, end);
    }
  }
}

}  // namespace ndb::cpu
