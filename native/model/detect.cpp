#include "model/detect.h"

#include <cmath>

#include "ops/builder.h"

namespace ndb {
namespace {

// Its box is in pixels of the sample until it is placed on the image.
struct Object {
  double index;
  double score;
  std::array<double, 4> box;  // left, top, right, bottom
};
constexpr int64_t kFields = 6;

// The rows of one sample's output.
class Table {
 public:
  explicit Table(const Array& output) : values_(as_row_major(output, DType::float64)) {}

  int64_t rows() const { return values_.shape[1]; }
  std::span<const double> operator[](int64_t row) const {
    return {values_.as<double>() + row * values_.shape[2], static_cast<size_t>(values_.shape[2])};
  }

 private:
  Array values_;
};

// The sides of a height and a width, in the order of a box's numbers.
double side_for(const Dims& sides, int corner) {
  return static_cast<double>(sides[1 - corner % 2]);
}

// Centres and sizes are fractions of the picture, without any padding around it.
std::vector<Object> read_detr(std::span<const Array> outputs, const Dims& picture) {
  const Table shares(build::op<"softmax">({outputs[0]}, {{"axis", 2}}));
  const Table boxes(outputs[1]);
  std::vector<Object> objects;
  for (int64_t row = 0; row < boxes.rows(); ++row) {
    const auto classes = shares[row].first(shares[row].size() - 1);  // the last is "no object"
    const auto best = std::ranges::max_element(classes);
    Object object{static_cast<double>(best - classes.begin()), *best, {}};
    for (int corner = 0; corner < 4; ++corner) {
      const double reach = boxes[row][2 + corner % 2] * (corner < 2 ? -0.5 : 0.5);
      object.box[corner] = (boxes[row][corner % 2] + reach) * side_for(picture, corner);
    }
    objects.push_back(object);
  }
  return objects;
}

std::vector<Object> read_gluoncv(std::span<const Array> outputs) {
  const Table indices(outputs[0]);
  const Table scores(outputs[1]);
  const Table boxes(outputs[2]);
  std::vector<Object> objects(boxes.rows());
  for (int64_t row = 0; row < boxes.rows(); ++row) {
    objects[row] = {indices[row][0], scores[row][0], {}};
    std::ranges::copy(boxes[row], objects[row].box.begin());
  }
  return objects;
}

// Corners are fractions of the whole sample.
std::vector<Object> read_multibox(const Array& output, const Dims& sides) {
  const Table table(output);
  std::vector<Object> objects(table.rows());
  for (int64_t row = 0; row < table.rows(); ++row) {
    objects[row] = {table[row][0], table[row][1], {}};
    for (int corner = 0; corner < 4; ++corner)
      objects[row].box[corner] = table[row][2 + corner] * side_for(sides, corner);
  }
  return objects;
}

void check_index(double index, const Manifest& manifest) {
  require(index == std::floor(index) && index <= std::numeric_limits<int32_t>::max(),
          "the model gave a class that is no whole number, so its outputs do not have the ",
          kBoxesNames.at(static_cast<size_t>(manifest.boxes)), " form");
  require(manifest.labels.empty() || index < static_cast<double>(manifest.labels.size()),
          "there are ", manifest.labels.size(), " labels, but the model has at least ",
          static_cast<int64_t>(index) + 1, " classes");
}

// Undoes the crop and the resizing. False for a box that misses the image.
bool place(Object& object, const std::array<Extent, 2>& placement, const Dims& image) {
  for (int corner = 0; corner < 4; ++corner) {
    const Extent& extent = placement[1 - corner % 2];
    const double side = side_for(image, corner);
    const double at = (object.box[corner] + static_cast<double>(extent.first)) *
                      (side / static_cast<double>(extent.length));
    if (std::isnan(at) || (corner < 2 ? at >= side : at <= 0)) return false;
    object.box[corner] = std::clamp(at, 0.0, side);
  }
  return true;
}

void check_call(const Model& model, double threshold) {
  require(model.manifest().boxes != Boxes::none,
          "the model does not say how its outputs describe boxes; load or export it with the boxes "
          "option: detr, gluoncv or multibox");
  require(threshold >= 0 && threshold <= 1, "threshold must be from 0 to 1");
}

// Loading could not compare the lengths that are free.
void check_tables(std::span<const Array> outputs, const Manifest& manifest) {
  std::vector<Type> types;
  for (const Array& output : outputs) {
    types.push_back(output.type());
    require(output.shape[0] == 1 && output.shape[1] == outputs[0].shape[1],
            "a detector gives the same boxes for one sample in each output, but this model gives "
            "shapes ",
            outputs[0].shape, " and ", output.shape);
  }
  boxes_in(types, manifest);
}

Array detect(const Model& model, const Array& sample, const std::array<Extent, 2>& placement,
             const Dims& image, double threshold) {
  const Dims picture{placement[0].count, placement[1].count};
  std::vector<Array> outputs = model.run_sample(sample, picture);
  check_tables(outputs, model.manifest());
  for (Array& output : outputs) output = on_device(output, Device::cpu);
  const Boxes form = model.manifest().boxes;
  std::vector<Object> objects;
  if (form == Boxes::detr) objects = read_detr(outputs, picture);
  if (form == Boxes::gluoncv) objects = read_gluoncv(outputs);
  if (form == Boxes::multibox) objects = read_multibox(outputs[0], model.sides_of(sample.shape));

  std::vector<Object> kept;
  for (Object& object : objects) {
    if (object.index < 0) continue;  // suppressed, or padding
    check_index(object.index, model.manifest());
    if (object.score >= threshold && place(object, placement, image)) kept.push_back(object);
  }
  std::ranges::stable_sort(kept, std::greater{}, &Object::score);
  Array rows = new_array({DType::float64, {std::ssize(kept), kFields}});
  double* next = rows.as<double>();
  for (const Object& object : kept) {
    *next++ = object.index;
    *next++ = object.score;
    next = std::ranges::copy(object.box, next).out;
  }
  return rows;
}

// Whether the outputs are tables of the same rows, with these widths. 0 stands for two or more.
// A free width may turn out right, which is enough if the form is declared.
bool are_tables(std::span<const Type> outputs, const Dims& widths, const Manifest& manifest) {
  if (std::ssize(outputs) != widths.size()) return false;
  for (int at = 0; at < widths.size(); ++at) {
    const Dims& shape = outputs[at].shape;
    if (shape.size() != 3 || shape.first(2) != outputs[0].shape.first(2) ||
        (std::abs(shape[0]) != 1 && !manifest.has_fixed_samples()))
      return false;
    if (shape[2] == kFree && manifest.boxes != Boxes::none) continue;
    if (widths[at] == 0 ? shape[2] < 2 : shape[2] != widths[at]) return false;
  }
  return is_float(outputs.back().dtype);
}

}  // namespace

Boxes boxes_in(std::span<const Type> outputs, const Manifest& manifest) {
  const Boxes declared = manifest.boxes;
  if (declared == Boxes::unknown) return Boxes::none;
  const auto have_widths = [&](const Dims& widths) {
    return are_tables(outputs, widths, manifest);
  };
  const bool gluoncv = have_widths({1, 1, 4});
  if (declared == Boxes::none) return gluoncv ? Boxes::gluoncv : Boxes::none;
  require(declared != Boxes::gluoncv || gluoncv,
          "gluoncv boxes are three outputs: classes and scores of shape (samples, boxes, 1), and "
          "corners of shape (samples, boxes, 4)");
  require(declared != Boxes::detr || have_widths({0, 4}),
          "detr boxes are two outputs, of shapes (samples, boxes, classes + 1) and (samples, "
          "boxes, 4)");
  require(declared != Boxes::multibox || have_widths({kFields}),
          "multibox boxes are one output of shape (samples, boxes, 6)");
  return declared;
}

Array detect_in_pixels(const Model& model, const Array& pixels, double threshold) {
  check_call(model, threshold);
  const Array sample = model.preprocess(pixels);
  return detect(model, sample, model.preprocessing().placement(pixels.shape), pixels.shape,
                threshold);
}

Array detect_in_sample(const Model& model, const Array& sample, double threshold) {
  check_call(model, threshold);
  const Dims sides = model.sides_of(sample.shape);
  require(sample.count() > 0, "a sample cannot be empty, got shape ", sample.shape);
  const std::optional<Preprocess>& steps = model.manifest().preprocess;
  return detect(model, steps ? steps->on_canvas(on_device(sample, Device::cpu)) : sample,
                {Extent{sides[0]}, Extent{sides[1]}}, sides, threshold);
}

}  // namespace ndb
