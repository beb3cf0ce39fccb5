// Sorting and searching. NaN sorts after every number.
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {

Value sort(const Value& x, MaybeAxis axis, bool descending, bool stable) {
  if (!axis) return sort(ravel(x), 0, descending, stable);
  return op<"sort">({x}, {{"axis", *axis}, {"descending", descending}});
}

Value argsort(const Value& x, MaybeAxis axis, bool descending, bool stable) {
  if (!axis) return argsort(ravel(x), 0, descending, stable);
  return op<"argsort">({x}, {{"axis", *axis}, {"descending", descending}});
}

Value search(const Value& sorted, const Argument& values, bool right) {
  return op<"searchsorted">({sorted, values}, {{"right", right}});
}

namespace {

Values top_k(const Value& x, int64_t k, int64_t axis, bool largest) {
  return results_of<"top_k">({x}, {{"axis", axis}, {"descending", largest}, {"count", k}});
}

template <OpName kName>
Value position(const Value& x, MaybeAxis axis, bool keepdims) {
  if (axis) return op<kName>({x}, {{"axis", *axis}, {"keepdims", keepdims}});
  return with_rank(op<kName>({x.rank() == 1 ? x : ravel(x)}, {{"axis", 0}}),
                   keepdims ? x.rank() : 0);
}

Value searchsorted(const Value& x1, const Argument& x2, std::string_view side,
                   const Value* sorter) {
  const bool right = choice("side", side, {"left", "right"}) == 1;
  const Value sorted = sorter == nullptr ? x1 : take(x1, *sorter, {});
  // A plain integer may lie outside a narrow dtype's range.
  const bool widens = x2.is_number() && x2.plain && x2.number.is_integer() &&
                      (sorted.dtype != DType::uint64 || x2.number.as<double>() < 0);
  return widens ? search(sorted, as_array(x2), right) : search(sorted, x2, right);
}

}  // namespace

void add_sorting(Table& table) {
  table.add<sort>("sort(x, /, axis=-1, *, descending=False, stable=True)",
                  "The values in order along an axis, or flattened. The sort is always stable.");
  table.add<argsort>("argsort(x, /, axis=-1, *, descending=False, stable=True)",
                     "The positions that would sort `x`. Equal values keep their order.");
  table.add<top_k>(
      "top_k(x, /, k, *, axis=-1, largest=True) -> TopK values indices",
      "The `k` largest or smallest values along an axis, best first. Ties go to the lower index.");
  table.add<position<"argmax">>(
      "argmax(x, /, axis=None, *, keepdims=False)",
      "The position of the first largest element, or first NaN; by default in the flat array.");
  table.add<position<"argmin">>("argmin(x, /, axis=None, *, keepdims=False)",
                                "As `argmax`, for the smallest.");
  table.add<searchsorted>("searchsorted(x1, x2, /, side='left', *, sorter=None)",
                          "Where each of `x2` would go in the sorted vector `x1`: before equal "
                          "values, or after them if `side` is \"right\".");
}

}  // namespace ndb::functions
