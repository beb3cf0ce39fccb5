// Scripts, of which a call takes the first whose guards hold. A batch is split only where the
// graphs for the whole and for the parts prove that this changes nothing.
#include "model/independence.h"
#include "model/inputs.h"
#include "model/programs.h"
#include "ops/builder.h"

namespace ndb {
namespace {

using Owned = std::vector<std::unique_ptr<const Specializer>>;

// A part's largest value stays within this. More would leave the cache, so a longer part is no
// faster than several shorter ones.
constexpr int64_t kLargestValueBytes = 4 << 20;
constexpr int64_t kLongestPart = 4096;
constexpr int64_t kPartGrowth = 8;
constexpr size_t kMostRoutes = 256;

std::vector<Signature> signatures_of(const Owned& scripts) {
  std::vector<Signature> all;
  for (const auto& each : scripts) {
    auto& [inputs, outputs] = all.emplace_back();
    for (const Script::Port& port : each->script().inputs) inputs.push_back(port.type);
    for (const Script::Port& port : each->script().outputs) outputs.push_back(port.type);
  }
  return all;
}

int64_t best_part(const Graph& graph, int64_t samples) {
  int64_t largest = 0;
  for (const Graph::Node& node : graph.nodes)
    largest = std::max(largest, graph.values[node.result].type.bytes() / samples);
  int64_t part = 1;
  while (part < kLongestPart && largest <= kLargestValueBytes / (part * kPartGrowth))
    part *= kPartGrowth;
  return part;
}

// What `find` gives for inputs of these shapes.
template <class Fact, class Find>
Fact remembered(Cache<Fact>& facts, std::span<const Array> inputs, const Find& find) {
  ShapeKey key;
  for (const Array& input : inputs) add_shape(key, input.shape);
  if (const auto known = facts.find(key)) return *known;
  const Fact fact = find();
  facts.add(key, std::make_shared<Fact>(fact), 0);
  return fact;
}

class FreePrograms final : public Programs {
 public:
  FreePrograms(const Manifest& manifest, Owned scripts)
      : Programs(manifest, signatures_of(scripts), scripts[0]->device()),
        scripts_(std::move(scripts)),
        routes_(kMostRoutes, INT64_MAX),
        proofs_(kMostRoutes, INT64_MAX) {
    for (const Signature& each : signatures()) {
      if (!has_samples()) break;
      const int64_t length = each.outputs[0].shape[0];
      takes_one_sample_ = signatures()[0].outputs[0].shape[0] == 1;
      require(length == (takes_one_sample_ ? 1 : kFree),
              "a model's scripts all take one sample, or all take any number");
    }
  }

  std::vector<Array> run(std::span<const Array> inputs) const override {
    const int64_t samples = checked_samples(inputs);
    if (samples == kFree) return run_whole(inputs, kFree);
    if (samples == 0) return for_no_samples(inputs);
    const int64_t part = part_for(inputs, samples);
    if (part == samples) return run_whole(inputs, samples);

    const Choice choice = chosen(rows_of(inputs, 0, part));
    if (!choice.stage->is_last) return run_one_by_one(inputs, samples);
    const std::vector<Array> outputs = new_outputs(program_for(choice, part), samples);
    run_parts(program_for(choice, part), inputs, outputs, 0, part, samples / part);
    if (const int64_t rest = samples % part) {
      run_parts(program_for(chosen(rows_of(inputs, 0, rest)), rest), inputs, outputs,
                samples - rest, rest, 1);
    }
    return outputs;
  }

  std::vector<int64_t> split(std::span<const Array> inputs) const override {
    const int64_t samples = checked_samples(inputs);
    if (samples <= 0) return {};
    const int64_t part = part_for(inputs, samples);
    std::vector<int64_t> parts(samples / part, part);
    if (samples % part > 0) parts.push_back(samples % part);
    return parts;
  }

  // One row's graph may have a form of its own, so that is left to saving, which tried it.
  bool has_independent_rows(std::span<const Array> inputs) const override {
    const int64_t samples = checked_samples(inputs);
    if (samples == kFree) return false;
    if (!has_samples() || samples <= 1 || takes_one_sample_) return has_samples();
    return remembered(proofs_, inputs, [&] {
      const int64_t rows = std::max<int64_t>(samples, 3);
      const std::optional<Closure> whole = graph_for(inputs, rows);
      return whole && gives_same_rows(inputs, {*whole, rows}, 2);
    });
  }

 private:
  struct Choice {
    size_t script;
    std::shared_ptr<const Specializer::Stage> stage;
  };

  // kFree if the inputs differ in that, as two towers' may. The script then has the last word.
  int64_t checked_samples(std::span<const Array> inputs) const {
    check_count(inputs);
    const auto takes_them = [&](const Signature& each) { return accepts(each, inputs); };
    if (std::ranges::none_of(signatures(), takes_them)) refuse_shapes(inputs);
    check_ties(inputs);
    std::optional<int64_t> samples;
    for (size_t at = 0; at < inputs.size() && !takes_one_sample_; ++at) {
      if (!has_samples(at)) continue;
      if (samples && *samples != inputs[at].shape[0]) return kFree;
      samples = inputs[at].shape[0];
    }
    return samples ? *samples : samples_in(inputs);
  }

  // If there are fewer rows, only the shapes may be used.
  std::vector<Array> rows_of(std::span<const Array> inputs, int64_t first, int64_t count) const {
    std::vector<Array> rows(inputs.begin(), inputs.end());
    for (size_t at = 0; at < rows.size(); ++at) {
      if (has_samples(at)) rows[at] = rows[at].viewed(rows[at].narrowed(0, first, count));
    }
    return rows;
  }

