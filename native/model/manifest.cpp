#include "model/manifest.h"

#include <map>
#include <set>
#include <utility>

namespace ndb {
namespace {

constexpr int64_t kMostLines = int64_t{1} << 22;
constexpr size_t kMostPorts = size_t{1} << 16;
constexpr size_t kMostPrograms = size_t{1} << 12;

// Comes before any other check, since a later version may change all that follows its number.
void read_version(const Words& words) {
  const int64_t version = words.size() >= 2 ? parse_number<int64_t>(words[1]).value_or(0) : 0;
  require(words[0] == "ndb" && version > 0, "this is not an ndbridge model");
  require(version <= kFormatVersion, "the file has format version ", version,
          ", and this release reads up to version ", kFormatVersion, "; upgrade ndbridge");
}

void read_port(const Words& words, std::vector<Manifest::Port>& ports) {
  require(ports.size() < kMostPorts, "a model has at most ", kMostPorts, " ", words[0], "s");
  Manifest::Port port{unescaped(words[1]), ""};
  for (const std::string_view word : std::span(words).subspan(2)) {
    const std::string_view value = word.substr(word.find('=') + 1);
    const auto* scores = std::ranges::find(kScoresNames, value);
    if (word == "samples") {
      port.samples = true;
    } else if (word == "fixed_samples") {
      port.fixed_samples = true;
    } else if (word.starts_with("layout=")) {
      port.layout = unescaped(value);
    } else if (word.starts_with("lengths=") && words[0] == "input") {
      for (std::string_view rest = value; !rest.empty();) {
        require(port.lengths.size() < kMaxRank, "an input has at most ", kMaxRank, " axes");
        port.lengths.push_back(unescaped(take_until(rest, ',')));
      }
    } else if (word.starts_with("scores=") && scores != kScoresNames.end()) {
      port.scores = static_cast<Scores>(scores - kScoresNames.begin());
    } else {
      fail(NDB_INVALID_VALUE, "unknown setting ", quoted(word));
    }
  }
  ports.push_back(std::move(port));
}

void check_names(std::string_view kind, std::span<const Manifest::Port> ports) {
  std::set<std::string_view> names;
  for (const Manifest::Port& port : ports)
    require(names.insert(port.name).second, "two ", kind, " have the name ", quoted(port.name));
}

Boxes boxes_named(std::string_view name) {
  const auto* found = std::ranges::find(kBoxesNames, name);
  require(found != kBoxesNames.end(), "boxes must be detr, gluoncv or multibox, got ",
          quoted(name));
  return static_cast<Boxes>(found - kBoxesNames.begin());
}

void read_line(const Words& words, Manifest& manifest) {
  const std::string_view keyword = words[0];
  if (keyword == "input" && words.size() >= 2) {
    read_port(words, manifest.inputs);
  } else if (keyword == "output" && words.size() >= 2) {
    read_port(words, manifest.outputs);
  } else if (keyword == "program" && words.size() == 3 &&
             (words[1] == "float32" || words[1] == "float64")) {
    require(manifest.programs.size() < kMostPrograms, "a model has at most ", kMostPrograms,
            " programs");
    manifest.programs.push_back({dtype_named(words[1]).value(), plain_name(words[2])});
  } else if (keyword == "boxes" && words.size() == 2) {
    require(std::exchange(manifest.boxes, boxes_named(words[1])) == Boxes::none,
            "boxes are given twice");
  } else if (keyword == "label" && words.size() <= 2) {
    manifest.labels.push_back(words.size() == 2 ? unescaped(words[1]) : "");
  } else {
    fail(NDB_INVALID_VALUE, "cannot read a line that starts with ", quoted(keyword));
  }
}

}  // namespace

bool Manifest::has_samples() const { return std::ranges::any_of(inputs, &Port::samples); }

bool Manifest::has_fixed_samples() const {
  return !inputs.empty() && std::ranges::all_of(inputs, &Port::fixed_samples);
}

std::vector<Manifest::Tie> Manifest::ties() const {
  std::map<std::string_view, Tie::Axis> firsts;
  std::vector<Tie> all;
  for (size_t input = 0; input < inputs.size(); ++input) {
    for (int axis = 0; axis < std::ssize(inputs[input].lengths); ++axis) {
      const std::string& name = inputs[input].lengths[axis];
      const auto [first, is_new] = firsts.emplace(name, Tie::Axis{input, axis});
      if (!is_new && !name.empty()) all.push_back({first->second, {input, axis}});
    }
  }
  return all;
}

Manifest parse_manifest(std::string_view text) {
  require(std::ssize(text) <= kMostTextBytes && std::ranges::count(text, '\n') <= kMostLines,
          kManifestEntry, " has at most ", kMostLines, " lines and ", kMostTextBytes, " bytes");
  Manifest manifest;
  bool versioned = false;
  Words preprocess;
  read_lines(text, kManifestEntry, [&](const Words& words) {
    if (!std::exchange(versioned, true)) return read_version(words);
    if (words[0] != "preprocess") return read_line(words, manifest);
    require(preprocess.empty(), "preprocessing is given twice");
    preprocess = words;
  });
  // Its settings are often the caller's own, to whom a line number would mean nothing.
  if (!preprocess.empty()) manifest.preprocess.emplace(std::span(preprocess).subspan(1));
  require(!manifest.programs.empty() && !manifest.outputs.empty(), kManifestEntry,
          " lists no program or no output");
  check_names("inputs", manifest.inputs);
  check_names("outputs", manifest.outputs);
  for (const Manifest::Port& output : manifest.outputs) {
    require(output.samples == manifest.has_samples(), "output ", quoted(output.name),
            " and the inputs disagree about the sample axis");
  }
  return manifest;
}

std::string override_manifest(std::string_view text, std::string_view lines,
                              std::string_view scores) {
  std::set<std::string_view> replaced;
  std::string programs;  // they follow the version, as in a new file
  std::string others;
  for_each_piece(lines, '\n', [&](std::string_view line) {
    const std::string_view keyword = *replaced.insert(line.substr(0, line.find(' '))).first;
    (keyword == "program" ? programs : others).append(line) += '\n';
  });
  std::string kept;
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    const Words words = split(line, ' ');
    if (words.size() >= 2 && words[0] == "output" && !scores.empty()) {
      for (size_t at = 0; at < words.size(); ++at) {
        if (at < 2 || !words[at].starts_with("scores=")) kept.append(words[at]) += ' ';
      }
      kept += join("scores=", scores, "\n");
    } else if (words.empty() || !replaced.contains(words[0])) {
      kept.append(line) += '\n';
    }
    if (!words.empty()) kept += std::exchange(programs, {});
  }
  return kept + others;
}

}  // namespace ndb
