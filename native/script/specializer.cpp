#include "script/specializer.h"

#include "core/caller.h"
#include "core/words.h"
#include "program/winograd.h"

namespace ndb {
namespace {

constexpr size_t kMostStages = 128;
constexpr int64_t kMostStageBytes = int64_t{64} << 20;
// A plan's own size, roughly, for each of its places.
constexpr int64_t kBytesPerPlace = 2048;
// Smaller weights cost little to keep in both forms.
constexpr int64_t kFewestPackedElements = 1024;

bool is_literal(const Term& term) {
  return term.kind == Term::Kind::literal ||
         (term.kind == Term::Kind::list && std::ranges::all_of(term.items, is_literal));
}

Attributes literal_attributes(const Statement& statement) {
  Attributes attributes;
  for (const auto& [name, term] : statement.attributes) {
    Dims values;
    for (const Term& item : term.items) values.push_back(functions::integer_of(item.literal));
    attributes.set(name, values);
  }
  return attributes;
}

void add_slot(ShapeKey& key, const Frame::Slot& slot) {
  if (const auto* array = std::get_if<Value>(&slot)) return add_shape(key, array->shape);
  const auto& number = std::get<Scalar>(slot);
  number.write(number.dtype(), &key.emplace_back(0));
}

// Constants are on the host, wherever the data is.
void run_with_transfers(Frame& frame, const Script& script, size_t position) {
  struct Allowed {
    bool outer = allow_transfers(true);
    ~Allowed() { allow_transfers(outer); }
  } const allowed;
  frame.run(script, position);
}

}  // namespace

void add_shape(ShapeKey& key, const Dims& shape) {
  key.push_back(shape.size());
  for (const int64_t length : shape) key.push_back(length);
}

std::vector<Array> run_program(const Program& program, std::span<const Array> inputs) {
  if (program.is_long()) CallerScope::before_long_work();
  Starts starts;
  std::vector<Array> copies;
  for (const Array& input : inputs)
    starts.push_back(program.start_of(starts.size(), input, copies));
  std::vector<Array> outputs;
  outputs.reserve(program.graph().outputs.size());
  for (size_t at = 0; at < program.graph().outputs.size(); ++at)
    starts.push_back(
        outputs.emplace_back(new_array(program.output_type(at), program.device())).data);
  program.run(starts);
  return outputs;
}

// A stage while it is being replayed.
struct Specializer::Trace {
  GraphBuilder builder;
  Frame frame;
  std::vector<int> taken;
  std::vector<size_t> packed;  // the constants that have no plain elements
  size_t position = 0;

