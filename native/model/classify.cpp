#include "model/classify.h"

#include <cmath>
#include <numeric>

#include "ops/eager.h"

namespace ndb {

Ranking classify(const Model& model, const Array& batch, int64_t top_k) {
  require(top_k >= 1, "top_k must be at least 1, got ", top_k);
  const std::vector<Array> outputs = model.run({&batch, 1});
  require(outputs.size() == 1, "a classifier has one output, but this model has ", outputs.size());
  const Array& output = outputs[0];
  const int64_t classes = output.rank() < 2 ? 0 : output.shape.from(1).product();
  require(classes > 0 && output.shape.from(1).contains(classes) && is_float(output.dtype),
          "a classifier gives floats of shape (samples, classes), but this model gives ",
          output.type());

  const int64_t samples = output.shape[0];
  const Array scores = output.viewed({output.data, output.dtype, {samples, classes}, {classes, 1}});
  const Array probabilities =
      model.manifest().gives_probabilities ? scores : run_op("softmax", "axis=1", {scores});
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
