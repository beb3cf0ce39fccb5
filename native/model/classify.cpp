#include "model/classify.h"

#include <cmath>
#include <numeric>

#include "ops/builder.h"

namespace ndb {

namespace {

Array probabilities_of(const Array& scores, Scores kind) {
  if (kind == Scores::probabilities) return scores;
  if (kind == Scores::log_probabilities) return build::op<"exp">({scores});
  // The softmax of a lone logit would be 1, whatever the sample.
  if (kind == Scores::independent_logits || scores.shape[1] == 1)
    return build::op<"sigmoid">({scores});
  return build::op<"softmax">({scores}, {{"axis", 1}});
}

}  // namespace

void check_classifier(const Model& model) {
  const Manifest& manifest = model.manifest();
  require(manifest.boxes == Boxes::none,
          "the model is a detector; use ObjectDetector, or `ndbridge detect`");
  require(manifest.inputs.size() == 1 && manifest.outputs.size() == 1,
          "a classifier has one input and one output, but this model has ", manifest.inputs.size(),
          " and ", manifest.outputs.size(), "; use Predictor");
  const int rank = model.output_type(0).shape.size();
  require(rank >= 2 && !model.input_type(0).shape.empty(),
          "a classifier gives scores of shape (samples, classes), but this model's input and "
          "output have ",
          model.input_type(0).shape.size(), " and ", rank, " axes; use Predictor");
  require(manifest.outputs[0].scores != Scores::unknown,
          "the model does not show whether its scores are probabilities; load or export it with "
          "scores= (--scores on the command line): probabilities, log_probabilities, logits (for a "
          "softmax) or independent_logits (for sigmoids)");
}

Ranking classify(const Model& model, const Array& batch, int64_t top_k) {
  require(top_k >= 1, "top_k must be at least 1, got ", top_k);
  check_classifier(model);
  const Array output = on_device(model.run_samples({&batch, 1})[0], Device::cpu);
  const int64_t classes = output.rank() < 2 ? 0 : output.shape.from(1).product();
  require(classes > 0 && output.shape.from(1).contains(classes) && is_float(output.dtype) &&
              batch.rank() > 0 && output.shape[0] == batch.shape[0],
          "a classifier gives floats of shape (samples, classes), but this model gives ",
          output.type());

  const int64_t samples = output.shape[0];
  const Array scores = output.viewed({output.data, output.dtype, {samples, classes}, {classes, 1}});
  const Array probabilities = probabilities_of(scores, model.manifest().outputs[0].scores);
  const int64_t kept = std::min(top_k, classes);
  Ranking best{new_array({DType::int64, {samples, kept}}),
               new_array({output.dtype, {samples, kept}})};

  with_float_type(output.dtype, [&]<class T>(T) {
    std::vector<int64_t> order(classes);
    for (int64_t sample = 0; sample < samples; ++sample) {
      // By score, which still tells classes apart where their probabilities underflow.
      const T* row = scores.as<T>() + sample * classes;
      const auto rank = [&](int64_t index) {
        return std::tuple(std::isnan(row[index]), std::isnan(row[index]) ? T{0} : -row[index],
                          index);
      };
      std::iota(order.begin(), order.end(), 0);
      std::ranges::partial_sort(order, order.begin() + kept, {}, rank);
      for (int64_t place = 0; place < kept; ++place) {
        best.indices.as<int64_t>()[sample * kept + place] = order[place];
        best.probabilities.as<T>()[sample * kept + place] =
            probabilities.as<T>()[sample * classes + order[place]];
      }
    }
  });
  return best;
}

}  // namespace ndb
