// Runs a formula of several elementwise ops in one pass, as a program would, with no temporaries.
#pragma once

#include "core/small_vector.h"
#include "ops/builder.h"

namespace ndb::build {

class ChainBuilder final : public Recorder {
 public:
  // With fewer elements, running each op costs no more than recording it.
  static constexpr int64_t kFewestElements = 256;
  static constexpr int64_t kFewestTerms = 4096;

  // Whether all that a formula reads is on the host, and some of it is large.
  static bool suits(const Value& x, std::initializer_list<Argument> others,
                    int64_t fewest = kFewestElements);

  Value stand_in_for(const Value& x);
  // `result` comes from the last op.
  Value finish(const Value& result);
  // `out` has its dtype and shape, and overlaps nothing that the formula reads.
  void finish_into(const Value& result, const Value& out);
  Value finish_reduced(const Value& result, const Op& op, const Dims& axes, bool keepdims);

  Value record(const Op& op, const Attributes& attributes,
               std::span<const Argument> arguments) override;
  std::vector<Value> record_all(const Op& op, const Attributes& attributes,
                                std::span<const Argument> arguments) override;
  Value ask(int32_t request, const Value& value, const std::string& text) override;

 private:
  static constexpr int kMostInputs = 12;

  void number_links(const Value& result);
  View layout_of(const Value& result) const;
  Value stored(const View& layout);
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

// The same, written to `out`. Nothing may be traced.
template <class Formula>
void fused_into(const Value& out, const Value& x, std::initializer_list<Argument> others,
                const Formula& formula) {
  if (!ChainBuilder::suits(x, others))
    return void(op<"cast">({formula(x)}, {{"dtype", out.dtype}}, &out));
  ChainBuilder chain;
  chain.finish_into(formula(chain.stand_in_for(x)), out);
}

// The `sum`, `prod`, `max` or `min` of `formula(x)`, which applies at least one op.
template <OpName kName, class Formula>
[[gnu::noinline]] Value reduced(const Value& x, std::initializer_list<Argument> others,
                                const Dims& axes, bool keepdims, const Formula& formula) {
  if (!ChainBuilder::suits(x, others, ChainBuilder::kFewestTerms))
    return op<kName>({formula(x)}, {{"axes", axes}, {"keepdims", keepdims}});
  ChainBuilder chain;
  return chain.finish_reduced(formula(chain.stand_in_for(x)), entry<kName>(), axes, keepdims);
}

inline Value sum_of_products(const Value& a, const Value& b, const Dims& axes, bool keepdims) {
  return reduced<"sum">(a, {b}, axes, keepdims, [&](const Value& each) { return each * b; });
}

}  // namespace ndb::build
