#include "model/model.h"

#include <map>
#include <set>
#include <utility>

#include "core/thread_pool.h"
#include "core/traversal.h"
#include "model/detect.h"
#include "model/inputs.h"
#include "ops/layout.h"
#include "script/script.h"

namespace ndb {
namespace {

constexpr int64_t kMostChannels = 4;  // of a picture

template <class TypeOf>
Type common_type(std::span<const std::shared_ptr<const Program>> programs, bool samples,
                 const TypeOf& type_of) {
  Type common = type_of(*programs[0]);
  for (const auto& program : programs) {
    for (int axis = 0; axis < common.shape.size(); ++axis) {
      if (type_of(*program).shape[axis] != common.shape[axis]) common.shape[axis] = kFree;
    }
  }
  if (samples) common.shape[0] = kFree;
  return common;
}

// Marks the cells of a grid over the sample that start on the picture.
Array picture_mask(const Dims& picture, const Dims& sides, const Dims& grid) {
  Array mask = new_array({DType::uint8, {1, grid[0], grid[1]}});
  for (int64_t y = 0; y < grid[0] && grid[1] > 0; ++y) {
    for (int64_t x = 0; x < grid[1]; ++x) {
      mask.as<uint8_t>()[y * grid[1] + x] =
          y * sides[0] < picture[0] * grid[0] && x * sides[1] < picture[1] * grid[1] ? 1 : 0;
    }
  }
  return mask;
}

bool has_channels_last(const Manifest::Port& input, const Dims& sample) {
  if (input.layout.ends_with("HWC")) return true;
  if (input.layout.ends_with("CHW")) return false;
  const bool last = sample[2] <= kMostChannels;
  require(input.layout.empty() && last != (sample[0] <= kMostChannels),
          "the model does not say where the channels are in a sample of shape ", sample,
          "; load or export it with inputs whose layout is NCHW or NHWC");
  return last;
}

// `length` samples from `first` on. Copies of the last stand in for those past the end.
Array padded_samples(const Array& batch, int64_t first, int64_t length) {
  const int64_t count = std::min(length, batch.shape[0] - first);
  if (count == length) return batch.viewed(batch.narrowed(0, first, length));
  Type type = batch.type();
  type.shape[0] = length;
  Array padded = new_array(type, batch.device);
  if (count == 0) {
    clear(padded);
  } else {
    copy_elements(batch.narrowed(0, first + count - 1, 1), padded);
    copy_elements(batch.narrowed(0, first, count), padded.narrowed(0, 0, count));
  }
  return padded;
}

}  // namespace

Model::Model(Manifest manifest, DType dtype, std::vector<std::shared_ptr<const Program>> programs)
    : manifest_(std::move(manifest)), dtype_(dtype), programs_(std::move(programs)) {
  for (const auto& program : programs_) check(*program);
  std::ranges::stable_sort(programs_, std::greater{},
                           [&](const auto& program) { return samples_in(*program); });
  for (const auto& program : programs_) samples_.push_back(samples_in(*program));
  find_types();
  manifest_.boxes = boxes_in(output_types_, manifest_);
  if (manifest_.preprocess) check_preprocessing();
  for (const auto& program : programs_) {
    if (manifest_.boxes != Boxes::none) check_boxes(*program);
    if (!manifest_.labels.empty()) check_labels(*program);
  }
  if (manifest_.has_samples()) check_splitting();
}

// Lengths that differ between programs look alike in the model's own output types.
void Model::check_boxes(const Program& program) const {
  std::vector<Type> outputs;
  for (size_t at = 0; at < manifest_.outputs.size(); ++at) {
    Type& type = outputs.emplace_back(program.output_type(at));
    if (manifest_.has_samples()) type.shape[0] = kFree;
  }
  boxes_in(outputs, manifest_);
}

// Any batch must split over the programs that take its shape, and their rows must fit together.
void Model::check_splitting() const {
  std::map<std::string, std::string> rows_by_inputs;
  for (auto each = programs_.rbegin(); each != programs_.rend(); ++each) {  // fewest samples first
    std::string inputs;
    std::string rows;
    for (size_t at = 0; at < manifest_.inputs.size(); ++at)
      inputs += shown(accepted_shape(**each, at));
    for (size_t at = 0; at < manifest_.outputs.size(); ++at)
      rows += to_text((*each)->output_type(at).shape.from(1));
    const auto [known, is_first] = rows_by_inputs.emplace(inputs, rows);
    require(!is_first || samples_in(**each) == 1,
            "the model has no program for a single sample of shape ", inputs);
    require(known->second == rows, "the programs disagree about the outputs for shape ", inputs);
  }
}

bool Model::takes_mask() const {
  return manifest_.inputs.size() == 2 && input_type(1).shape.size() == 3;
}

void Model::check_preprocessing() const {
  require((manifest_.inputs.size() == 1 || takes_mask()) && !input_type(0).shape.empty(),
          "preprocessing needs a model with one input, or with an image and a mask");
  const std::optional<Dims> sample = preprocessing().sample_shape();
  const auto takes_it = [&](const auto& program) {
    return !sample || program->input_type(0).shape.from(1) == sample;
  };
  require(std::ranges::any_of(programs_, takes_it), "preprocessing gives samples of shape ",
          sample.value_or(Dims{}), ", but the model takes ", shown(input_type(0).shape));
}

// The other detectors give class numbers, so their count does not show.
void Model::check_labels(const Program& program) const {
  if (manifest_.boxes != Boxes::none && manifest_.boxes != Boxes::detr) return;
  const Dims& scores = program.output_type(0).shape;
  int64_t classes = scores.empty() ? 1 : scores.from(1).product();
  if (manifest_.boxes == Boxes::detr) classes = scores.back() - 1;
  require(classes == std::ssize(manifest_.labels), "there are ", manifest_.labels.size(),
          " labels, but the model has ", classes, " classes: its output has shape ",
          shown(output_type(0).shape));
}

void Model::check(const Program& program) const {
  require(program.graph().inputs.size() == manifest_.inputs.size() &&
              program.graph().outputs.size() == manifest_.outputs.size(),
          "a program's inputs and outputs are not those of the manifest");
  const auto check_port = [&](const Manifest::Port& port, const Type& type, const Type& first) {
    require(type.dtype == first.dtype && type.shape.size() == first.shape.size(),
            "the programs disagree about ", quoted(port.name));
    require(!port.samples ||
                (!type.shape.empty() && type.shape[0] > 0 && type.shape[0] == samples_in(program)),
            quoted(port.name), " lacks the sample axis");
  };
  for (size_t at = 0; at < manifest_.inputs.size(); ++at)
    check_port(manifest_.inputs[at], program.input_type(at), programs_[0]->input_type(at));
  for (size_t at = 0; at < manifest_.outputs.size(); ++at)
    check_port(manifest_.outputs[at], program.output_type(at), programs_[0]->output_type(at));
}

void Model::find_types() {
  for (size_t at = 0; at < manifest_.inputs.size(); ++at) {
    Type& type = input_types_.emplace_back(
        common_type(programs_, manifest_.inputs[at].samples,
                    [&](const Program& program) { return program.input_type(at); }));
    // A float32 program may read indices as doubles, but a caller who gave doubles would widen it.
    if (is_float(type.dtype)) type.dtype = dtype_;
  }
  for (size_t at = 0; at < manifest_.outputs.size(); ++at) {
    output_types_.push_back(
        common_type(programs_, manifest_.has_samples(),
                    [&](const Program& program) { return program.output_type(at); }));
  }
}

int64_t Model::samples_in(const Program& program) const {
  const Dims& shape = program.output_type(0).shape;
  return manifest_.has_samples() && !shape.empty() ? shape[0] : 1;
}

int64_t Model::samples_in(std::span<const Array> inputs) const {
  std::optional<size_t> first;
  for (size_t at = 0; at < inputs.size(); ++at) {
    if (!manifest_.inputs[at].samples) continue;
    if (!first) first = at;
    if (inputs[at].shape[0] == inputs[*first].shape[0]) continue;
    fail(NDB_INVALID_VALUE, "input ", quoted(manifest_.inputs[*first].name), " has ",
         inputs[*first].shape[0], " samples, but ", quoted(manifest_.inputs[at].name), " has ",
         inputs[at].shape[0]);
  }
  return first ? inputs[*first].shape[0] : 1;
}

Dims Model::accepted_shape(const Program& program, size_t input) const {
  Dims shape = program.input_type(input).shape;
  if (manifest_.inputs[input].samples) shape[0] = kFree;
  return shape;
}

bool Model::accepts(const Program& program, std::span<const Array> inputs) const {
  for (size_t at = 0; at < inputs.size(); ++at) {
    const Dims& given = inputs[at].shape;
    const Dims& wanted = program.input_type(at).shape;
    if (given.size() != wanted.size()) return false;
    for (int axis = manifest_.inputs[at].samples ? 1 : 0; axis < given.size(); ++axis) {
      if (given[axis] != wanted[axis]) return false;
    }
  }
  return true;
}

void Model::refuse_shapes(std::span<const Array> inputs) const {
  const auto listed = [&](const auto& shape_of) {
    std::string text;
    for (size_t at = 0; at < inputs.size(); ++at)
      text += join(at > 0 ? " with " : "", quoted(manifest_.inputs[at].name), " of shape ",
                   shown(shape_of(at)));
    return text;
  };
  std::set<std::string> choices;
  for (const auto& program : programs_)
    choices.insert(listed([&](size_t at) { return accepted_shape(*program, at); }));
  std::string accepted;
  for (const std::string& choice : choices)
    accepted += join(accepted.empty() ? "" : ", or ", choice);
  fail(NDB_INVALID_VALUE, "the model takes ", accepted, "; got ",
       listed([&](size_t at) { return inputs[at].shape; }));
}

DType Model::dtype_for(std::span<const Array> inputs) const {
  for (size_t at = 0; at < std::min(inputs.size(), manifest_.inputs.size()); ++at) {
    const bool is_narrow = programs_[0]->input_type(at).dtype == DType::float32;
    if (inputs[at].dtype == DType::float64 ||
        (is_narrow && changes_integers(inputs[at], DType::float32)))
      return DType::float64;
  }
  return dtype_;
}

void Model::run_part(const Program& program, std::span<const Array> inputs,
                     std::span<const Array> outputs, int64_t first) const {
  const auto start_of = [&](const View& batch, bool samples) {
    return first > 0 && samples ? batch.at(first * batch.strides[0]) : batch.data;
  };
  Starts starts;
  std::vector<Array> copies;
  for (size_t at = 0; at < inputs.size(); ++at) {
    const Array& input = inputs[at];
    const Manifest::Port& port = manifest_.inputs[at];
    const DType wanted = program.input_type(at).dtype;
    if (input.dtype == wanted && input.device == program.device() && consecutive_count(input) > 0) {
      starts.push_back(start_of(input, port.samples));
      continue;
    }
    const Array part =
        port.samples ? input.viewed(input.narrowed(0, first, samples_in(program))) : input;
    starts.push_back(
        copies.emplace_back(on_device(as_input(part, wanted, port.name), device())).data);
  }
  for (size_t at = 0; at < outputs.size(); ++at)
    starts.push_back(start_of(outputs[at], manifest_.outputs[at].samples));
  program.run(starts);
}

template <class Visit>
void Model::for_each_runs(std::span<const Array> inputs, const Visit& visit) const {
  require(inputs.size() == manifest_.inputs.size(), "the model takes ", manifest_.inputs.size(),
          " inputs, got ", inputs.size());
  std::optional<int64_t> left;
  for (size_t at = 0; at < programs_.size(); ++at) {
    const auto& program = programs_[at];
    const int64_t samples = samples_[at];
    if ((left && *left < samples) || !accepts(*program, inputs)) continue;
    if (!left) left = samples_in(inputs);
    const int64_t count = *left <= samples ? int64_t{*left == samples} : *left / samples;
    *left -= count * samples;
    visit(Runs{program.get(), samples, count});
  }
  if (!left) refuse_shapes(inputs);
}

std::vector<Model::Runs> Model::split(std::span<const Array> inputs) const {
  std::vector<Runs> fitting;
  for_each_runs(inputs, [&](const Runs& runs) { fitting.push_back(runs); });
  return fitting;
}

std::vector<Array> Model::run(std::span<const Array> inputs) const {
  std::vector<Array> outputs;
  outputs.reserve(manifest_.outputs.size());
  int64_t done = 0;
  for_each_runs(inputs, [&](const Runs& part) {
    // The first program that fits gives the outputs' shapes.
    for (size_t at = outputs.size(); at < manifest_.outputs.size(); ++at) {
      Type type = part.program->output_type(at);
      if (manifest_.has_samples()) type.shape[0] = samples_in(inputs);
      outputs.push_back(new_array(type, device()));
    }
    const int64_t runs = part.count;
    const auto run_one = [&](int64_t run) {
      run_part(*part.program, inputs, outputs, done + run * part.samples);
    };
    // A thread that has a run to itself never waits for another between layers.
    const int64_t apart = runs > 1 && device() == Device::cpu ? runs - runs % thread_count() : 0;
    if (apart > 0) parallel_for(apart, run_one);
    for (int64_t run = apart; run < runs; ++run) run_one(run);
    done += runs * part.samples;
  });
  return outputs;
}

std::vector<Array> Model::run_samples(std::span<const Array> inputs) const {
  const Dims taken = manifest_.inputs.empty() ? Dims{} : input_type(0).shape;
  const int64_t length = taken.empty() ? kFree : taken[0];
  const int64_t samples = inputs[0].rank() > 0 ? inputs[0].shape[0] : length;
  const bool splits = length == 1 || (length > 1 && manifest_.has_fixed_samples());
  if (!splits || samples == length) return run(inputs);

  std::vector<Array> outputs;
  // An empty batch needs a run to learn the outputs' shapes.
  for (int64_t first = 0; first < std::max<int64_t>(samples, 1); first += length) {
    std::vector<Array> parts;
    for (const Array& input : inputs) parts.push_back(padded_samples(input, first, length));
    const std::vector<Array> results = run(parts);
    const int64_t count = std::min(length, samples - first);
    for (size_t at = 0; at < results.size(); ++at) {
      Type type = results[at].type();
      require(!type.shape.empty() && type.shape[0] == length, quoted(manifest_.outputs[at].name),
              " lacks the sample axis: it has shape ", type.shape);
      type.shape[0] = samples;
      if (first == 0) outputs.push_back(new_array(type, device()));
      copy_elements(results[at].narrowed(0, 0, count), outputs[at].narrowed(0, first, count));
    }
  }
  return outputs;
}

const Preprocess& Model::preprocessing() const {
  if (!manifest_.preprocess) {
    fail(NDB_INVALID_VALUE,
         "the model does not say how to prepare an image; load or export it with the preprocess "
         "option: imagenet (centre crop, normalised), imagenet-stretch (normalised), mxnet "
         "(stretched, 0 to 255), or settings of your own");
  }
  return *manifest_.preprocess;
}

Array Model::preprocess(const Array& pixels) const {
  return preprocessing().apply(pixels, input_type(0).dtype);
}

std::vector<Array> Model::run_sample(const Array& sample, const Dims& picture) const {
  View batch = sample.laid_out({1}, {0});
  for (int axis = 0; axis < sample.rank(); ++axis) {
    batch.shape.push_back(sample.shape[axis]);
    batch.strides.push_back(sample.strides[axis]);
  }
  std::vector<Array> inputs{sample.viewed(batch)};
  if (takes_mask()) {
    const std::string& name = manifest_.inputs[1].name;
    require(name.find("mask") != std::string::npos || name.find("Mask") != std::string::npos,
            "an image does not give the model's second input, ", quoted(name),
            ". If that is a mask, with 1 on the picture and 0 on padding, load or export the model "
            "with inputs that call it pixel_mask");
    const Dims sides = sides_of(sample.shape);
    Dims grid = input_type(1).shape.from(1);
    if (grid.contains(kFree)) grid = sides;
    inputs.push_back(picture_mask(picture, sides, grid));
  }
  return run_samples(inputs);
}

std::vector<Array> Model::run_image(const Array& pixels) const {
  const Array sample = preprocess(pixels);
  const auto [rows, columns] = preprocessing().placement(pixels.shape);
  return run_sample(sample, {rows.count, columns.count});
}

Dims Model::sides_of(const Dims& sample) const {
  require(sample.size() == 2 || sample.size() == 3,
          "one sample of an image has two or three axes, got shape ", sample);
  require(!manifest_.inputs.empty(), "the model has no input for an image");
  if (sample.size() == 2) return sample;
  const bool last = manifest_.preprocess ? manifest_.preprocess->channels_last()
                                         : has_channels_last(manifest_.inputs[0], sample);
  return last ? sample.first(2) : sample.from(1);
}

}  // namespace ndb
