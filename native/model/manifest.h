// A .ndb file's table of contents.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/preprocess.h"

namespace ndb {

constexpr int kFormatVersion = 2;
constexpr std::string_view kManifestEntry = "manifest.txt";
// Of the manifest, and of one dtype's programs together.
constexpr int64_t kMostTextBytes = int64_t{1} << 26;

// What a classifier's output holds, and so how it becomes probabilities.
enum class Scores : uint8_t {
  logits,
  independent_logits,
  log_probabilities,
  probabilities,
  unknown,
};
constexpr std::array<const char*, 5> kScoresNames{"logits", "independent_logits",
                                                  "log_probabilities", "probabilities", "unknown"};

// How a detector's outputs describe what it found. docs/ndb-format.md has each form.
enum class Boxes : uint8_t { none, detr, gluoncv, multibox, unknown };
constexpr std::array<const char*, 5> kBoxesNames{"", "detr", "gluoncv", "multibox", "unknown"};

struct Manifest {
  struct Port {
    std::string name;
    std::string layout;
    bool samples = false;  // its first axis may have any length, and its rows are independent
    // Its first axis has a fixed length, but holds samples that do not affect each other.
    bool fixed_samples = false;
    Scores scores = Scores::logits;
    std::vector<std::string> lengths = {};  // the names of its axes' lengths; some may be empty
  };

  // Two axes of the inputs that share a name, and so a length.
  struct Tie {
    struct Axis {
      size_t input;
      int axis;
    };
    Axis first, second;
  };

  struct ProgramEntry {
    DType dtype;
    std::string path;
  };

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<ProgramEntry> programs;  // the first has the model's own dtype
  std::vector<std::string> labels;
  std::optional<Preprocess> preprocess;
  Boxes boxes = Boxes::none;

  bool has_samples() const;
  bool has_fixed_samples() const;
  std::vector<Tie> ties() const;
};

Manifest parse_manifest(std::string_view text);

// See ndb_manifest_override. It checks nothing, so a faulty line can be replaced.
std::string override_manifest(std::string_view text, std::string_view lines,
                              std::string_view scores);

}  // namespace ndb
