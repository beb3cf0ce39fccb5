// Written by tools/fit_special.py, in the form of coefficients.h.
#pragma once

// clang-format off
namespace ndb::lanes {

// erfcx(x) = 1 / (1 + x (sqrt(pi) - P(x) / Q(x))) for x >= 0. Error: 2^-27.7 and 2^-56.9.
struct ErfcxNumerator {
  static constexpr float kSingle[] = {
      0x1.49c42cp-1F, 0x1.74bd3ap-1F, 0x1.8e99fcp-2F, 0x1.caaeeep-4F, 0x1.ef31b2p-7F,
  };
  static constexpr double kDouble[] = {
      0x1.49c4282e4a7fcp-1, 0x1.62fcd594e305dp+0, 0x1.7b1673062439cp+0, 0x1.0455b34c5e45dp+0,
      0x1.f92f604d449b6p-2, 0x1.685d3dd6e0442p-3, 0x1.7e5fdfddf45bap-5, 0x1.2a6638d069775p-7,
      0x1.492df4eb1b387p-10, 0x1.d32761108b44dp-14, 0x1.4870a009cce69p-18,
  };
};

// The Q of that.
struct ErfcxDenominator {
  static constexpr float kSingle[] = {
      0x1.p+0F, 0x1.8df72p+0F, 0x1.2897bap+0F, 0x1.002c62p-1F, 0x1.00c5aap-3F, 0x1.ef319cp-7F,
  };
  static constexpr double kDouble[] = {
      0x1.p+0, 0x1.49e1b9d9515f6p+1, 0x1.a4c2a5df569a4p+1, 0x1.59afe32c16903p+1,
      0x1.936f47301d341p+0, 0x1.5dbfa6af5ef27p-1, 0x1.cb0791ccbd11bp-3, 0x1.c85ab962df999p-5,
      0x1.51b381649b81fp-7, 0x1.640ffb4a8890fp-10, 0x1.e55889498bbc5p-14, 0x1.4870a009cce64p-18,
  };
};

// sqrt(pi) / 2.
struct ErfinvSlope {
  static constexpr float kSingle[] = {
      0x1.c5bf8ap-1F, -0x1.c96212p-26F,
  };
  static constexpr double kDouble[] = {
      0x1.c5bf891b4ef6bp-1, -0x1.618f13eb7ca89p-55,
  };
};

// erfinv(x) = x (sqrt(pi) / 2 + w P(w - 3.125)) for w = -ln(1 - x^2) up to 6.25. Error: 2^-26.1 and
// 2^-54.5.
struct ErfinvSeries {
  static constexpr float kSingle[] = {
      0x1.f6f0fep-3F, -0x1.c68d2p-10F, -0x1.68b0a4p-10F, 0x1.aa4cb8p-13F, -0x1.61b6cap-18F,
      -0x1.7242c2p-19F, 0x1.d519d8p-22F, -0x1.d10cp-29F, -0x1.c61528p-28F, 0x1.5a8514p-31F,
  };
  static constexpr double kDouble[] = {
      0x1.f6f0fe0a1d402p-3, -0x1.c68cde90dc3cdp-10, -0x1.68af564e32b6bp-10, 0x1.aa46bc94b84f8p-13,
      -0x1.62fb9e3d8dab6p-18, -0x1.710f90377ab37p-19, 0x1.db9fbe3e680d3p-22, -0x1.ac61bc682015ap-28,
      -0x1.f62eb5e486893p-28, 0x1.190a43ee1dd72p-30, 0x1.444fa0e8965ffp-37, -0x1.64b001b3751d4p-36,
      0x1.489eeab15f9cap-39, 0x1.a9e22732b54d5p-44, -0x1.f971936f9a71fp-45, 0x1.73376649bf33dp-48,
      0x1.fdebbaf60dbaep-52, -0x1.63b656f7d5b93p-53, 0x1.6b41d93c2072bp-57, 0x1.0cd35e0764bbp-59,
      -0x1.a833abb8908c8p-62, 0x1.05ec8173c5592p-68, 0x1.3943c9d8f35ccp-68, -0x1.689390ff9ca87p-72,
  };
};

// erfcinv(q) = s - P(s - 2.5) / Q(s - 2.5) for s = sqrt(-ln(q)) and q up to 2^-10. Error: 2^-28.3
// and 2^-56.9.
struct ErfinvTailNumerator {
  static constexpr float kSingle[] = {
      0x1.3ad53cp-2F, 0x1.8af14ap-3F, 0x1.ce0f28p-6F, 0x1.763f7p-11F,
  };
  static constexpr double kDouble[] = {
      0x1.3ad53deb5bcd3p-2, 0x1.ea24cf752dc2cp-2, 0x1.3716cff679e7cp-2, 0x1.99bdd8e3df7f6p-4,
      0x1.2734d33bc78b5p-6, 0x1.c7df1fbcdd0b4p-10, 0x1.61f1f4b13b565p-14, 0x1.ee293d4c26625p-20,
      0x1.f76c0d6712ep-27, 0x1.c42601995eb6bp-36,
  };
};

// The Q of that.
struct ErfinvTailDenominator {
  static constexpr float kSingle[] = {
      0x1.p+0F, 0x1.8f6148p-1F, 0x1.91077ap-3F, 0x1.01389cp-6F, 0x1.ec87d4p-13F,
  };
  static constexpr double kDouble[] = {
      0x1.p+0, 0x1.b5abcb6cf72ccp+0, 0x1.3bf7b3dfa302p+0, 0x1.eefd97fa8207ep-2,
      0x1.c351025bc2f44p-4, 0x1.dfcbc03837133p-7, 0x1.1d8f5fb9eeba7p-10, 0x1.604c33ef8f40fp-15,
      0x1.8c70c5491f86p-21, 0x1.421cf55f85cf1p-28, 0x1.aaaa253a25a66p-38,
  };
};

// sin(pi r) / pi = r + r^3 P(r^2) for |r| <= 1/2. Error: 2^-25.8 and 2^-54.7.
struct SinPiSeries {
  static constexpr float kSingle[] = {
      -0x1.a51a5ap+0F, 0x1.9f994cp-1F, -0x1.860946p-3F, 0x1.951848p-6F,
  };
  static constexpr double kDouble[] = {
      -0x1.a51a6625307d3p+0, 0x1.9f9cb402bc3f2p-1, -0x1.86a8e4720896p-3, 0x1.ac6805cbdb1ap-6,
      -0x1.3381696cdc7c9p-9, 0x1.374695b2abc5ap-13, -0x1.d3e335a72b213p-18, 0x1.070f44147417bp-22,
  };
};

// 1 / gamma(1 + f) = 1 + f (1 - f) P(f - 1/2) for f from 0 to 1. Error: 2^-28.8 and 2^-56.3.
struct ReciprocalGammaSeries {
  static constexpr float kSingle[] = {
      0x1.06eba8p-1F, -0x1.514d4ap-3F, -0x1.ae7fbep-5F, 0x1.54f39p-5F, -0x1.9f2d08p-8F,
      -0x1.21315ap-9F, 0x1.1e43e8p-10F,
  };
  static constexpr double kDouble[] = {
      0x1.06eba8214db69p-1, -0x1.514d3d90584b3p-3, -0x1.ae7f941ca48e1p-5, 0x1.54ea68a3b3d2fp-5,
      -0x1.9f4a6bce23787p-8, -0x1.1ad8e56f70db3p-9, 0x1.21798171a4f4ap-10, -0x1.383d43db9100ep-13,
      -0x1.b256df32fc8aep-16, 0x1.d1c735b444c94p-17, -0x1.1e6dae3e1e9e3p-19, -0x1.0b87079c2d136p-24,
      0x1.82b058c3d5eeep-24, -0x1.207ba33d0d5a1p-26,
  };
};

// ln(2 pi) / 2.
struct LogRootTwoPi {
  static constexpr float kSingle[] = {
      0x1.d67f1cp-1F, 0x1.0c97d6p-26F,
  };
  static constexpr double kDouble[] = {
      0x1.d67f1c864beb5p-1, -0x1.65b5a1b7ff5dfp-55,
  };
};

// gamma(x) = sqrt(2 pi / x) (x / e)^x exp(P(1 / x^2) / x) for x >= 8. Error: 2^-29.1 and 2^-63.5.
struct StirlingSeries {
  static constexpr float kSingle[] = {
      0x1.555546p-4F, -0x1.6a152ep-9F,
  };
  static constexpr double kDouble[] = {
      0x1.5555555555555p-4, -0x1.6c16c16c10ee9p-9, 0x1.a01a01606756cp-11, -0x1.3813342e168f6p-11,
      0x1.b921c1c722032p-11, -0x1.ee828e98fc0d5p-10, 0x1.46dff55d25ea9p-8,
  };
};

// gamma(1 + x) = (x / e)^x sqrt(2 pi (x + 1/6 + P(x - 1) / Q(x - 1))) for x >= 1. Error: 2^-26.0
// and 2^-54.8.
struct ScaledGammaNumerator {
  static constexpr float kSingle[] = {
      0x1.31fe44p-7F, 0x1.c8e302p-8F,
  };
  static constexpr double kDouble[] = {
      0x1.31fdf6ec9e248p-7, 0x1.dfd9e6f8f4cf1p-6, 0x1.34f03348b8a94p-5, 0x1.ab517989ad208p-6,
      0x1.546d223cbd385p-7, 0x1.2d04e007eaaf9p-9, 0x1.d94859e6640a3p-13,
  };
};

// The Q of that.
struct ScaledGammaDenominator {
  static constexpr float kSingle[] = {
      0x1.p+0F, 0x1.58e38ap+0F, 0x1.00ec84p-1F,
  };
  static constexpr double kDouble[] = {
      0x1.p+0, 0x1.de50422784457p+1, 0x1.7e817515f5677p+2, 0x1.561d6d1d7e50bp+2,
      0x1.74889dedae656p+1, 0x1.f253273e99388p-1, 0x1.7f62ec8dc4dfdp-3, 0x1.0a38b291173f2p-6,
  };
};

// D = 3 / (2 ln(pi)).
struct LogGammaDivisor {
  static constexpr float kSingle[] = {
      0x1.4f7348p+0F, -0x1.9d641cp-27F,
  };
  static constexpr double kDouble[] = {
      0x1.4f7347cc537c6p+0, 0x1.1c02a7a6e6f27p-56,
  };
};

// ln gamma(x) = (x - 1) (x - 2) / (D + t (3/8 + P(t) / Q(t))) for t = x - 1/2 up to 7.5. Error:
// 2^-25.7 and 2^-55.7.
struct LogGammaNumerator {
  static constexpr float kSingle[] = {
      0x1.40783cp-1F, 0x1.431a2ep+0F, 0x1.273302p-1F, 0x1.1e10b8p-5F, -0x1.b05d1ap-9F,
  };
  static constexpr double kDouble[] = {
      0x1.40786e5d8a844p-1, 0x1.ecc6e389b2484p+1, 0x1.2ba9bf201c3ffp+3, 0x1.719e309057e08p+3,
      0x1.ee2c3c6bbae3cp+2, 0x1.635bce4b67ccdp+1, 0x1.fc4cad640f057p-2, 0x1.16584d797369cp-5,
      -0x1.c64dbe376ddbep-12, -0x1.b55b5070165dp-14, -0x1.d79c6ede40f43p-20,
  };
};

// The Q of that.
struct LogGammaDenominator {
  static constexpr float kSingle[] = {
      0x1.p+0F, 0x1.61cb2ep+1F, 0x1.1810d2p+1F, 0x1.081926p-1F, 0x1.935ae2p-6F, -0x1.2f8ac6p-13F,
  };
  static constexpr double kDouble[] = {
      0x1.p+0, 0x1.b97e354cd7e3bp+2, 0x1.351816ba87c1cp+4, 0x1.c6a8cc29ad2b2p+4,
      0x1.7cd6487f1a7e3p+4, 0x1.7213b5d1e0976p+3, 0x1.99d0954db4c09p+1, 0x1.ebe5adf470dc2p-2,
      0x1.23c6a003b1111p-5, 0x1.2009b7349c5edp-10, 0x1.3a103bc189447p-17, -0x1.6601edcd8fe0dp-28,
  };
};

// The z at which digamma(1 + z) is 0.
struct DigammaZero {
  static constexpr float kSingle[] = {
      0x1.d8b618p-2F, 0x1.ab5f2p-27F,
  };
  static constexpr double kDouble[] = {
      0x1.d8b618d5af8fep-2, -0x1.1e563779a1f5bp-56,
  };
};

// digamma(1 + t) = log1p((t - z) (1 - P(t) / Q(t))) for t >= 0. Error: 2^-30.8 and 2^-54.9.
struct DigammaNumerator {
  static constexpr float kSingle[] = {
      0x1.99c72p-5F, 0x1.5f667ap-4F, 0x1.b6fd34p-5F, 0x1.96cc14p-7F,
  };
  static constexpr double kDouble[] = {
      0x1.99c72032de697p-5, 0x1.67838016d356dp-3, 0x1.1315995592a98p-2, 0x1.ded25b127b5efp-3,
      0x1.0176ff7f301fp-3, 0x1.58f63eb27e46p-5, 0x1.0ddedae1f43ecp-7, 0x1.859f56f8a7692p-11,
  };
};

// The Q of that.
struct DigammaDenominator {
  static constexpr float kSingle[] = {
      0x1.p+0F, 0x1.6df2e2p+1F, 0x1.936f9cp+1F, 0x1.99435ep+0F, 0x1.4b547ep-2F,
  };
  static constexpr double kDouble[] = {
      0x1.p+0, 0x1.29ced7f717776p+2, 0x1.301c1ff007739p+3, 0x1.64f7424f29ea5p+3,
      0x1.089a34333e1b3p+3, 0x1.fe9a717392d71p+1, 0x1.3bf1b27bfe419p+0, 0x1.d06072a1dec7bp-3,
      0x1.3d575804b43efp-6,
  };
};

// trigamma(1 + t) = 1 / (t + 1/2 + P(t) / Q(t)) for t >= 0. Error: 2^-27.6 and 2^-57.0.
struct TrigammaNumerator {
  static constexpr float kSingle[] = {
      0x1.ba11c4p-4F, 0x1.2d007ap-3F, 0x1.3e20a8p-4F, 0x1.fe728p-7F,
  };
  static constexpr double kDouble[] = {
      0x1.ba11c4cd0aabep-4, 0x1.1910c8a509497p-2, 0x1.47db8b3e2b29p-2, 0x1.c5d49abb8befep-3,
      0x1.95e12f5a842e4p-4, 0x1.dfc4e46192b08p-6, 0x1.6e7e19c44c78cp-8, 0x1.4c0f64119a7ffp-11,
      0x1.12fac419348d8p-15,
  };
};

// The Q of that.
struct TrigammaDenominator {
  static constexpr float kSingle[] = {
      0x1.p+0F, 0x1.328b6p+1F, 0x1.23e738p+1F, 0x1.067fe4p+0F, 0x1.7ed7aep-3F,
  };
  static constexpr double kDouble[] = {
      0x1.p+0, 0x1.c9c3566e4d4d9p+1, 0x1.6fdddd18f5c65p+2, 0x1.5c00adeda8e34p+2,
      0x1.ab3fbc92ebde2p+1, 0x1.61b373e911019p+0, 0x1.8c3509ca8d10ap-2, 0x1.22dd49ec05cc5p-4,
      0x1.fefad74b99e7ep-8, 0x1.9c782625ce82ap-12,
  };
};

// The z between -1 and 0 at which digamma is 0.
struct DigammaNegativeZero {
  static constexpr float kSingle[] = {
      -0x1.02172cp-1F, 0x1.f423b4p-26F,
  };
  static constexpr double kDouble[] = {
      -0x1.02172b05ee26p-1, -0x1.2cd704405bff6p-57,
  };
};

// digamma(z + d) = d P(d) for |d| <= 1/64. Error: 2^-25.4 and 2^-54.0.
struct DigammaSeries {
  static constexpr float kSingle[] = {
      0x1.1e12d4p+3F, -0x1.9e627ep-1F, 0x1.021182p+5F, -0x1.61fa2ep+1F, 0x1.00fb48p+7F,
  };
  static constexpr double kDouble[] = {
      0x1.1e12d46d5ae28p+3, -0x1.9e62874978641p-1, 0x1.02118e3b13acp+5, -0x1.6168d467b67ap+1,
      0x1.008bfe2b11797p+7, -0x1.d69d76f7c1a08p+3, 0x1.00a27b4615da2p+9, -0x1.2d81bf8c3e853p+6,
      0x1.01923b8df49cp+11, -0x1.71c3a49ceb8bcp+8,
  };
};

// 1 / sqrt(2 pi).
struct RootOfInverseTwoPi {
  static constexpr float kSingle[] = {
      0x1.988454p-2F, -0x1.857936p-27F,
  };
  static constexpr double kDouble[] = {
      0x1.9884533d43651p-2, -0x1.cbc0d30ebfd15p-56,
  };
};

// i0(x) = (1 + x^2 P(x^2)) for x up to 8. Error: 2^-25.5 and 2^-55.4.
struct I0Series {
  static constexpr float kSingle[] = {
      0x1.000002p-2F, 0x1.ffffa6p-7F, 0x1.c7204ep-12F, 0x1.c6f688p-18F, 0x1.240a88p-24F,
      0x1.fca9fap-32F, 0x1.720a2ap-39F, 0x1.a6644ap-48F, 0x1.06c7eep-54F,
  };
  static constexpr double kDouble[] = {
      0x1.p-2, 0x1.ffffffffffff5p-7, 0x1.c71c71c71c833p-12, 0x1.c71c71c71abecp-18,
      0x1.23456789c422dp-24, 0x1.02e85c06e1516p-31, 0x1.522a441fd0d8ep-39, 0x1.522a413d5b68fp-47,
      0x1.0b31531456e7ep-55, 0x1.55ff587605292p-64, 0x1.69e5b7fe4c639p-73, 0x1.40a87f369fe27p-82,
      0x1.f28c55c3a9d4ep-92, 0x1.10c4fc0e2d342p-101, 0x1.1c6e3a1c92c0cp-110,
  };
};

// Beyond that, i0(x) = e^x sqrt(r) (1 / sqrt(2 pi) + r P(r - 1/16)) for r = 1 / x. Error: 2^-26.6
// and 2^-55.1.
struct I0Tail {
  static constexpr float kSingle[] = {
      0x1.a7ead8p-5F, 0x1.08eb6cp-5F, 0x1.49cc98p-5F, 0x1.58bb46p-4F, 0x1.8261f4p-2F,
  };
  static constexpr double kDouble[] = {
      0x1.a7eab7f09aa14p-5, 0x1.08eb1caf90d5cp-5, 0x1.4bf56063dcbc6p-5, 0x1.4f84708acb7cdp-4,
      0x1.f6665e380048fp-3, 0x1.1059b08dc275ep+0, 0x1.b2ccd1f266e72p+2, 0x1.e1b41d7af5f08p+5,
      0x1.035a105f4074ap+9, -0x1.498aa0b9c709ep+3, -0x1.d681d4e55dfdbp+16, -0x1.be481911d76bdp+20,
      0x1.9643b4e33841fp+22, 0x1.94bad6205ee9dp+28, 0x1.5842e1bf3e927p+29, -0x1.0555d6419c06p+36,
      -0x1.8951693074a1ep+37, 0x1.fdd610b0aaf7dp+42, 0x1.464483bdd9d8ep+44, -0x1.45d169236ae57p+49,
      -0x1.bbee1a295e65ep+49, 0x1.8ae8ef899037cp+54,
  };
};

// i1(x) = x / 2 (1 + x^2 P(x^2)) for x up to 8. Error: 2^-24.6 and 2^-55.5.
struct I1Series {
  static constexpr float kSingle[] = {
      0x1.p-3F, 0x1.555538p-8F, 0x1.c71e8ep-14F, 0x1.6c040cp-20F, 0x1.850f7p-27F, 0x1.240428p-34F,
      0x1.6bb596p-42F, 0x1.96c8ecp-51F, 0x1.9495e6p-58F,
  };
  static constexpr double kDouble[] = {
      0x1.p-3, 0x1.5555555555553p-8, 0x1.c71c71c71c79p-14, 0x1.6c16c16c161ccp-20,
      0x1.845c8a0cf627cp-27, 0x1.27e4fb7668d39p-34, 0x1.522a441022fe8p-42, 0x1.2c97573e2ff03p-50,
      0x1.ab820f5fc2a2fp-59, 0x1.f1743489d271bp-68, 0x1.e28015d2a6c6bp-77, 0x1.8ad98c57d7a3fp-86,
      0x1.1c0c64f5d9838p-95, 0x1.2739b5862e654p-105, 0x1.178bf804465ap-114,
  };
};

// Beyond that, i1(x) = e^x sqrt(r) (1 / sqrt(2 pi) + r P(r - 1/16)) for r = 1 / x. Error: 2^-26.2
// and 2^-54.9.
struct I1Tail {
  static constexpr float kSingle[] = {
      -0x1.38bb6ap-3F, -0x1.af8104p-5F, -0x1.c1da5ap-5F, -0x1.ac5702p-4F, -0x1.c2c77ap-2F,
  };
  static constexpr double kDouble[] = {
      -0x1.38bb6057ec41ap-3, -0x1.af80504087c2fp-5, -0x1.c44fdb14c9538p-5, -0x1.a2623fa3c788ap-4,
      -0x1.28af4af50fd45p-2, -0x1.3590a5d66445dp+0, -0x1.dfe99db90a6cbp+2, -0x1.051357a2737f4p+6,
      -0x1.19a7a7351129p+9, -0x1.dbcf6b045ed9dp+7, 0x1.e56697fd870dcp+16, 0x1.dadb84a53808bp+20,
      -0x1.702000c78160ap+22, -0x1.a5bd8f282869ep+28, -0x1.b8485d5661b26p+29, 0x1.0e17e780f20ap+36,
      0x1.c35429191b81fp+37, -0x1.073933e210dbep+43, -0x1.6ffa0710aad18p+44, 0x1.5182f25019f4bp+49,
      0x1.f342498b93f0dp+49, -0x1.9b3910e50e569p+54,
  };
};

}  // namespace ndb::lanes
// clang-format on
