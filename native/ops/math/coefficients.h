// Written by tools/fit_polynomials.py. Polynomials list their lowest term first, and
// constants their largest part.
#pragma once

// clang-format off
namespace ndb::lanes {

// ln 2. Any exponent times the first part is exact.
struct Ln2 {
  static constexpr float kSingle[] = {
      0x1.62e4p-1F, 0x1.7f7d1cp-20F,
  };
  static constexpr double kDouble[] = {
      0x1.62e42fefa4p-1, -0x1.8432a1b0e2634p-43,
  };
};

// expm1(r) = r + r^2 P(r) for |r| <= ln(2) / 2. Relative error of the result: 2^-26.1 and 2^-55.6.
struct ExpSeries {
  static constexpr float kSingle[] = {
      0x1.fffffep-2F, 0x1.5554b4p-3F, 0x1.5556f2p-5F, 0x1.122562p-7F, 0x1.6b9d26p-10F,
  };
  static constexpr double kDouble[] = {
      0x1.0000000000005p-1, 0x1.555555555554cp-3, 0x1.5555555552223p-5, 0x1.11111111157abp-7,
      0x1.6c16c17ee2aa3p-10, 0x1.a01a018426d14p-13, 0x1.a019a7743aa1dp-16, 0x1.71de6c37762f8p-19,
      0x1.28a1d616417e6p-22, 0x1.ae91216e06d96p-26,
  };
};

// log2(e).
struct Log2OfE {
  static constexpr float kSingle[] = {
      0x1.715476p+0F, 0x1.4ae0cp-26F,
  };
  static constexpr double kDouble[] = {
      0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56,
  };
};

// log10(e).
struct Log10OfE {
  static constexpr float kSingle[] = {
      0x1.bcb7b2p-2F, -0x1.5b235ep-27F,
  };
  static constexpr double kDouble[] = {
      0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57,
  };
};

// log10(2), split as Ln2 is.
struct Log10Of2 {
  static constexpr float kSingle[] = {
      0x1.344p-2F, 0x1.3509f8p-18F,
  };
  static constexpr double kDouble[] = {
      0x1.34413509f8p-2, -0x1.80433b83b532ap-44,
  };
};

// 2 / 3.
struct TwoThirds {
  static constexpr float kSingle[] = {
      0x1.555556p-1F, -0x1.555556p-26F,
  };
  static constexpr double kDouble[] = {
      0x1.5555555555555p-1, 0x1.5555555555555p-55,
  };
};

// ln((1 + s) / (1 - s)) = 2 s + s^3 P(s^2) for |s| <= 3 - sqrt(8). Relative error of the result:
// 2^-30.2 and 2^-59.5.
struct LogSeries {
  static constexpr float kSingle[] = {
      0x1.55557ap-1F, 0x1.995eccp-2F, 0x1.31e23ep-2F,
  };
  static constexpr double kDouble[] = {
      0x1.5555555555593p-1, 0x1.999999997f9f8p-2, 0x1.249249422a4b6p-2, 0x1.c71c51d7bf26ap-3,
      0x1.746649b6f6fcdp-3, 0x1.39a0942b1edc6p-3, 0x1.2f119591bc8b9p-3,
  };
};

// The same, as 2 s + 2/3 s^3 + s^5 P(s^2). Relative error of the result: 2^-36.8 and 2^-66.3.
struct LongLogSeries {
  static constexpr float kSingle[] = {
      0x1.999ap-2F, 0x1.24527cp-2F, 0x1.dfa27ap-3F,
  };
  static constexpr double kDouble[] = {
      0x1.9999999999b33p-2, 0x1.2492492457781p-2, 0x1.c71c722def19ep-3, 0x1.745ce9b2b15d4p-3,
      0x1.3b1ef51f166a8p-3, 0x1.0f7f0f495784bp-3, 0x1.0e4ad21909848p-3,
  };
};

// log2((1 + s) / (1 - s)) = s P(s^2) for |s| <= 3 - sqrt(8). float32 pow evaluates it in float64.
// Relative error of the result: 2^-26.1 and 2^-37.8.
struct ShortLog2Series {
  static constexpr float kSingle[] = {
      0x1.715476p+1F, 0x1.ec7618p-1F, 0x1.23d64ap-1F, 0x1.97ba0cp-1F, -0x1.8bb67p+2F,
  };
  static constexpr double kDouble[] = {
      0x1.71547652beefbp+1, 0x1.ec709d1196f3fp-1, 0x1.277780cd898e6p-1, 0x1.a58d1e4f2d924p-2,
      0x1.5cf001e696789p-2,
  };
};

// 2^r = 1 + r P(r) for |r| <= 1/2. float32 pow evaluates it in float64. Relative error of the
// result: 2^-28.3 and 2^-28.9.
struct ShortExp2Series {
  static constexpr float kSingle[] = {
      0x1.62e43p-1F, 0x1.ebfbdcp-3F, 0x1.c6af7cp-5F, 0x1.3b2dep-7F, 0x1.5f082ep-10F,
      0x1.416b5ep-13F,
  };
  static constexpr double kDouble[] = {
      0x1.62e430af28429p-1, 0x1.ebfbdc3d121e2p-3, 0x1.c6aee88c3faap-5, 0x1.3b2d4c48db736p-7,
      0x1.5f3e552cc1523p-10, 0x1.41fc40c874cf6p-13,
  };
};

}  // namespace ndb::lanes
// clang-format on
