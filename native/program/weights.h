// One constant's values, in each form that programs ask for. Threads may share it.
#pragma once

#include <map>

#include "ops/eager.h"

namespace ndb {

class Weights {
 public:
  Weights(const Array& values, Device device)
      : type_(values.type()), device_(device), values_(on_device(values, device)) {}

  const Type& type() const { return type_; }
  Array plain();
  Array packed(const std::string& packing, const Op& op, const Attributes& attributes);

  // Frees the values, once every form has been asked for. It comes before any sharing.
  void keep_only_forms() { values_ = {}; }
  // Frees the values once a form can give them back, if lengths decide which forms are needed.
  void prefer_forms() { prefers_forms_ = true; }

 private:
  template <class Make>
  Array form(const std::string& name, const Make& make);

  Type type_;
  Device device_;
  Array values_;
  bool prefers_forms_ = false;
  std::function<Array()> unpack_;  // in place of the values
  std::map<std::string, Array> forms_;
};

}  // namespace ndb
