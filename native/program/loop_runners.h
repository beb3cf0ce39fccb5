// How a program runs a loop or a branch: each body is a program of its own.
#pragma once

#include "program/program.h"

namespace ndb {

class LoopRunner {
 public:
  // `node` is one of `graph`'s. What it captures of the graph's numbers and constants becomes its
  // bodies' own.
  static std::unique_ptr<LoopRunner> of(const Graph& graph, const Graph::Node& node, Device device);
  virtual ~LoopRunner() = default;

  // Whether this operand is given by `bind`, if at all, and not by `run`.
  bool holds(size_t operand) const { return operand >= first_captured_ && !is_passed_[operand]; }
  void bind(size_t operand, Weights& weights);

  int64_t room_bytes() const { return room_bytes_; }

  // Takes the row-major operands, and then the results. `room` is scratch memory on the device.
  virtual void run(std::byte* const* data, std::byte* room) const = 0;

 protected:
  LoopRunner(const Graph& graph, const Graph::Node& node, Device device);

  // The offset of a new part of the room. The bodies' arena comes first.
  int64_t take_room(int64_t bytes);
  void add_captured(Starts& starts, std::byte* const* data) const;
  void copy(std::byte* from, std::byte* to, int64_t bytes) const;
  bool is_true(std::byte* test) const;

  std::vector<std::unique_ptr<Program>> bodies_;
  size_t operand_count_;
  int64_t step_work_ = 1;  // of one run of every body, up to kWorkBetweenReports

 private:
  Device device_;
  size_t first_captured_;
  std::vector<bool> is_passed_;  // by operand
  std::vector<size_t> passed_;   // the captured operands that are inputs of the bodies
  std::vector<size_t> bound_;    // and those that are their constants
  int64_t room_bytes_ = 0;
};

// The ops' `run_bodies`.
std::vector<Array> run_at_once(const Op& op, const Attributes& attributes,
                               std::span<const Argument> arguments);

}  // namespace ndb
