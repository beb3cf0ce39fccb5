// Copies of a block between any two pairs of strides.
#include "cpu/simd/install.h"
#include "cpu/simd/partial.h"
#include "cpu/simd/transpose.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class T>
struct Copy {
  using AllLanes = std::make_integer_sequence<int, kLanes<T>>;

  static T* at(Grid grid, int64_t row, int64_t column) {
    return reinterpret_cast<T*>(grid.data) + row * grid.row_stride + column * grid.column_stride;
  }
  static Grid from_corner(Grid grid, int64_t row, int64_t column) {
    return {reinterpret_cast<std::byte*>(at(grid, row, column)), grid.row_stride,
            grid.column_stride};
  }

  static void repeat(const std::byte* element, std::byte* to) {
    const Vector<T> copies = *reinterpret_cast<const T*>(element) - Vector<T>{};
#pragma GCC unroll 4
    for (int64_t at = 0; at < kRepeatedBytes; at += kVectorBytes)
      store(reinterpret_cast<T*>(to + at), copies);
  }

  static void one_by_one(Grid from, Grid to, int64_t rows, int64_t columns) {
    if (columns < 8 && columns < rows)
      return one_by_one(from.flipped(), to.flipped(), columns, rows);
    for (int64_t row = 0; row < rows; ++row) {
      const T* source = at(from, row, 0);
      T* target = at(to, row, 0);
#pragma GCC unroll 4
      for (int64_t column = 0; column < columns; ++column) {
        target[column * to.column_stride] = source[column * from.column_stride];
      }
    }
  }

  // The last squares overlap those before them, so each side must be at least one vector long.
  static void transposing(Grid from, Grid to, int64_t rows, int64_t columns) {
    constexpr int kSide = kLanes<T>;
    for (int64_t right = kSide; right < columns + kSide; right += kSide) {
      const int64_t column = (right < columns ? right : columns) - kSide;
      for (int64_t bottom = kSide; bottom < rows + kSide; bottom += kSide) {
        const int64_t row = (bottom < rows ? bottom : rows) - kSide;
        Vector<T> square[kSide];
#pragma GCC unroll 16
        for (int line = 0; line < kSide; ++line) square[line] = load(at(from, row, column + line));
        transpose<T>(square);
#pragma GCC unroll 16
        for (int line = 0; line < kSide; ++line) store(at(to, row + line, column), square[line]);
      }
    }
  }

  // Likewise where one side is shorter than a vector, so that its lines fill only the first lanes.
  template <bool kFewRows>
  static void transposing_short(Grid from, Grid to, int64_t rows, int64_t columns) {
    constexpr int kSide = kLanes<T>;
    using Float = std::conditional_t<sizeof(T) == sizeof(float), float, double>;
    const auto start = [](Grid grid, int64_t row, int64_t column) {
      return reinterpret_cast<Float*>(at(grid, row, column));
    };
    const int64_t length = kFewRows ? columns : rows;
    for (int64_t end = kSide; end < length + kSide; end += kSide) {
      const int64_t first = (end < length ? end : length) - kSide;
      Vector<Float> square[kSide];
#pragma GCC unroll 16
      for (int line = 0; line < kSide; ++line) {
        square[line] = kFewRows ? load_first(start(from, 0, first + line), rows, Vector<Float>{})
                                : load(start(from, first, line < columns ? line : 0));
      }
      transpose<Float>(square);
#pragma GCC unroll 16
      for (int line = 0; line < kSide; ++line) {
        if (!kFewRows) store_first(start(to, first + line, 0), columns, square[line]);
        if (kFewRows && line < rows) store(start(to, line, first), square[line]);
      }
    }
  }

