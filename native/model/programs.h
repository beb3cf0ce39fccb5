// A model's programs in one dtype, and the choice among them for a call.
#pragma once

#include "model/manifest.h"
#include "script/specializer.h"

namespace ndb {

// With kFree for a length that a script leaves free.
struct Signature {
  std::vector<Type> inputs;
  std::vector<Type> outputs;
};

class Programs {
 public:
  virtual ~Programs() = default;

  const std::vector<Signature>& signatures() const { return signatures_; }
  Device device() const { return device_; }

  virtual std::vector<Array> run(std::span<const Array> inputs) const = 0;
  virtual std::vector<int64_t> split(std::span<const Array> inputs) const = 0;
  // Whether each row is proved to get what it would alone.
  virtual bool has_independent_rows(std::span<const Array> inputs) const = 0;

 protected:
  // Checks that they agree with the manifest.
  Programs(const Manifest& manifest, std::vector<Signature> signatures, Device device);

  bool has_samples() const { return has_samples_; }
  bool has_samples(size_t input) const { return inputs_[input].samples; }
  const std::string& name_of(size_t input) const { return inputs_[input].name; }
  int64_t samples_in(std::span<const Array> inputs) const;
  // The inputs have the right numbers of axes.
  void check_ties(std::span<const Array> inputs) const;
  Dims accepted_shape(const Signature& signature, size_t input) const;
  bool accepts(const Signature& signature, std::span<const Array> inputs) const;
  void check_count(std::span<const Array> inputs) const {
    require(inputs.size() == inputs_.size(), "the model takes ", inputs_.size(), " inputs, got ",
            inputs.size());
  }
  // As in "'x' of shape (2, 3) with 'y' of shape (3,)".
  std::string described(std::span<const Array> inputs) const;
  [[noreturn]] void refuse_shapes(std::span<const Array> inputs) const;

  // Room for so many samples of what the program gives.
  std::vector<Array> new_outputs(const Program& program, int64_t samples) const;
  // Fills the outputs' rows from `first` on, in `count` runs of the program's `samples` each.
  void run_parts(const Program& program, std::span<const Array> inputs,
                 std::span<const Array> outputs, int64_t first, int64_t samples,
                 int64_t count) const;

 private:
  void run_part(const Program& program, std::span<const Array> inputs,
                std::span<const Array> outputs, int64_t first, int64_t samples) const;

  std::vector<Manifest::Port> inputs_;
  std::vector<Manifest::Tie> ties_;
  bool has_samples_;
  std::vector<Signature> signatures_;
  Device device_;
};

// Their constants may be bound afterwards.
std::unique_ptr<const Programs> fixed_programs(
    const Manifest& manifest, std::vector<std::unique_ptr<const Program>> programs);
std::unique_ptr<const Programs> free_programs(
    const Manifest& manifest, std::vector<std::unique_ptr<const Specializer>> scripts);

}  // namespace ndb
