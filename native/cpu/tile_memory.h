// Where a nest's values lie while a schedule is written. It adds the copies that move them.
#pragma once

#include <map>

#include "cpu/schedule.h"

namespace ndb::cpu {

struct Address {
  static constexpr int kScratch = 0;

  int base = kScratch;
  int64_t offset = 0;

  std::byte* in(const TileState& tile) const { return tile.bases[base] + offset; }
};

struct Place : Address {
  Dims strides;  // zero wherever the tile's length is 1
};

class TileMemory {
 public:
  using Axes = Nest::Axes;

  struct State {
    Place place;
    size_t last_reader = 0;  // of the links
    // Of each line there, if its elements were partly added up.
    std::optional<int64_t> folded_length;
    bool is_fetched = false;  // whether some stage brings an array's tile into the cache in time
    std::vector<Place> copies;
    std::optional<Address> repeated;
    std::vector<std::pair<int64_t, int64_t>> buffers;  // their sizes and offsets
  };

  TileMemory(Schedule& schedule, const Tiling& tiling, std::span<const NestLink> links,
             const Dims& extents);

  const Tiling& tiling() const { return tiling_; }
  const Nest::Value& value_of(int value) const { return tiling_.nest.values[value]; }
  State& operator[](int value) { return states_[value]; }
  int64_t extent(int axis) const { return extents_[axis]; }
  int64_t size(int value) const { return size_of(value_of(value).dtype); }
  int64_t count_of(Axes axes) const { return shape_of(axes, extents_).product(); }
  Dims dense(Axes axes) const;
  View view_of(const Dims& strides, Axes axes) const;
  bool is_placed(int value) const { return !states_[value].place.strides.empty(); }
  bool is_cached(int value) const {
    return value_of(value).op != nullptr || lasts(value) || states_[value].is_fetched;
  }
  bool is_uniform(int value, Axes along) const;
  Place array_of(int value) const;

  // The arrays whose next tile these strips should prefetch, in slabs as long as they are.
  struct Fetch {
    int value;
    int64_t slabs;
  };
  std::span<const Fetch> fetched_by(size_t first_link) const;

  // Scratch memory that no other stage uses.
  Address fresh(int64_t bytes);
  // Scratch memory until `release`, which frees a value's once no link from that one on reads it.
  Address take(int owner, int64_t bytes);
  void release(int value, size_t next_link);
  // Room for one strip, which every stage may use.
  Address strip_room(size_t number);

  // With consecutive elements. If that is not the value's array, `write_out` copies it there.
  Place place_result(int value);
  void write_out(int value);

  Schedule::Stage copy(const Place& from, const Place& to, Axes axes, int64_t size) const;
  // The value over these axes, with its elements consecutive.
  Place spread(int value, Axes axes);
  // Gathers an input whose elements do not follow each other along the lanes.
  const Place& along_lanes(int value);
  // A scalar, as a MapKernel takes it.
  Address repeated(int value);

 private:
  static Dims shape_of(Axes axes, Dims extents);
  Place place_number(int value);
  bool unweave(int value);
  void plan_fetching(std::span<const NestLink> links);
  bool is_streamed(int value) const;
  bool lasts(int value) const;
  Address room_for(int value, int64_t bytes);
  void add_fetch(int value, const Schedule::Stage& stage);

  Schedule& schedule_;
  const Tiling& tiling_;
  const Dims& extents_;
  std::vector<State> states_;
  size_t fetching_link_ = SIZE_MAX;
  std::vector<Fetch> fetched_;
  std::map<int64_t, std::vector<int64_t>> spare_;  // offsets of buffers, by size
  std::vector<Address> strip_rooms_;
};

// Adds what runs these cheap links, which share strips (strips.cpp).
void add_strips(Schedule& schedule, TileMemory& memory, std::span<const NestLink> links,
                size_t first, size_t end);

}  // namespace ndb::cpu