  // Lanes of the `Part`th vector of two or three planes woven together.
  template <int Planes, int Part, int... Lane>
  NDB_LANE static Vector<T> woven(const Vector<T>* planes,
                                  std::integer_sequence<int, Lane...> /*lanes*/) {
    constexpr int kCount = kLanes<T>;
    constexpr int kFirst = Part * kCount;
    const Vector<T> two = __builtin_shufflevector(
        planes[0], planes[1],
        ((kFirst + Lane) % Planes % 2 * kCount + (kFirst + Lane) / Planes)...);
    return __builtin_shufflevector(
        two, planes[Planes - 1],
        ((kFirst + Lane) % Planes == 2 ? kCount + (kFirst + Lane) / Planes : Lane)...);
  }

  // From planes to pixels of a few channels, as every image is on entering a network.
  template <int... Plane>
  static void weaving(Grid from, Grid to, int64_t rows) {
    constexpr int kPlanes = sizeof...(Plane);
    int64_t row = 0;
    for (; row + kLanes<T> <= rows; row += kLanes<T>) {
      const Vector<T> planes[] = {load(at(from, row, Plane))...};
      (store(at(to, row, 0) + Plane * kLanes<T>, woven<kPlanes, Plane>(planes, AllLanes{})), ...);
    }
    one_by_one(from_corner(from, row, 0), from_corner(to, row, 0), rows - row, kPlanes);
  }

  // The reverse: from short rows to a plane for each of their columns.
  template <int... Plane>
  static void unweaving(Grid from, Grid to, int64_t columns) {
    constexpr int kPlanes = sizeof...(Plane);
    int64_t column = 0;
    for (; column + kLanes<T> <= columns; column += kLanes<T>) {
      const Vector<T> memory[] = {load(at(from, 0, column) + Plane * kLanes<T>)...};
      (store(at(to, Plane, column), column_of<kPlanes, Plane>(memory, AllLanes{})), ...);
    }
    one_by_one(from_corner(from, 0, column), from_corner(to, 0, column), kPlanes, columns - column);
  }

  template <int... Lane>
  NDB_LANE static Vector<T> reversed(Vector<T> x, std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(x, x, (kLanes<T> - 1 - Lane)...);
  }

  // The last vector overlaps the one before it, so a row must be at least one vector long.
  template <class Read>
  NDB_LANE static void by_vectors(Grid from, Grid to, int64_t rows, int64_t columns,
                                  const Read& read) {
    const int64_t last = columns - kLanes<T>;
    for (int64_t row = 0; row < rows; ++row) {
      const T* source = at(from, row, 0);
      T* target = at(to, row, 0);
      for (int64_t column = 0; column < last; column += kLanes<T>)
        store(target + column, read(source, column));
      store(target + last, read(source, last));
    }
  }

  // Every few elements of rows longer than a vector. The last loads end where the row does.
  template <int... Part>
  static void skipping(Grid from, Grid to, int64_t rows, int64_t columns) {
    constexpr int kStep = sizeof...(Part);
    for (int64_t row = 0; row < rows; ++row) {
      const T* source = at(from, row, 0);
      T* target = at(to, row, 0);
      const auto copy = [&]<int Column>(int64_t column) __attribute__((always_inline)) {
        const Vector<T> memory[] = {load(source + column * kStep - Column + Part * kLanes<T>)...};
        store(target + column, column_of<kStep, Column>(memory, AllLanes{}));
      };
      for (int64_t column = 0; column + kLanes<T> < columns; column += kLanes<T>)
        copy.template operator()<0>(column);
      copy.template operator()<kStep - 1>(columns - kLanes<T>);
    }
  }

  // Rows shorter than 2 * Bytes, each as two moves that overlap.
  template <int64_t Bytes>
  static void short_rows(Grid from, Grid to, int64_t rows, int64_t columns) {
    constexpr int64_t kElements = Bytes / sizeof(T);
    if constexpr (kElements < 2) {
      one_by_one(from, to, rows, columns);
    } else if (columns < kElements) {
      short_rows<Bytes / 2>(from, to, rows, columns);
    } else {
      const int64_t last = columns - kElements;
      for (int64_t row = 0; row < rows; ++row) {
        __builtin_memcpy(at(to, row, 0), at(from, row, 0), Bytes);
        __builtin_memcpy(at(to, row, last), at(from, row, last), Bytes);
      }
    }
  }

