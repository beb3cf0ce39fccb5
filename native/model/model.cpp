#include "model/model.h"

#include <utility>

#include "core/traversal.h"
#include "model/detect.h"
#include "model/inputs.h"
#include "ops/layout.h"

namespace ndb {
namespace {

constexpr int64_t kMostChannels = 4;  // of a picture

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
    fill(padded, 0);
  } else {
    copy_elements(batch.narrowed(0, first + count - 1, 1), padded);
    copy_elements(batch.narrowed(0, first, count), padded.narrowed(0, 0, count));
  }
  return padded;
}

}  // namespace

Model::Model(Manifest manifest, DType dtype, std::unique_ptr<const Programs> programs)
    : manifest_(std::move(manifest)), dtype_(dtype), programs_(std::move(programs)) {
  find_types();
  manifest_.boxes = boxes_in(output_types_, manifest_);
  if (manifest_.preprocess) check_preprocessing();
  for (const Signature& signature : programs_->signatures()) {
    if (manifest_.boxes != Boxes::none) check_boxes(signature);
    if (!manifest_.labels.empty()) check_labels(signature);
  }
}

// Lengths that differ between programs look alike in the model's own output types.
void Model::check_boxes(const Signature& signature) const {
  std::vector<Type> outputs = signature.outputs;
  for (Type& type : outputs) {
    if (manifest_.has_samples()) type.shape[0] = kFree;
  }
  boxes_in(outputs, manifest_);
}

bool Model::takes_mask() const {
  return manifest_.inputs.size() == 2 && input_type(1).shape.size() == 3;
}

void Model::check_preprocessing() const {
  require((manifest_.inputs.size() == 1 || takes_mask()) && !input_type(0).shape.empty(),
          "preprocessing needs a model with one input, or with an image and a mask");
  const std::optional<Dims> sample = preprocessing().sample_shape();
  const auto takes_it = [&](const Signature& signature) {
    return !sample || fits(*sample, signature.inputs[0].shape.from(1));
  };
  require(std::ranges::any_of(programs_->signatures(), takes_it),
          "preprocessing gives samples of shape ", sample.value_or(Dims{}),
          ", but the model takes ", shown(input_type(0).shape));
}

// The other detectors give class numbers, so their count does not show.
void Model::check_labels(const Signature& signature) const {
  if (manifest_.boxes != Boxes::none && manifest_.boxes != Boxes::detr) return;
  const Dims& scores = signature.outputs[0].shape;
  int64_t classes = scores.empty() ? 1 : scores.from(1).product();
  if (manifest_.boxes == Boxes::detr) {
    if (scores.back() == kFree) return;
    classes = scores.back() - 1;
  } else if (!scores.empty()) {
    require(!scores.from(1).contains(kFree), "there are ", manifest_.labels.size(),
            " labels, but the model's output has shape ", shown(output_type(0).shape));
  }
  require(classes == std::ssize(manifest_.labels), "there are ", manifest_.labels.size(),
          " labels, but the model has ", classes, " classes: its output has shape ",
          shown(output_type(0).shape));
}

void Model::find_types() {
  const auto common = [&](auto member, size_t position, bool samples) {
    Type type = (programs_->signatures()[0].*member)[position];
    for (const Signature& each : programs_->signatures()) {
      for (int axis = 0; axis < type.shape.size(); ++axis) {
        if ((each.*member)[position].shape[axis] != type.shape[axis]) type.shape[axis] = kFree;
      }
    }
    if (samples) type.shape[0] = kFree;
    return type;
  };
  for (size_t at = 0; at < manifest_.inputs.size(); ++at) {
    Type& type =
        input_types_.emplace_back(common(&Signature::inputs, at, manifest_.inputs[at].samples));
    // A float32 program may read indices as doubles, but a caller who gave doubles would widen it.
    if (is_float(type.dtype)) type.dtype = dtype_;
  }
  for (size_t at = 0; at < manifest_.outputs.size(); ++at)
    output_types_.push_back(common(&Signature::outputs, at, manifest_.has_samples()));
}

DType Model::dtype_for(std::span<const Array> inputs) const {
  for (size_t at = 0; at < std::min(inputs.size(), manifest_.inputs.size()); ++at) {
    const bool is_narrow =
        real_dtype(programs_->signatures()[0].inputs[at].dtype) == DType::float32;
    if (real_dtype(inputs[at].dtype) == DType::float64 ||
        (is_narrow && changes_integers(inputs[at], DType::float32)))
      return DType::float64;
  }
  return dtype_;
}

std::vector<Array> Model::run_samples(std::span<const Array> inputs) const {
  const Dims taken = manifest_.inputs.empty() ? Dims{} : input_type(0).shape;
  int64_t length = taken.empty() ? kFree : taken[0];
  const int64_t samples = inputs[0].rank() > 0 ? inputs[0].shape[0] : length;
  if (samples > 1 && !taken.empty() && programs_->signatures()[0].inputs[0].shape[0] == kFree &&
      !has_independent_rows(inputs))
    length = 1;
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
      require(outputs[at].shape == type.shape, quoted(manifest_.outputs[at].name), " has shape ",
              outputs[at].shape.from(1), " for one sample and ", type.shape.from(1),
              " for another");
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
