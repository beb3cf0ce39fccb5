// Loads a model by asking for one entry at a time. The binding does the unzipping, and no more
// than one unpacked constant is in memory at once.
#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "model/model.h"

namespace ndb {

class Loader {
 public:
  // Without a dtype, the model's own.
  explicit Loader(std::optional<DType> dtype)
      : dtype_(dtype), wanted_{std::string(kManifestEntry)} {}

  void allow_winograd();
  void set_device(Device device);

  bool done() const { return wanted_.empty(); }
  const std::string& wanted() const { return wanted_.front(); }

  void supply(std::span<const std::byte> entry);
  void supply(const Array& constant);

  const Model& model() const;

 private:
  void take_manifest(std::string_view text);
  void take_program(std::string_view text);
  void build_programs();
  std::unique_ptr<const Programs> build_graphs();
  std::unique_ptr<const Programs> build_scripts();
  void want_constants(Program& program);

  // Gives a program a constant.
  using Use = std::function<void(const Array&, Weights&)>;
  void want(const std::string& constant, Use use);

  std::optional<DType> dtype_;
  bool winograd_ = false;
  Device device_ = Device::cpu;
  std::deque<std::string> wanted_;
  std::optional<Manifest> manifest_;
  // Programs wait as text until all are there, so that too many are refused before any is parsed.
  std::vector<std::pair<std::string, std::string>> texts_;  // each after its entry's name
  int64_t text_bytes_ = 0;
  int64_t text_lines_ = 0;
  std::unordered_map<std::string, std::vector<Use>> uses_;  // by entry
  std::optional<Model> model_;
};

}  // namespace ndb