  static void run(Grid from, Grid to, int64_t rows, int64_t columns) {
    if (columns < kLanes<T> && from.column_stride == 1 && to.column_stride == 1)
      return short_rows<kVectorBytes / 2>(from, to, rows, columns);
    if constexpr (sizeof(T) >= sizeof(float)) {
      if (from.row_stride == 1 && to.row_stride == columns && to.column_stride == 1) {
        if (columns == 2) return weaving<0, 1>(from, to, rows);
        if (columns == 3) return weaving<0, 1, 2>(from, to, rows);
      }
      if (from.row_stride == 1 && from.column_stride == rows && to.column_stride == 1) {
        if (rows == 2) return unweaving<0, 1>(from, to, columns);
        if (rows == 3) return unweaving<0, 1, 2>(from, to, columns);
        if (rows == 4) return unweaving<0, 1, 2, 3>(from, to, columns);
      }
      if (kMasksAreFree && from.row_stride == 1 && to.column_stride == 1 &&
          from.column_stride > 1) {
        const auto is_short = [](int64_t side) { return side > kLanes<T> / 4 && side < kLanes<T>; };
        if (is_short(rows) && columns >= kLanes<T>)
          return transposing_short<true>(from, to, rows, columns);
        if (is_short(columns) && rows >= kLanes<T>)
          return transposing_short<false>(from, to, rows, columns);
      }
    }
    if (to.column_stride == 1 && columns >= kLanes<T>) {
      if (from.column_stride == 1) {
        return by_vectors(from, to, rows, columns,
                          [](const T* row, int64_t at) { return load(row + at); });
      }
      if (from.column_stride == 0) {
        return by_vectors(from, to, rows, columns,
                          [](const T* row, int64_t) { return *row - Vector<T>{}; });
      }
      if constexpr (sizeof(T) >= sizeof(float)) {
        if (from.column_stride == -1) {
          return by_vectors(from, to, rows, columns, [](const T* row, int64_t at) {
            return reversed(load(row - at - (kLanes<T> - 1)), AllLanes{});
          });
        }
        if (from.row_stride == 1 && rows >= kLanes<T>) return transposing(from, to, rows, columns);
        if (columns > kLanes<T>) {
          if (from.column_stride == 2) return skipping<0, 1>(from, to, rows, columns);
          if (from.column_stride == 3) return skipping<0, 1, 2>(from, to, rows, columns);
        }
      }
    }
    one_by_one(from, to, rows, columns);
  }
};

// The ends of a row that do not fill a cache line are written in the usual way.
void stream_rows(const std::byte* from, Rows to, int64_t rows, int64_t bytes) {
  constexpr int64_t kLine = 64;
  for (int64_t row = 0; row < rows; ++row, from += bytes, to.data += to.stride) {
    const auto gap = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to.data) % kLine);
    const int64_t head = gap < bytes ? gap : bytes;
    const int64_t end = bytes - (bytes - head) % kLine;
    if (head > 0) __builtin_memcpy(to.data, from, head);
    for (int64_t at = head; at < end; at += kVectorBytes) {
      instruction::stream(reinterpret_cast<float*>(to.data + at),
                          load(reinterpret_cast<const float*>(from + at)));
    }
    if (end < bytes) __builtin_memcpy(to.data + end, from + end, bytes - end);
  }
}

}  // namespace

void install_copies(Kernels& table) {
  table.stream_rows = stream_rows;
  table.finish_streaming = [] { instruction::finish_streaming(); };
  const auto install_size = [&]<class T>(T) {
    table.copies[sizeof(T)] = Copy<T>::run;
    table.repeats[sizeof(T)] = Copy<T>::repeat;
  };
  install_size(uint8_t{});
  install_size(uint16_t{});
  install_size(uint32_t{});
  install_size(uint64_t{});
}

}  // namespace ndb::cpu::NDB_ISA
