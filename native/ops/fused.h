// Runs a formula of several elementwise ops in one pass, as a program would, with no temporaries.
#pragma once

#include "core/small_vector.h"
#include "ops/builder.h"

namespace ndb::build {

class ChainBuilder final : public Recorder {
 public:
  // Whether the formula's array, and all else that it reads, are floats or numbers on the host.
  static bool suits(const Value& x, std::initializer_list<Argument> others);

  Value stand_in_for(const Value& x);
  // `result` comes from the last op.
  Value finish(const Value& result);

  Value record(const Op& op, const Attributes& attributes,
               std::span<const Argument> arguments) override;
  std::vector<Value> record_all(const Op& op, const Attributes& attributes,
                                std::span<const Argument> arguments) override;
  Value ask(int32_t request, const Value& value, const std::string& text) override;

 private:
  static constexpr int kMostInputs = 10;

  int add_input(const Array& array);
  int add_link(const Link& link);
  int operand_for(const Argument& argument, DType dtype);

  // While it is being built, a link's number is counted down from -1.
  SmallVector<View, kMostInputs> inputs_;
  SmallVector<std::shared_ptr<Buffer>, kMostInputs> buffers_;
  std::array<uint64_t, kMostInputs> numbers_;
  SmallVector<Link, 16> links_;
};

// `formula(x)`, with the same bits. It may read `others` too, and applies only elementwise ops.
template <class Formula>
[[gnu::noinline]] Value fused(const Value& x, std::initializer_list<Argument> others,
                              const Formula& formula) {
  if (!ChainBuilder::suits(x, others)) return formula(x);
  ChainBuilder chain;
  return chain.finish(formula(chain.stand_in_for(x)));
}

}  // namespace ndb::build
