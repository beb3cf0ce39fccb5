// A manifest with its programs in one dtype. It never changes, so threads share it.
#pragma once

#include <memory>

#include "model/programs.h"

namespace ndb {

class Model {
 public:
  // Checks that the programs agree with the manifest. Their constants may be bound afterwards.
  Model(Manifest manifest, DType dtype, std::unique_ptr<const Programs> programs);

  const Manifest& manifest() const { return manifest_; }
  DType dtype() const { return dtype_; }
  Device device() const { return programs_->device(); }

  // With -1 for a length that is free or differs between programs.
  const Type& input_type(size_t position) const { return input_types_[position]; }
  const Type& output_type(size_t position) const { return output_types_[position]; }

  // The model's own, unless the inputs have doubles, or integers that it would round.
  DType dtype_for(std::span<const Array> inputs) const;

  // The inputs may be on any device; the outputs are on the model's.
  std::vector<Array> run(std::span<const Array> inputs) const { return programs_->run(inputs); }
  // The numbers of samples in the parts that a run would take one by one.
  std::vector<int64_t> split(std::span<const Array> inputs) const {
    return programs_->split(inputs);
  }

  bool has_independent_rows(std::span<const Array> inputs) const {
    return programs_->has_independent_rows(inputs);
  }

  // As `run`, for a caller who knows that the first axes hold unrelated samples. So a model that
  // was saved for one sample, or for `fixed_samples`, takes any number, and one whose rows might
  // affect each other is given them one by one.
  std::vector<Array> run_samples(std::span<const Array> inputs) const;

  // Fails, asking for it, if there is none.
  const Preprocess& preprocessing() const;
  Array preprocess(const Array& pixels) const;

  // Runs one sample, with no sample axis, whose picture fills this much of its top left corner.
  std::vector<Array> run_sample(const Array& sample, const Dims& picture) const;
  std::vector<Array> run_image(const Array& pixels) const;

  // The height and width of one sample of this shape.
  Dims sides_of(const Dims& sample) const;

 private:
  void find_types();
  bool takes_mask() const;
  void check_preprocessing() const;
  void check_labels(const Signature& signature) const;
  void check_boxes(const Signature& signature) const;

  Manifest manifest_;
  DType dtype_;
  std::unique_ptr<const Programs> programs_;
  std::vector<Type> input_types_;
  std::vector<Type> output_types_;
};

}  // namespace ndb
