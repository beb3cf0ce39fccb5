// From a detector's outputs to boxes on the picture that it was given.
#pragma once

#include "model/model.h"

namespace ndb {

// Checks outputs against the declared form. With none, the shapes of GluonCV's declare it.
Boxes boxes_in(std::span<const Type> outputs, const Manifest& manifest);

// Both give float64 rows of class, score, left, top, right and bottom, best first. Ties keep the
// model's order.
Array detect_in_pixels(const Model& model, const Array& pixels, double threshold);
Array detect_in_sample(const Model& model, const Array& sample, double threshold);

}  // namespace ndb
