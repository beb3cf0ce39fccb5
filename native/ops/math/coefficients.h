// Written by tools/fit_polynomials.py. Polynomials list their lowest term first, and
// constants their largest part. Errors are relative to the whole function, for float32
// and float64.
#pragma once

#include <cstdint>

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

// expm1(r) = r + r^2 P(r) for |r| <= ln(2) / 2. Error: 2^-26.1 and 2^-55.6.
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

// r coth(r) = 1 + r^2 P(r^2) for |r| <= ln(2) / 4. Error: 2^-28.7 and 2^-60.0.
struct CothSeries {
  static constexpr float kSingle[] = {
      0x1.55551ep-2F, -0x1.6aa352p-6F,
  };
  static constexpr double kDouble[] = {
      0x1.555555555553ep-2, -0x1.6c16c16bebb09p-6, 0x1.1566aaf1bad76p-9, -0x1.bbd41a6d8b34dp-13,
      0x1.63759c0f7656ep-16,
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

// ln((1 + s) / (1 - s)) = 2 s + s^3 P(s^2) for |s| <= 3 - sqrt(8). Error: 2^-30.2 and 2^-59.5.
struct LogSeries {
  static constexpr float kSingle[] = {
      0x1.55557ap-1F, 0x1.995eccp-2F, 0x1.31e23ep-2F,
  };
  static constexpr double kDouble[] = {
      0x1.5555555555593p-1, 0x1.999999997f9f8p-2, 0x1.249249422a4b6p-2, 0x1.c71c51d7bf26ap-3,
      0x1.746649b6f6fcdp-3, 0x1.39a0942b1edc6p-3, 0x1.2f119591bc8b9p-3,
  };
};

// The same, as 2 s + 2/3 s^3 + s^5 P(s^2). Error: 2^-36.8 and 2^-66.3.
struct LongLogSeries {
  static constexpr float kSingle[] = {
      0x1.999ap-2F, 0x1.24527cp-2F, 0x1.dfa27ap-3F,
  };
  static constexpr double kDouble[] = {
      0x1.9999999999b33p-2, 0x1.2492492457781p-2, 0x1.c71c722def19ep-3, 0x1.745ce9b2b15d4p-3,
      0x1.3b1ef51f166a8p-3, 0x1.0f7f0f495784bp-3, 0x1.0e4ad21909848p-3,
  };
};

// pi / 2.
struct HalfPi {
  static constexpr float kSingle[] = {
      0x1.921fb6p+0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F,
  };
  static constexpr double kDouble[] = {
      0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110,
  };
};

// sin(r) = r + r^3 P(r^2) for |r| <= pi / 4. Error: 2^-27.7 and 2^-57.9.
struct SinSeries {
  static constexpr float kSingle[] = {
      -0x1.555544p-3F, 0x1.1106aap-7F, -0x1.990d74p-13F,
  };
  static constexpr double kDouble[] = {
      -0x1.5555555555548p-3, 0x1.111111110f73p-7, -0x1.a01a019be920ep-13, 0x1.71de35552ac8ep-19,
      -0x1.ae5e4b84679f2p-26, 0x1.5d8b5661c5534p-33,
  };
};

// cos(r) = 1 + r^2 P(r^2) for |r| <= pi / 4. Error: 2^-32.6 and 2^-63.5.
struct CosSeries {
  static constexpr float kSingle[] = {
      -0x1.p-1F, 0x1.555548p-5F, -0x1.6c0af4p-10F, 0x1.999124p-16F,
  };
  static constexpr double kDouble[] = {
      -0x1.p-1, 0x1.5555555555548p-5, -0x1.6c16c16c1498ep-10, 0x1.a01a019beb5adp-16,
      -0x1.27e4f77ad7e06p-22, 0x1.1ee98ae615a0cp-29, -0x1.8f7c8c93d2b46p-37,
  };
};

// asin(s) = s + s^3 P(s^2) for |s| <= 1/2. Error: 2^-27.6 and 2^-55.9.
struct AsinSeries {
  static constexpr float kSingle[] = {
      0x1.5555c8p-3F, 0x1.330204p-4F, 0x1.747bb8p-5F, 0x1.8c3e8p-6F, 0x1.595bf6p-5F,
  };
  static constexpr double kDouble[] = {
      0x1.555555555539p-3, 0x1.333333336e832p-4, 0x1.6db6db427823ep-5, 0x1.f1c72c39d88adp-6,
      0x1.6e89f4285a3f7p-6, 0x1.1c6be33152719p-6, 0x1.c6fda0dac2ae4p-7, 0x1.8ec3e0fe7eff6p-7,
      0x1.abc74819118fbp-8, 0x1.3ffa66544449bp-6, -0x1.09dc6e48003d7p-6, 0x1.0570ad9385a4fp-5,
  };
};

// atan(t) = t + t^3 P(t^2) for |t| <= 1/2. Error: 2^-27.5 and 2^-57.8.
struct AtanSeries {
  static constexpr float kSingle[] = {
      -0x1.555512p-2F, 0x1.997b06p-3F, -0x1.2249b2p-3F, 0x1.9ffb22p-4F, -0x1.a3d5bcp-5F,
  };
  static constexpr double kDouble[] = {
      -0x1.5555555555516p-2, 0x1.999999999113ap-3, -0x1.249249215da3dp-3, 0x1.c71c7090cfbb1p-4,
      -0x1.745cf4c890683p-4, 0x1.3b113d95dc90ap-4, -0x1.10f31d5794ed1p-4, 0x1.dfe95f7d13c77p-5,
      -0x1.a397f86da95e2p-5, 0x1.56f48fbbd97f6p-5, -0x1.c17be7d6a8971p-6, 0x1.4b7e8e7fbfdcp-7,
  };
};

// The binary digits of 2 / pi. The point follows the first word.
struct TwoOverPiDigits {
  uint64_t words[20] = {
      0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
      0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
      0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
      0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
      0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
  };
};

// erfc(x) = (1 + (x + x P(x)) / 4)^-4 for x up to 4 and 6, weighted for the error of erf. Error:
// 2^-27.9 and 2^-56.0.
struct ErfSeries {
  static constexpr float kSingle[] = {
      0x1.06eba8p-3F, 0x1.976fdap-1F, 0x1.307216p-2F, 0x1.649bcep-4F, 0x1.f8ea78p-6F,
      0x1.6c9c82p-7F, -0x1.de3d84p-10F, 0x1.2325bcp-8F, -0x1.3eb2b4p-9F, 0x1.1e4b1ap-10F,
      -0x1.0662ep-12F, 0x1.ee5f1cp-16F,
  };
  static constexpr double kDouble[] = {
      0x1.06eba8214db68p-3, 0x1.976fc893c3ae5p-1, 0x1.30760c646d9b4p-2, 0x1.63fb33780be6fp-4,
      0x1.02a5d3b2b7603p-5, 0x1.27b963ef84237p-7, 0x1.c69b9b4cf8a9dp-10, 0x1.4fb3467362c21p-11,
      0x1.3fdc2a3c71f72p-13, 0x1.7ca21ad748692p-19, 0x1.76662329d840ep-17, 0x1.2a3341cb3997cp-18,
      -0x1.10ac6eee6bb11p-18, 0x1.c0bb54b9bcb52p-19, -0x1.2bd28c93cb2fap-19, 0x1.725892280f283p-20,
      -0x1.877fbcfa202d9p-21, 0x1.56e0ed37a6bbbp-22, -0x1.e57ff7c3f1085p-24, 0x1.11ed2f74ffa0cp-25,
      -0x1.e4a53851dca93p-28, 0x1.48b7b492cc056p-30, -0x1.4a213aea95ddfp-33, 0x1.cf2722c123266p-37,
      -0x1.9608e661ea7bbp-41, 0x1.50f1e06a98506p-46,
  };
};

// sqrt(pi).
struct ErfcSlope {
  static constexpr float kSingle[] = {
      0x1.c5bf8ap+0F,
  };
  static constexpr double kDouble[] = {
      0x1.c5bf891b4ef6bp+0,
  };
};

// erfc(x) = exp(-x^2) / (1 + x (sqrt(pi) - P(x) / Q(x))) until it underflows. Error: 2^-25.6 and
// 2^-57.9.
struct ErfcNumerator {
  static constexpr float kSingle[] = {
      0x1.49c406p-1F, 0x1.1e63e8p-1F, 0x1.c83c0ep-3F, 0x1.3cf07cp-5F,
  };
  static constexpr double kDouble[] = {
      0x1.49c4282e4a7f8p-1, 0x1.406e6b75451abp+0, 0x1.356b009d053aep+0, 0x1.7da06dc602ac7p-1,
      0x1.480ebe9116b44p-2, 0x1.95e0ec928fc42p-4, 0x1.6924536dc5ddp-6, 0x1.beef04879d29ep-9,
      0x1.5f6cd694704a3p-12, 0x1.0f2a05548e4cdp-16,
  };
};

// The Q of that.
struct ErfcDenominator {
  static constexpr float kSingle[] = {
      0x1.p+0F, 0x1.4aec9p+0F, 0x1.940b62p-1F, 0x1.0712e6p-2F, 0x1.3cfa5ap-5F,
  };
  static constexpr double kDouble[] = {
      0x1.p+0, 0x1.2f0e30287500cp+1, 0x1.634b66c642ff4p+1, 0x1.0ac4b63d39e36p+1,
      0x1.19956247bc9bdp+0, 0x1.b2badcc753f79p-2, 0x1.f0898621dc20bp-4, 0x1.9eea2d19f9ce3p-6,
      0x1.e7871e7e0163ep-9, 0x1.6e71d87c4ca25p-12, 0x1.0f2a055494bf6p-16,
  };
};

// sqrt(2 pi).
struct NdtrSlope {
  static constexpr float kSingle[] = {
      0x1.40d932p+1F,
  };
  static constexpr double kDouble[] = {
      0x1.40d931ff62706p+1,
  };
};

// ndtr(-x) = exp(-x^2 / 2) / (2 + x (sqrt(2 pi) - P(x) / Q(x))) until it underflows. Error: 2^-25.6
// and 2^-58.1.
struct NdtrNumerator {
  static constexpr float kSingle[] = {
      0x1.d25bfp-1F, 0x1.1e54b8p-1F, 0x1.427fc4p-3F, 0x1.3cc672p-6F,
  };
  static constexpr double kDouble[] = {
      0x1.d25c218302f72p-1, 0x1.406e85fd1825bp+0, 0x1.b59587ffdcd01p-1, 0x1.7da0bf155848ep-2,
      0x1.cff20807a8fcbp-4, 0x1.95e173a6a5366p-6, 0x1.febc1dd4dae77p-9, 0x1.beefcf38f0748p-12,
      0x1.f0fe7ef2cc2aep-16, 0x1.0f2aa2a380cc9p-20,
  };
};

// The Q of that.
struct NdtrDenominator {
  static constexpr float kSingle[] = {
      0x1.p+0F, 0x1.d3eeaap-1F, 0x1.93f24p-2F, 0x1.73e88p-4F, 0x1.3cd08p-7F,
  };
  static constexpr double kDouble[] = {
      0x1.p+0, 0x1.ac95e57b3642fp+0, 0x1.634b93adeb44p+0, 0x1.7944bf38294fcp-1,
      0x1.1995a4aa14f42p-2, 0x1.3366df2951a1dp-4, 0x1.f08a316eadd9cp-7, 0x1.25640d6c5f291p-9,
      0x1.e787fe3c0fe9bp-13, 0x1.031e1a546b284p-16, 0x1.0f2aa2a3873dcp-21,
  };
};

}  // namespace ndb::lanes
// clang-format on
