// Running one op at a time.
#pragma once

#include "ops/backend.h"
#include "ops/value.h"

namespace ndb {

Array run_op(const Op& op, const Attributes& attributes, std::span<const Argument> arguments);
void run_op_into(const Op& op, const Attributes& attributes, std::span<const Argument> arguments,
                 const Array& out);
// For an op with any number of results.
std::vector<Array> run_op_all(const Op& op, const Attributes& attributes,
                              std::span<const Argument> arguments);

// Lets this thread's ops take arrays from several devices. Gives the former setting.
bool allow_transfers(bool allowed);

// Uninitialised arrays.
Array new_array(const Type& type, const Dims& strides, Device device = Device::cpu);
Array new_array(const Type& type, Device device = Device::cpu);

// Converts and broadcasts. The two must not overlap. They are on one device, unless `from` is a
// number on the host.
void copy_elements(const View& from, const View& to);

// A row-major copy on the same device.
Array copy_of(const View& view, DType dtype);

// The array itself if it is on this device, or else a row-major copy there.
Array on_device(const Array& array, Device device);

// The array itself if it is row-major and of this dtype, or else such a copy.
Array as_row_major(const Array& array, DType dtype);

}  // namespace ndb