  void take(int slot, const Type& type) {
    taken.push_back(slot);
    frame.slots.insert_or_assign(slot, builder.input(type));
  }
};

Specializer::Specializer(Script script, const Options& options)
    : script_(std::move(script)),
      options_(options),
      constants_(script_.constants.size()),
      readers_(script_.last_reads.size()),
      stages_(kMostStages, kMostStageBytes),
      rearranged_(4 * constants_.size(), INT64_MAX) {
  require(script_.parameters.empty(), "only a function of a script has parameters");
  backend_for(options.device);
  for (const Statement& statement : script_.statements) {
    for (const int slot : statement.reads) readers_[slot].push_back(&statement);
  }
}

// The products whose weights it is, if it is nothing else and no length decides its forms.
std::optional<std::vector<const Statement*>> Specializer::packers_of(
    const Script::Port& constant) const {
  const auto packs = [&](const Statement* reader) {
    const auto is_fixed = [](const auto& attribute) { return is_literal(attribute.second); };
    return reader->kind == Statement::Kind::op && reader->op->product != ProductKind::none &&
           reader->arguments.size() >= 2 && reader->arguments[1].slot == constant.slot &&
           std::ranges::count(reader->reads, constant.slot) == 1 &&
           std::ranges::all_of(reader->attributes, is_fixed) &&
           reader->types[0].dtype == constant.type.dtype;
  };
  const std::vector<const Statement*>& readers = readers_[constant.slot];
  if (constant.type.shape.product() < kFewestPackedElements ||
      script_.last_reads[constant.slot] == script_.statements.size() ||
      !std::ranges::all_of(readers, packs))
    return std::nullopt;
  return readers;
}

void Specializer::bind(size_t position, const Array& values) {
  const Script::Port& port = script_.constants[position];
  require(values.type() == port.type, "constant ", quoted(port.name), " must be ", port.type,
          ", got ", values.type());
  Constant& constant = constants_[position];
  constant.weights = std::make_shared<Weights>(values, device());
  const auto packers = packers_of(port);
  bool follows_lengths = false;
  const auto pack = [&](const Statement* product) {
    const Op& op = *product->op;
    const Attributes attributes = literal_attributes(*product);
    const auto packing = packing_at_any_size(op, attributes, port.type, backend_for(device()));
    if (!packing) return false;
    if (options_.winograd && suits_winograd(op, attributes, port.type.shape)) {
      follows_lengths = true;
    } else {
      constant.weights->packed(*packing, op, attributes);
    }
    return true;
  };
  if (packers && std::ranges::all_of(*packers, pack)) {
    if (!follows_lengths) return constant.weights->keep_only_forms();
    constant.weights = std::make_shared<Weights>(Weights(values, Device::cpu).plain(), device());
    return constant.weights->prefer_forms();
  }
  constant.values = Weights(values, Device::cpu).plain();
  constant.weights = std::make_shared<Weights>(*constant.values, device());
  constants_by_start_.emplace(constant.values->data, position);
}

void Specializer::start(Trace& trace, std::span<const Dims> shapes) const {
  require(shapes.size() == script_.inputs.size(), "the program takes ", script_.inputs.size(),
          " inputs, got ", shapes.size());
  Values arrays;
  for (const Script::Port& input : script_.inputs) {
    trace.taken.push_back(input.slot);
    arrays.push_back(trace.builder.input({input.type.dtype, shapes[arrays.size()]}));
  }
  for (size_t at = 0; at < constants_.size(); ++at)
    arrays.push_back(constants_[at].values ? Value(*constants_[at].values) : stand_in(trace, at));
  trace.frame = Frame(script_, arrays, {});
}

// An input of the graph, after those that are taken, which `finish` turns into a constant.
Value Specializer::stand_in(Trace& trace, size_t constant) const {
  trace.packed.push_back(constant);
  return trace.builder.input(script_.constants[constant].type);
}

void Specializer::advance(Trace& trace) const {
  try {
    for (; trace.position < script_.statements.size(); ++trace.position)
      trace.frame.run(script_, trace.position);
  } catch (const NeedsValue&) {  // NOLINT(bugprone-empty-catch): the stage ends here
  }
}

std::optional<Closure> Specializer::graph_for(std::span<const Dims> shapes) const {
  Trace trace;
  start(trace, shapes);
  advance(trace);
  if (trace.position < script_.statements.size()) return std::nullopt;
  return trace.builder.finish(trace.frame.outputs(script_));
}

std::shared_ptr<Weights> Specializer::weights_for(const Value& captured, int64_t& new_bytes) const {
  const auto found = constants_by_start_.find(captured.data);
  if (found == constants_by_start_.end() ||
      captured.type().bytes() != constants_[found->second].weights->type().bytes()) {
    new_bytes += captured.type().bytes();
    return std::make_shared<Weights>(captured, device());
  }
  const Constant& constant = constants_[found->second];
  if (captured.type() == constant.weights->type() && captured.is_row_major())
    return constant.weights;
  ShapeKey key;
  key.push_back(reinterpret_cast<intptr_t>(captured.data));
  key.push_back(index_of(captured.dtype));
  add_shape(key, captured.shape);
  add_shape(key, captured.strides);
  std::shared_ptr<Weights> weights = rearranged_.find(key);
  if (!weights) rearranged_.add(key, weights = std::make_shared<Weights>(captured, device()), 0);
  return weights;
}

std::shared_ptr<Specializer::Stage> Specializer::finish(Trace& trace) const {
  auto stage = std::make_shared<Stage>();
  stage->taken = trace.taken;
  stage->end = trace.position;
  stage->is_last = trace.position == script_.statements.size();
  Values outputs = stage->is_last ? trace.frame.outputs(script_) : Values();
  for (const auto& [slot, held] : trace.frame.slots) {
    if (stage->is_last || script_.last_reads[slot] < trace.position) continue;
    const auto* array = std::get_if<Value>(&held);
    if (array == nullptr || !array->traced()) {
      stage->known.slots.emplace(slot, held);
      if (array != nullptr && !array->buffer->frozen()) stage->bytes += array->buffer->bytes();
    } else if (std::ranges::count(trace.taken, slot) > 0) {
      stage->kept.push_back(slot);
    } else if (!is_packed_only(slot)) {
      stage->given.push_back(slot);
      outputs.push_back(*array);
    }
  }
  auto [graph, captured] = trace.builder.finish(outputs);
  graph.constants.insert(graph.constants.end(), graph.inputs.begin() + std::ssize(trace.taken),
                         graph.inputs.end());
  graph.inputs.resize(trace.taken.size());
  if (options_.limited) check_size(graph, "for these lengths");
  Program& program = stage->program.emplace(
      options_.winograd ? with_winograd(std::move(graph)) : std::move(graph), device());
  stage->bytes += program.place_count() * kBytesPerPlace;
  for (size_t at = 0; at < captured.size(); ++at)
    program.bind(at, *weights_for(captured[at], stage->bytes));
  for (size_t at = 0; at < trace.packed.size(); ++at)
    program.bind(captured.size() + at, *constants_[trace.packed[at]].weights);
  return stage;
}

bool Specializer::is_packed_only(int slot) const {
  const auto found = std::ranges::find(script_.constants, slot, &Script::Port::slot);
  return found != script_.constants.end() && !constants_[found - script_.constants.begin()].values;
}

template <class Start>
std::shared_ptr<const Specializer::Stage> Specializer::stage_for(std::span<const int64_t> key,
                                                                 const Start& start) const {
  std::shared_ptr<Stage> stage = stages_.find(key);
  if (!stage) {
    CallerScope::before_long_work();
    try {
      Trace trace;
      start(trace);
      advance(trace);
      stage = finish(trace);
    } catch (const Error& error) {
      if (error.status() != NDB_GUARD_FAILED) throw;
      stage = std::make_shared<Stage>();
      stage->refusal = error;
    }
    stages_.add(key, stage, stage->bytes);
  }
  return stage;
}

std::shared_ptr<const Specializer::Stage> Specializer::first_stage(
    std::span<const Array> inputs) const {
  ShapeKey key;
  for (const Array& input : inputs) add_shape(key, input.shape);
  return stage_for(key, [&](Trace& trace) {
    std::vector<Dims> shapes;
    for (const Array& input : inputs) shapes.push_back(input.shape);
    start(trace, shapes);
  });
}

std::vector<Array> Specializer::run(std::span<const Array> inputs) const {
  std::shared_ptr<const Stage> stage = first_stage(inputs);
  for (size_t at = 0; at < inputs.size(); ++at)
    require(inputs[at].dtype == script_.inputs[at].type.dtype, "input ", at, " must be ",
            script_.inputs[at].type.dtype, ", got ", inputs[at].dtype);
  if (stage->is_last) return run_program(*stage->program, inputs);
  ShapeKey key;
  for (const Array& input : inputs) add_shape(key, input.shape);
  std::vector<Array> taken;
  for (const Array& input : inputs) taken.push_back(on_device(input, device()));
  for (;;) {
    if (stage->refusal) throw Error(*stage->refusal);
    std::vector<Array> outputs = run_program(*stage->program, taken);
    if (stage->is_last) return outputs;

    // The statement that needs a value runs by itself. What it gives selects the next stage.
    Frame frame = stage->known;
    std::map<int, Array> data;
    for (size_t at = 0; at < taken.size(); ++at) {
      if (std::ranges::count(stage->kept, stage->taken[at]) > 0)
        data.emplace(stage->taken[at], std::move(taken[at]));
    }
    for (size_t at = 0; at < outputs.size(); ++at)
      data.emplace(stage->given[at], std::move(outputs[at]));
    const Statement& statement = script_.statements[stage->end];
    for (const int slot : statement.reads) {
      if (data.contains(slot)) frame.slots.emplace(slot, Value(data.at(slot)));
    }
    run_with_transfers(frame, script_, stage->end);
    std::erase_if(data,
                  [&](const auto& each) { return script_.last_reads[each.first] <= stage->end; });
    key.push_back(kFree);
    for (const int slot : statement.results) {
      if (!frame.slots.contains(slot)) continue;
      add_slot(key, frame.slots.at(slot));
      if (const auto* array = std::get_if<Value>(&frame.slots.at(slot))) data.emplace(slot, *array);
    }

    const size_t next = stage->end + 1;
    stage = stage_for(key, [&](Trace& trace) {
      trace.frame = std::move(frame);
      trace.position = next;
      for (const auto& [slot, array] : data) trace.take(slot, array.type());
      for (size_t at = 0; at < constants_.size(); ++at) {
        if (!constants_[at].values)
          trace.frame.slots.emplace(script_.constants[at].slot, stand_in(trace, at));
      }
    });
    taken.clear();
    for (auto& [slot, array] : data) taken.push_back(std::move(array));
  }
}

}  // namespace ndb
