#include "model/manifest.h"

namespace ndb {
namespace {

void read_version(const Words& words) {
  require(words.size() == 2 && words[0] == "ndb", "this is not an ndbridge model");
  const auto version = number_in<int64_t>(words[1]);
  require(version >= 1 && version <= kFormatVersion, "the file has format version ", version,
          ", and this release reads up to version ", kFormatVersion, "; upgrade ndbridge");
}

Manifest::Port read_port(const Words& words) {
  Manifest::Port port{unescaped(words[1]), ""};
  for (const std::string_view word : std::span(words).subspan(2)) {
    if (word == "samples") {
      port.samples = true;
    } else if (word.starts_with("layout=")) {
      port.layout = unescaped(word.substr(word.find('=') + 1));
    } else {
      fail(NDB_INVALID_VALUE, "unknown setting ", quoted(word));
    }
  }
  return port;
}

void read_line(const Words& words, Manifest& manifest) {
  const std::string_view keyword = words[0];
  if (keyword == "input" && words.size() >= 2) {
    manifest.inputs.push_back(read_port(words));
  } else if (keyword == "output" && words.size() >= 2) {
    manifest.outputs.push_back(read_port(words));
  } else if (keyword == "program" && words.size() == 3 &&
             (words[1] == "float32" || words[1] == "float64")) {
    manifest.programs.push_back({dtype_named(words[1]).value(), std::string(words[2])});
  } else if (keyword == "label" && words.size() <= 2) {
    manifest.labels.push_back(words.size() == 2 ? unescaped(words[1]) : "");
  } else if (keyword == "preprocess") {
    manifest.preprocess.emplace(std::span(words).subspan(1));
  } else if (keyword == "probabilities" && words.size() == 1) {
    manifest.gives_probabilities = true;
  } else {
    fail(NDB_INVALID_VALUE, "cannot read a line that starts with ", quoted(keyword));
  }
}

}  // namespace

bool Manifest::has_samples() const { return std::ranges::any_of(inputs, &Port::samples); }

Manifest parse_manifest(std::string_view text) {
  Manifest manifest;
  bool versioned = false;
  read_lines(text, kManifestEntry, [&](const Words& words) {
    versioned ? read_line(words, manifest) : read_version(words);
    versioned = true;
  });
  require(!manifest.programs.empty() && !manifest.outputs.empty(), kManifestEntry,
          " lists no program or no output");
  for (const Manifest::Port& output : manifest.outputs) {
    require(output.samples == manifest.has_samples(), "output ", quoted(output.name),
            " and the inputs disagree about the sample axis");
  }
  return manifest;
}

}  // namespace ndb
