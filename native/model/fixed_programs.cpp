// Graphs for fixed shapes. A batch is split over the longest that fit.
#include <map>

#include "model/programs.h"

namespace ndb {
namespace {

using Owned = std::vector<std::unique_ptr<const Program>>;

std::vector<Signature> signatures_of(const Owned& programs) {
  std::vector<Signature> all;
  for (const auto& program : programs) {
    auto& [inputs, outputs] = all.emplace_back();
    const Graph& graph = program->graph();
    for (const int value : graph.inputs) inputs.push_back(graph.values[value].type);
    for (const int value : graph.outputs) outputs.push_back(graph.values[value].type);
  }
  return all;
}

class FixedPrograms final : public Programs {
 public:
  FixedPrograms(const Manifest& manifest, Owned programs)
      : Programs(manifest, signatures_of(programs), programs[0]->device()) {
    for (const Signature& signature : signatures()) {
      const int64_t samples = has_samples() ? signature.outputs[0].shape[0] : 1;
      choices_.push_back({std::move(programs[choices_.size()]), &signature, samples});
    }
    std::ranges::stable_sort(choices_, std::greater{}, &Choice::samples);
    if (has_samples()) check_splitting();
  }

  std::vector<Array> run(std::span<const Array> inputs) const override {
    std::vector<Array> outputs;
    int64_t done = 0;
    for_each_choice(inputs, [&](const Choice& choice, int64_t count) {
      if (outputs.empty())
        outputs = new_outputs(*choice.program, has_samples() ? samples_in(inputs) : kFree);
      run_parts(*choice.program, inputs, outputs, done, choice.samples, count);
      done += count * choice.samples;
    });
    return outputs;
  }

  std::vector<int64_t> split(std::span<const Array> inputs) const override {
    std::vector<int64_t> parts;
    for_each_choice(inputs, [&](const Choice& choice, int64_t count) {
      parts.insert(parts.end(), count, choice.samples);
    });
    return parts;
  }

  // Saving proved it.
  bool has_independent_rows(std::span<const Array> inputs) const override {
    for_each_choice(inputs, [](const Choice&, int64_t) {});
    return has_samples();
  }

 private:
  struct Choice {
    std::unique_ptr<const Program> program;
    const Signature* signature;
    int64_t samples;
  };

  // Any batch must split over the programs that take its shape, and their rows must fit together.
  void check_splitting() const {
    std::map<std::string, std::string> rows_by_inputs;
    for (auto each = choices_.rbegin(); each != choices_.rend(); ++each) {
      std::string inputs;
      std::string rows;
      for (size_t at = 0; at < each->signature->inputs.size(); ++at)
        inputs += shown(accepted_shape(*each->signature, at));
      for (const Type& output : each->signature->outputs) rows += to_text(output.shape.from(1));
      const auto [known, is_first] = rows_by_inputs.emplace(inputs, rows);
      require(!is_first || each->samples == 1,
              "the model has no program for a single sample of shape ", inputs);
      require(known->second == rows, "the programs disagree about the outputs for shape ", inputs);
    }
  }

  // Calls visit(choice, runs) for the first that takes the inputs' shapes, and for each later one
  // that has a part to run.
  template <class Visit>
  void for_each_choice(std::span<const Array> inputs, const Visit& visit) const {
    check_count(inputs);
    std::optional<int64_t> left;
    for (const Choice& choice : choices_) {
      const int64_t samples = choice.samples;
      if ((left && *left < samples) || !accepts(*choice.signature, inputs)) continue;
      if (!left) left = samples_in(inputs);
      const int64_t count = *left <= samples ? int64_t{*left == samples} : *left / samples;
      *left -= count * samples;
      visit(choice, count);
    }
    if (!left) refuse_shapes(inputs);
  }

  std::vector<Choice> choices_;  // most samples first
};

}  // namespace

std::unique_ptr<const Programs> fixed_programs(const Manifest& manifest, Owned programs) {
  return std::make_unique<FixedPrograms>(manifest, std::move(programs));
}

}  // namespace ndb
