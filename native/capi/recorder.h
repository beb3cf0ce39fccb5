// The recorder behind an ndb_caller.
#pragma once

#include "capi/guard.h"
#include "functions/parameters.h"

namespace ndb {

class CallersRecorder final : public Recorder {
 public:
  explicit CallersRecorder(const ndb_caller* caller) : caller_(caller) {}

  Value record(const Op& op, const Attributes& attributes,
               std::span<const Argument> operands) override {
    Handles handles;
    return functions::Reader(this).value(recorded(op, attributes, operands, handles));
  }

  Values record_all(const Op& op, const Attributes& attributes,
                    std::span<const Argument> operands) override {
    Handles handles;
    Values results = functions::Reader(this).arrays(recorded(op, attributes, operands, handles));
    std::vector<Operand> seen;
    for (const Argument& operand : operands) {
      // The recorder has lowered an op that does not take complex operands.
      Operand& each = seen.emplace_back(operand.operand());
      if (!op.takes_complex) each.dtype = real_dtype(each.dtype);
    }
    require(results.size() == infer_all(op, attributes, seen).size(),
            "the recorder gave the wrong number of results");
    return results;
  }

  Value ask(int32_t request, const Value& value, const std::string& text) override {
    Handles handles;
    const ndb_value given = lent(value, handles);
    const ndb_caller& to = caller();
    return functions::Reader(this).value(answer([&](ndb_value* result) {
      return to.ask(to.context, request, &given, text.c_str(), result);
    }));
  }

  using Handles = std::vector<std::unique_ptr<ndb_array, decltype(&ndb_array_release)>>;

  static ndb_value lent(const Argument& operand, Handles& handles) {
    ndb_value value{};
    value.dtype = operand.plain ? NDB_NO_DTYPE : index_of(operand.dtype);
    if (operand.is_number()) return functions::with_number(value, operand.number);
    value.token = operand.value != nullptr ? operand.value->token : nullptr;
    if (operand.traced()) {
      value.kind = NDB_VALUE_TRACED;
      value.flags = operand.value->flags;
      value.dtype = index_of(operand.dtype);
      value.device = static_cast<ndb_device>(operand.array->device);
      value.integers = operand.shape().begin();
      value.count = operand.shape().size();
    } else {
      if (operand.plain && is_complex(operand.dtype)) value.flags = NDB_IS_PLAIN_NUMBER;
      value.array = handles.emplace_back(new ndb_array(*operand.array), ndb_array_release).get();
    }
    return value;
  }

  template <class Callback>
  static ndb_value answer(const Callback& callback) {
    ndb_value result{};
    bool succeeded = false;
    call_back([&] { succeeded = callback(&result); });
    if (!succeeded) fail(NDB_RECORDER_FAILED, "the recorder failed");
    return result;
  }

 private:
  const ndb_caller& caller() const {
    require(caller_ != nullptr && caller_->record != nullptr && caller_->ask != nullptr,
            "a traced value needs a recorder");
    return *caller_;
  }

  ndb_value recorded(const Op& op, const Attributes& attributes, std::span<const Argument> operands,
                     Handles& handles) {
    std::vector<ndb_attribute> settings;
    for (const auto& [name, values] : attributes.entries())
      settings.push_back({name.text(), values.begin(), values.size()});
    std::vector<ndb_value> values;
    for (const Argument& operand : operands) values.push_back(lent(operand, handles));
    const ndb_caller& to = caller();
    return answer([&](ndb_value* result) {
      return to.record(to.context, op.number, settings.data(), std::ssize(settings), values.data(),
                       std::ssize(values), result);
    });
  }

  const ndb_caller* caller_;
};

}  // namespace ndb
