#include "model/loader.h"

#include "files/npy.h"
#include "ops/snapshot.h"
#include "program/indices.h"
#include "program/winograd.h"

namespace ndb {
namespace {

constexpr int64_t kMostLines = int64_t{1} << 20;

void check_scalar_indices(const Graph& graph) {
  for (const auto& [value, length] : indexed_lengths(graph)) {
    const auto& [type, name, number] = graph.values[value];
    if (!number) continue;
    const Array index = new_array(type);
    number->write(type.dtype, index.data);
    check_indices(index, length);
  }
}

// Whichever rule an entry breaks, the fault is the file's, and not a type or index of the caller's.
template <class Body>
void reading(std::string_view prefix, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    fail(error.status() == NDB_OUT_OF_MEMORY ? error.status() : NDB_INVALID_VALUE, prefix,
         error.what());
  }
}

}  // namespace

void Loader::allow_winograd() {
  require(!manifest_, "Winograd convolution must be allowed before the first entry");
  winograd_ = true;
}

void Loader::set_device(Device device) {
  require(!manifest_, "the device must be chosen before the first entry");
  backend_for(device);
  device_ = device;
}

void Loader::supply(std::span<const std::byte> entry) {
  require(!done(), "the model is already loaded");
  const std::string_view text(reinterpret_cast<const char*>(entry.data()), entry.size());
  if (!manifest_) return take_manifest(text);
  if (!model_) return reading("", [&] { take_program(text); });
  reading(quoted(wanted()) + ": ", [&] { supply(freeze(read_npy(entry))); });
}

void Loader::supply(const Array& constant) {
  require(!done() && model_.has_value(), "the model does not want an array now");
  Weights weights(constant, device_);
  for (const Use& use : uses_.at(wanted())) use(constant, weights);
  wanted_.pop_front();
}

void Loader::take_manifest(std::string_view text) {
  Manifest manifest = parse_manifest(text);
  const DType own = manifest.programs[0].dtype;
  const DType dtype = dtype_.value_or(own);
  if (!is_float(dtype)) fail(NDB_INVALID_TYPE, "a model runs in float32 or float64, not ", dtype);
  std::deque<std::string> paths;
  for (const Manifest::ProgramEntry& program : manifest.programs) {
    if (program.dtype == dtype) paths.push_back(program.path);
  }
  if (paths.empty()) {
    fail(NDB_INVALID_TYPE, "the file holds only ", own, ", so it cannot compute in ", dtype,
         dtype == DType::float64 ? ", as doubles and large integers need" : "",
         ". Export the original model again in ", dtype, ", or ask for ", own,
         " to have float inputs converted");
  }
  dtype_ = dtype;
  wanted_ = std::move(paths);
  manifest_ = std::move(manifest);
}

void Loader::take_program(std::string_view text) {
  text_bytes_ += std::ssize(text);
  text_lines_ += std::ranges::count(text, '\n');
  require(text_bytes_ <= kMostTextBytes && text_lines_ <= kMostLines,
          "a model's programs in one dtype have at most ", kMostLines, " lines and ",
          kMostTextBytes, " bytes in all");
  texts_.emplace_back(wanted(), text);
  if (wanted_.size() == 1) build_programs();
  wanted_.pop_front();
}

void Loader::build_programs() {
  model_.emplace(manifest_.value(), dtype_.value(),
                 is_script(texts_[0].second) ? build_scripts() : build_graphs());
  texts_.clear();
}

std::unique_ptr<const Programs> Loader::build_graphs() {
  std::vector<std::unique_ptr<const Program>> programs;
  for (const auto& [path, text] : texts_) {
    Graph graph = parse_graph(text, quoted(path));
    check_size(graph, quoted(path));
    reading(quoted(path) + ": ", [&] { check_scalar_indices(graph); });
    auto program = std::make_unique<Program>(
        winograd_ ? with_winograd(std::move(graph)) : std::move(graph), device_);
    want_constants(*program);
    programs.push_back(std::move(program));
  }
  return fixed_programs(manifest_.value(), std::move(programs));
}

std::unique_ptr<const Programs> Loader::build_scripts() {
  std::vector<std::unique_ptr<const Specializer>> scripts;
  for (const auto& [path, text] : texts_) {
    auto made = std::make_unique<Specializer>(parse_script(text, quoted(path)),
                                              Specializer::Options{device_, winograd_, true});
    for (size_t at = 0; at < made->script().constants.size(); ++at) {
      want(made->script().constants[at].name,
           [script = made.get(), at](const Array& values, Weights&) { script->bind(at, values); });
    }
    scripts.push_back(std::move(made));
  }
  return free_programs(manifest_.value(), std::move(scripts));
}

void Loader::want(const std::string& constant, Use use) {
  const std::string entry = join("constants/", constant, ".npy");
  if (!uses_.contains(entry)) wanted_.push_back(entry);
  uses_[entry].push_back(std::move(use));
}

void Loader::want_constants(Program& program) {
  const Graph& graph = program.graph();
  const auto lengths = indexed_lengths(graph);
  for (size_t at = 0; at < graph.constants.size(); ++at) {
    const auto indexed = lengths.find(graph.constants[at]);
    const int64_t length = indexed == lengths.end() ? -1 : indexed->second;
    want(graph.values[graph.constants[at]].name,
         [&program, at, length](const Array& values, Weights& weights) {
           program.bind(at, weights);
           if (length >= 0) check_indices(values, length);
         });
  }
}

const Model& Loader::model() const {
  if (!done() || !model_) fail(NDB_INVALID_VALUE, "the model is not fully loaded");
  return *model_;
}

}  // namespace ndb