  [[noreturn]] void refuse(std::span<const Array> inputs, const Error& error) const {
    const ndb_status status = error.status();
    if (status != NDB_GUARD_FAILED && status != NDB_INVALID_VALUE) throw error;
    fail(NDB_INVALID_VALUE, "the model cannot take ", described(inputs), ": ", error.what());
  }

  // The first script from this one on whose guards on shapes hold. Failing that, the `refusal`.
  Choice chosen(std::span<const Array> inputs, size_t first = 0,
                std::optional<Error> refusal = {}) const {
    try {
      for (size_t at = first; at < scripts_.size(); ++at) {
        if (scripts_.size() > 1 && !accepts(signatures()[at], inputs)) continue;
        auto stage = scripts_[at]->first_stage(inputs);
        if (!stage->refusal) return {at, std::move(stage)};
        if (!refusal) refusal = stage->refusal;
      }
    } catch (const Error& error) {
      refuse(inputs, error);
    }
    refuse(inputs, refusal.value());
  }

  static const Program& program_for(const Choice& choice, int64_t samples) {
    const Program& program = choice.stage->program.value();
    for (size_t at = 0; at < program.graph().outputs.size(); ++at)
      require(program.output_type(at).shape[0] == samples, "output ", at, " lacks the sample axis");
    return program;
  }

  std::vector<Array> run_whole(std::span<const Array> inputs, int64_t samples) const {
    for (Choice choice = chosen(inputs);;) {
      if (choice.stage->is_last && samples != kFree) {
        const Program& program = choice.stage->program.value();
        std::vector<Array> outputs = new_outputs(program, kFree);
        run_parts(program, inputs, outputs, 0, samples, 1);
        return outputs;
      }
      std::vector<Array> converted;
      for (const Type& type : signatures()[choice.script].inputs) {
        const size_t at = converted.size();
        converted.push_back(as_input(inputs[at], type.dtype, name_of(at)));
      }
      try {
        return scripts_[choice.script]->run(converted);
      } catch (const Error& error) {
        if (error.status() != NDB_GUARD_FAILED) throw;
        choice = chosen(inputs, choice.script + 1, error);
      }
    }
  }

  // For scripts that take one sample, and whose shapes depend on its values.
  std::vector<Array> run_one_by_one(std::span<const Array> inputs, int64_t samples) const {
    std::vector<std::vector<Array>> rows(signatures()[0].outputs.size());
    for (int64_t sample = 0; sample < samples; ++sample) {
      for (size_t at = 0; Array& row : run_whole(rows_of(inputs, sample, 1), 1))
        rows[at++].push_back(std::move(row));
    }
    std::vector<Array> outputs;
    for (const std::vector<Array>& each : rows) {
      const std::vector<Argument> operands(each.begin(), each.end());
      outputs.push_back(build::run(build::entry<"concat">(), operands, {{"axis", 0}}));
    }
    return outputs;
  }

  // Many functions refuse an empty batch, so one sample shows what the outputs are like.
  std::vector<Array> for_no_samples(std::span<const Array> inputs) const {
    const Choice choice = chosen(rows_of(inputs, 0, 1));
    if (choice.stage->is_last) return new_outputs(choice.stage->program.value(), 0);
    if (!takes_one_sample_) return run_whole(inputs, 0);
    std::vector<Array> outputs;
    for (Type type : signatures()[choice.script].outputs) {
      std::ranges::replace(type.shape, kFree, 0);
      outputs.push_back(new_array({type.dtype, type.shape.with(0, 0)}, device()));
    }
    return outputs;
  }

  std::optional<Closure> graph_for(std::span<const Array> inputs, int64_t samples) const {
    std::vector<Dims> shapes;
    for (const Array& part : rows_of(inputs, 0, samples)) shapes.push_back(part.shape);
    for (size_t at = 0; at < scripts_.size(); ++at) {
      try {
        if (accepts(signatures()[at], inputs)) return scripts_[at]->graph_for(shapes);
      } catch (const Error& error) {
        if (error.status() == NDB_INTERRUPTED) throw;
        if (error.status() != NDB_GUARD_FAILED) break;  // a run will report it
      }
    }
    return std::nullopt;
  }

  bool gives_same_rows(std::span<const Array> inputs, const Batch& whole, int64_t rows) const {
    std::vector<bool> batched(inputs.size());
    for (size_t at = 0; at < inputs.size(); ++at) batched[at] = has_samples(at);
    const std::optional<Closure> part = graph_for(inputs, rows);
    return part && has_same_rows(whole, {*part, rows}, batched);
  }

  int64_t proved_part(std::span<const Array> inputs, int64_t samples) const {
    const std::optional<Closure> whole = graph_for(inputs, samples);
    if (!whole) return samples;
    const auto serves = [&](int64_t rows) {
      return gives_same_rows(inputs, {*whole, samples}, rows);
    };
    // One row's graph may have a form of its own, and then two rows' may serve.
    const int64_t best = best_part(whole->graph, samples);
    for (const int64_t part : {best, best + 1, best + 2}) {
      if (part >= samples) break;
      if (serves(part) && (samples % part == 0 || serves(samples % part))) return part;
    }
    return samples;
  }

  // How many samples each run takes.
  int64_t part_for(std::span<const Array> inputs, int64_t samples) const {
    if (samples == 1 || takes_one_sample_) return 1;
    return remembered(routes_, inputs, [&] { return proved_part(inputs, samples); });
  }

  Owned scripts_;
  bool takes_one_sample_ = false;
  mutable Cache<int64_t> routes_;
  mutable Cache<bool> proofs_;
};

}  // namespace

std::unique_ptr<const Programs> free_programs(const Manifest& manifest, Owned scripts) {
  return std::make_unique<FreePrograms>(manifest, std::move(scripts));
}

}  // namespace ndb
