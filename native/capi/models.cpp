#include "capi/guard.h"
#include "model/classify.h"
#include "model/detect.h"
#include "model/inputs.h"
#include "model/loader.h"

using namespace ndb;

struct ndb_model : Counted {
  explicit ndb_model(std::optional<DType> dtype) : loader(dtype) {}

  // After a failure the loader is half changed, so it takes nothing more.
  template <class Entry>
  void supply(const Entry& entry) {
    require(!loader.done(), "the model is already loaded");
    require(!std::exchange(failed, true), "loading this model has already failed");
    loader.supply(entry);
    if (loader.done()) list_contents(loader.model());
    failed = false;
  }

  void list_contents(const Model& model) {
    for (const Manifest::Port& port : model.manifest().inputs) {
      inputs.push_back(
          {port.name.c_str(), port.layout.c_str(), exported(model.input_type(inputs.size()))});
    }
    for (const Manifest::Port& port : model.manifest().outputs) {
      outputs.push_back(
          {port.name.c_str(), port.layout.c_str(), exported(model.output_type(outputs.size()))});
    }
    for (const std::string& label : model.manifest().labels) labels.push_back(label.c_str());
  }

  Loader loader;
  bool failed = false;
  std::vector<ndb_port> inputs;
  std::vector<ndb_port> outputs;
  std::vector<const char*> labels;
};

ndb_model* ndb_model_begin(ndb_dtype dtype) {
  return guarded([&] {
    return new ndb_model(dtype == NDB_NO_DTYPE ? std::nullopt
                                               : std::optional(dtype_numbered(dtype)));
  });
}

ndb_status ndb_model_allow_winograd(ndb_model* model) {
  return guarded([&] { required(model).loader.allow_winograd(); });
}

ndb_status ndb_model_set_device(ndb_model* model, ndb_device device) {
  return guarded([&] { required(model).loader.set_device(device_numbered(device)); });
}

const char* ndb_model_wanted(const ndb_model* model) {
  return guarded(
      [&] { return required(model).loader.done() ? "" : model->loader.wanted().c_str(); });
}

ndb_status ndb_model_supply(ndb_model* model, const void* data, int64_t bytes) {
  return guarded([&] { required(model).supply(bytes_of(data, bytes)); });
}

ndb_status ndb_model_supply_array(ndb_model* model, const ndb_array* array) {
  return guarded([&] { required(model).supply(values_of(array)); });
}

ndb_status ndb_model_describe(const ndb_model* model, ndb_model_info* info) {
  return guarded([&] {
    const Model& loaded = required(model).loader.model();
    const Manifest& manifest = loaded.manifest();
    required(info) = {index_of(loaded.dtype()),
                      std::ssize(model->inputs),
                      std::ssize(model->outputs),
                      std::ssize(model->labels),
                      model->inputs.data(),
                      model->outputs.data(),
                      model->labels.data(),
                      manifest.preprocess ? manifest.preprocess->text().c_str() : "",
                      kBoxesNames.at(static_cast<size_t>(manifest.boxes))};
  });
}

ndb_status ndb_model_dtype_for(const ndb_model* model, const ndb_array* const* inputs,
                               int64_t input_count, ndb_dtype* dtype) {
  return guarded([&] {
    const Model& loaded = required(model).loader.model();
    required(dtype) = index_of(loaded.dtype_for(arrays_of(inputs, input_count)));
  });
}

ndb_array* ndb_input_convert(const ndb_array* input, ndb_dtype dtype, const char* name) {
  return guarded([&] {
    return new ndb_array(as_input(values_of(input), dtype_numbered(dtype), text_of(name)));
  });
}

ndb_status ndb_model_run(const ndb_model* model, const ndb_array* const* inputs,
                         int64_t input_count, ndb_array** outputs, int64_t output_count) {
  return guarded([&] {
    const Model& loaded = required(model).loader.model();
    // A single input is already a list, and copying it would show in a small model's time.
    hand_over(span_of(inputs, input_count).size() == 1 ? loaded.run({&values_of(*inputs), 1})
                                                       : loaded.run(arrays_of(inputs, input_count)),
              span_of(outputs, output_count));
  });
}

ndb_array* ndb_model_split(const ndb_model* model, const ndb_array* const* inputs,
                           int64_t input_count) {
  return guarded([&] {
    const std::vector<int64_t> parts =
        required(model).loader.model().split(arrays_of(inputs, input_count));
    const Array lengths = new_array({DType::int64, {std::ssize(parts)}});
    std::ranges::copy(parts, lengths.as<int64_t>());
    return new ndb_array(lengths);
  });
}

ndb_status ndb_model_has_independent_rows(const ndb_model* model, const ndb_array* const* inputs,
                                          int64_t input_count, bool* result) {
  return guarded([&] {
    const Model& loaded = required(model).loader.model();
    required(result) = loaded.has_independent_rows(arrays_of(inputs, input_count));
  });
}

ndb_array* ndb_model_preprocess(const ndb_model* model, const ndb_array* pixels) {
  return guarded([&] {
    return new ndb_array(required(model).loader.model().preprocess(host_pixels(pixels)));
  });
}

ndb_status ndb_model_run_image(const ndb_model* model, const ndb_array* pixels, ndb_array** outputs,
                               int64_t output_count) {
  return guarded([&] {
    hand_over(required(model).loader.model().run_image(host_pixels(pixels)),
              span_of(outputs, output_count));
  });
}

ndb_status ndb_model_check_classifier(const ndb_model* model) {
  return guarded([&] { check_classifier(required(model).loader.model()); });
}

ndb_status ndb_model_classify(const ndb_model* model, const ndb_array* batch, int64_t top_k,
                              ndb_array** indices, ndb_array** probabilities) {
  return guarded([&] {
    auto results = std::tie(required(indices), required(probabilities));
    const Ranking best = classify(required(model).loader.model(), values_of(batch), top_k);
    std::array<ndb_array*, 2> handles{};
    hand_over({best.indices, best.probabilities}, handles);
    results = std::pair(handles[0], handles[1]);
  });
}

ndb_array* ndb_model_detect(const ndb_model* model, const ndb_array* image, bool prepared,
                            double threshold) {
  return guarded([&] {
    const Model& loaded = required(model).loader.model();
    return new ndb_array(prepared ? detect_in_sample(loaded, values_of(image), threshold)
                                  : detect_in_pixels(loaded, host_pixels(image), threshold));
  });
}

void ndb_model_retain(ndb_model* model) { retain(model); }
void ndb_model_release(ndb_model* model) { release(model); }
