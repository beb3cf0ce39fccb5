// A manifest with its programs in one dtype. It never changes, so threads share it.
#pragma once

#include <memory>

#include "model/manifest.h"
#include "program/program.h"

namespace ndb {

class Model {
 public:
  // Checks that the programs agree with the manifest. Their constants may be bound afterwards.
  Model(Manifest manifest, DType dtype, std::vector<std::shared_ptr<const Program>> programs);

  const Manifest& manifest() const { return manifest_; }
  DType dtype() const { return dtype_; }
  Device device() const { return programs_[0]->device(); }

  // With -1 for a length that is free or differs between programs.
  const Type& input_type(size_t position) const { return input_types_[position]; }
  const Type& output_type(size_t position) const { return output_types_[position]; }

  // The model's own, unless the inputs have doubles, or integers that it would round.
  DType dtype_for(std::span<const Array> inputs) const;

  struct Runs {
    const Program* program;
    int64_t samples;  // in each run
    int64_t count;
  };
  // A batch is split along its sample axis, over the largest programs that fit.
  std::vector<Runs> split(std::span<const Array> inputs) const;

  // The inputs may be on any device; the outputs are on the model's.
  std::vector<Array> run(std::span<const Array> inputs) const;

  // As `run`, for a caller who knows that the first axes hold samples. So a model that was saved
  // for one sample, or for `fixed_samples`, takes any number.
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
  void check_labels(const Program& program) const;
  void check_boxes(const Program& program) const;
  void check_splitting() const;
  void check(const Program& program) const;
  int64_t samples_in(const Program& program) const;
  int64_t samples_in(std::span<const Array> inputs) const;
  Dims accepted_shape(const Program& program, size_t input) const;
  bool accepts(const Program& program, std::span<const Array> inputs) const;
  // Calls visit(runs) for the first program that takes the inputs' shapes, and for each later one
  // that has a part to run.
  template <class Visit>
  void for_each_runs(std::span<const Array> inputs, const Visit& visit) const;
  [[noreturn]] void refuse_shapes(std::span<const Array> inputs) const;
  // Fills the outputs' rows from `first` on, as many as the program has.
  void run_part(const Program& program, std::span<const Array> inputs,
                std::span<const Array> outputs, int64_t first) const;

  Manifest manifest_;
  DType dtype_;
  std::vector<std::shared_ptr<const Program>> programs_;  // most samples first
  std::vector<int64_t> samples_;                          // by program
  std::vector<Type> input_types_;
  std::vector<Type> output_types_;
};

}  // namespace ndb
