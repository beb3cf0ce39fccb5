/* Prints a hash of many ops' results through the C ABI, to compare one processor with another. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ndbridge.h"

static ndb_array* checked(ndb_array* array) {
  if (array != NULL) return array;
  fprintf(stderr, "%s\n", ndb_last_message());
  exit(1);
}

static ndb_op op_named(const char* name) {
  ndb_op_info info;
  for (ndb_op op = 0; ndb_op_describe(op, &info) == NDB_OK; ++op) {
    if (strcmp(info.name, name) == 0) return op;
  }
  return -1;
}

/* A number, or the name of one of the dtypes that are used here. */
static int64_t read_setting(char* text, char** end) {
  if (*text < 'a') return strtoll(text, end, 10);
  *end = text + strlen(text);
  return *text == 'u' ? NDB_UINT64 : strcmp(text, "float32") == 0 ? NDB_FLOAT32 : NDB_FLOAT64;
}

/* The results of the last op that had several. */
static ndb_value several;

/* `attributes` is as in a program: "axes=0,2 keepdims=1". It gives the first result. */
static ndb_array* try_op(const char* name, const char* attributes, ndb_array** arrays, int count) {
  ndb_value operands[4] = {{0}};
  for (int at = 0; at < count; ++at) operands[at].array = arrays[at];
  char text[256];
  ndb_attribute settings[8];
  int64_t values[8][NDB_MAX_RANK];
  int given = 0;
  for (char* word = strtok(strcpy(text, attributes), " "); word; word = strtok(NULL, " ")) {
    char* next = strchr(word, '=');
    settings[given] = (ndb_attribute){word, values[given], 0};
    for (*next++ = '\0'; *next != '\0'; next += *next == ',')
      values[given][settings[given].count++] = read_setting(next, &next);
    ++given;
  }
  const ndb_op op = op_named(name);
  ndb_op_info info;
  if (ndb_op_describe(op, &info) != NDB_OK) return NULL;
  if (!info.has_several_results)
    return ndb_op_run(op, settings, given, operands, count, NULL, NULL);
  if (ndb_op_run_all(op, settings, given, operands, count, NULL, &several) != NDB_OK) return NULL;
  return (ndb_array*)several.items[0].array;
}

#define TRY(name, attributes, ...)                      \
  try_op(name, attributes, (ndb_array*[]){__VA_ARGS__}, \
         sizeof((ndb_array*[]){__VA_ARGS__}) / sizeof(ndb_array*))
#define RUN(...) checked(TRY(__VA_ARGS__))
#define PRINT(name, ...) print(name, RUN(name, __VA_ARGS__))
#define VALUES(spread, ...) \
  values(spread, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

static const char* dtype_name;
static char cast[32];

static double* elements_of(const ndb_array* array, int64_t* count) {
  ndb_array_info info;
  ndb_array_describe(array, &info);
  *count = 1;
  for (int axis = 0; axis < info.view.rank; ++axis) *count *= info.view.shape[axis];
  return info.view.data;
}

/* Of either sign, with exponents within `spread` of zero. Processors evaluate a call's arguments in
 * different orders, so only one may draw. The operands of RUN and PRINT are taken in order. */
static ndb_array* values(int spread, const int64_t* shape, int rank) {
  static uint64_t state = 1;
  ndb_array* array = checked(ndb_array_empty(NDB_FLOAT64, shape, rank, NDB_CPU));
  int64_t count = 0;
  double* elements = elements_of(array, &count);
  for (int64_t at = 0; at < count; ++at) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    const int exponent = (int)((state >> 20) % (2 * spread + 1)) - spread;
    elements[at] = ldexp((double)((int64_t)state >> 11), exponent - 52);
  }
  return RUN("cast", cast, array);
}

static void print(const char* name, ndb_array* result) {
  ndb_array* pairs = TRY("to_pairs", "", result);
  if (pairs != NULL) result = pairs;
  int64_t count = 0;
  const double* elements =
      elements_of(RUN("copy", "", RUN("cast", "dtype=float64", result)), &count);
  uint64_t hash = 0;
  for (int64_t at = 0; at < count; ++at) {
    uint64_t bits = 0;
    if (!isnan(elements[at])) memcpy(&bits, &elements[at], sizeof bits);
    hash = (hash ^ bits ^ (hash >> 29)) * 0x9E3779B97F4A7C15U + 1;
  }
  printf("%s %s %016llx\n", name, dtype_name, (unsigned long long)hash);
}

static ndb_array* complex_like(ndb_array* real, int spread) {
  ndb_array_info info;
  ndb_array_describe(real, &info);
  return RUN("from_parts", "", real, values(spread, info.view.shape, info.view.rank));
}

/* Most special functions need positive operands. */
enum Kind { SIGNED, POSITIVE, COMPLEX };

static void print_formulas(int spread, enum Kind kind) {
  ndb_array* operands[4];
  for (int at = 0; at < 4; ++at) {
    operands[at] = VALUES(spread, kind == SIGNED ? 3001 : 301);
    if (kind == POSITIVE) operands[at] = RUN("abs", "", operands[at]);
    if (kind == COMPLEX) operands[at] = complex_like(operands[at], spread);
  }
  ndb_op_info info;
  for (ndb_op op = 0; ndb_op_describe(op, &info) == NDB_OK; ++op) {
    ndb_array* result = info.arity > 0 ? try_op(info.name, "", operands, info.arity) : NULL;
    if (result != NULL) print(info.name, result); /* some refuse this dtype */
  }
}

static void print_winograd(int side) {
  char manifest[99];
  char program[400];
  sprintf(manifest, "ndb 1\nprogram %s p\ninput x\noutput y\n", dtype_name);
  sprintf(
      program,
      "input x %1$s[1,35,%2$d,%2$d]\nconstant w %1$s[37,35,3,3]\ny %1$s[1,37,%2$d,%2$d] = conv x w "
      "stride=1,1 dilation=1,1 before=1,1 after=1,1 groups=1\noutput y\n",
      dtype_name, side);
  ndb_model* model = ndb_model_begin(NDB_NO_DTYPE);
  ndb_model_allow_winograd(model);
  ndb_model_supply(model, manifest, (int64_t)strlen(manifest));
  ndb_model_supply(model, program, (int64_t)strlen(program));
  ndb_model_supply_array(model, VALUES(1, 37, 35, 3, 3));
  const ndb_array* image = VALUES(1, 1, 35, side, side);
  ndb_array* result = NULL;
  ndb_model_run(model, &image, 1, &result, 1);
  print("winograd", checked(result));
  /* Some patches of these have an outlier, and are convolved directly. */
  image = RUN("square", "", RUN("reciprocal", "", VALUES(1, 1, 35, side, side)));
  ndb_model_run(model, &image, 1, &result, 1);
  print("winograd_with_outliers", checked(result));
}

/* `product` makes p of x and w. Each activation must join its kernel. */
static void print_activations(const char* product, const char* x_shape, const char* w_shape,
                              const char* p_shape, const ndb_array* x, const ndb_array* w) {
  const char* lines[] = {
      "output p\n",
      "y %1$s = maximum p zero\noutput y\n",
      "y %1$s = clip p zero one\noutput y\n",
      "a %1$s = multiply p slope\nb %1$s = add a half\nc %1$s = clip b zero one\n"
      "y %1$s = multiply p c\noutput y\n",
  };
  char type[64];
  sprintf(type, "%s[%s]", dtype_name, p_shape);
  int64_t kernels = 0;
  for (int at = 0; at < 4; ++at) {
    char text[999];
    char* end = text + sprintf(text,
                               "input x %1$s[%2$s]\nconstant w %1$s[%3$s]\nscalar zero %1$s 0\n"
                               "scalar one %1$s 1\nscalar half %1$s 0.5\nscalar slope %1$s 0.2\n"
                               "p %4$s = %5$s\n",
                               dtype_name, x_shape, w_shape, type, product);
    sprintf(end, lines[at], type);
    const ndb_program* program = ndb_program_build(text, &w, 1);
    ndb_array* result = NULL;
    if (program != NULL) ndb_program_run(program, &x, 1, &result, 1);
    print("activation", checked(result));
    ndb_program_info info;
    ndb_program_describe(program, &info);
    if (at == 0) kernels = info.kernels;
    if (info.kernels != kernels) {
      fprintf(stderr, "not fused:\n%s", text);
      exit(1);
    }
  }
}

/* Each layout has a kernel of its own. The longer rows have several blocks of terms in a lane. */
static void print_vector_products(int64_t rows, int64_t terms) {
  ndb_array* vector = VALUES(1, terms);
  ndb_array* matrices[] = {VALUES(3, rows, terms),
                           RUN("permute", "axes=1,0", VALUES(3, terms, rows))};
  for (int at = 0; at < 2; ++at) {
    PRINT("matmul", "", matrices[at], vector);
    PRINT("matmul", "", vector, RUN("permute", "axes=1,0", matrices[at]));
  }
  PRINT("matmul", "", vector, VALUES(1, terms));
}

static void print_sums_and_products(void) {
  ndb_array* matrix = VALUES(3, 77, 531);
  ndb_array* transposed = RUN("permute", "axes=1,0", matrix);
  PRINT("sum", "axes=0", matrix);
  PRINT("sum", "axes=1", matrix);
  PRINT("sum", "axes=0,1", transposed);
  PRINT("max", "axes=1", matrix);
  PRINT("softmax", "axis=1", matrix);
  PRINT("log_softmax", "axis=0", matrix);
  PRINT("layer_norm", "", matrix, VALUES(1, 531), VALUES(1, 531),
        RUN("abs", "", RUN("sum", "axes=0", VALUES(0, 1))));
  PRINT("matmul", "", matrix, transposed);
  PRINT("matmul", "", matrix, VALUES(1, 531, 1));
  PRINT("matmul", "", VALUES(1, 1, 77), matrix);
  print_vector_products(77, 5);
  print_vector_products(37, 16999);
  print_activations("matmul x w", "77,531", "531,37", "77,37", matrix, VALUES(1, 531, 37));
  print_activations("matmul x w", "77,531", "531", "77", matrix, VALUES(1, 531));

  ndb_array* image = VALUES(1, 2, 34, 11, 13);
  PRINT("conv", "stride=2,1 dilation=1,2 before=1,0 after=1,2 groups=1", image,
        VALUES(1, 21, 34, 3, 3), VALUES(1, 21));
  PRINT("conv", "stride=1,1 dilation=1,1 before=1,1 after=1,1 groups=34", image,
        VALUES(1, 34, 1, 3, 3));
  PRINT("conv", "stride=2,3 dilation=1,2 before=5,14 after=4,15 groups=83",
        VALUES(1, 2, 83, 11, 13), VALUES(1, 83, 1, 17, 19), VALUES(1, 83));
  print_activations("conv x w stride=1,1 dilation=1,1 before=1,1 after=1,1 groups=34", "2,34,11,13",
                    "34,1,3,3", "2,34,11,13", image, VALUES(1, 34, 1, 3, 3));
  PRINT("conv", "stride=2,2 dilation=1,1 before=1,1 after=1,1 groups=1", VALUES(1, 1, 3, 40, 40),
        VALUES(1, 8, 3, 3, 3));
  PRINT("avg_pool", "size=7,9 stride=2,2 dilation=1,1 before=1,1 after=1,1", image);
  PRINT("max_pool", "size=3,3 stride=2,2 dilation=1,1 before=1,1 after=1,1", image);
  PRINT("conv_weight_gradient", "size=3,3 stride=1,1 dilation=1,1 before=1,1 after=1,1 groups=1",
        image, VALUES(1, 2, 21, 11, 13));
  PRINT("conv_weight_gradient", "size=3,3 stride=1,1 dilation=1,1 before=1,1 after=1,1 groups=34",
        image, VALUES(1, 2, 34, 11, 13));
  PRINT("avg_pool_gradient", "lengths=11,13 size=3,3 stride=1,1 dilation=1,1 before=1,1 after=1,1",
        image);
  print_winograd(7);
  print_winograd(14);
}

/* A stack of small real matrices takes a lane for each. Large ones are cut into blocks. */
static void print_matrices(int64_t count, int64_t order, enum Kind kind) {
  ndb_array* a = VALUES(1, count, order, order);
  if (kind == COMPLEX) a = complex_like(a, 1);
  ndb_array* turned = RUN("permute", "axes=0,2,1", a);
  const char* names[] = {"inv",  "expm",     "det", "slogdet", "lu",  "qr",     "qr_r",
                         "eigh", "eigvalsh", "svd", "svdvals", "eig", "eigvals"};
  for (size_t at = 0; at < sizeof names / sizeof *names; ++at) {
    several.count = 0;
    PRINT(names[at], "", a);
    for (int part = 1; part < several.count; ++part)
      print(names[at], (ndb_array*)several.items[part].array);
  }
  PRINT("solve", "", a, turned);
  PRINT("solve_triangular", "lower=1 unit=1", a, turned);
  if (kind == COMPLEX) {
    turned = RUN("from_parts", "", RUN("real_part", "", turned),
                 RUN("negative", "", RUN("imag_part", "", turned)));
  }
  /* A tall factor makes it well conditioned. */
  ndb_array* more = VALUES(1, count, order, 4 * order);
  PRINT("cholesky", "",
        RUN("add", "", RUN("matmul", "", a, turned),
            RUN("matmul", "", more, RUN("permute", "axes=0,2,1", more))));
}

static void print_transforms(int64_t lines, int64_t length) {
  ndb_array* x = VALUES(1, lines, length);
  PRINT("fft", "axis=1 scaling=1 inverse=1", complex_like(x, 1));
  ndb_array* spectrum = RUN("rfft", "axis=1 scaling=0", x);
  print("rfft", spectrum);
  char attributes[64];
  sprintf(attributes, "axis=1 scaling=2 length=%lld", (long long)length);
  PRINT("irfft", attributes, spectrum);
}

static void print_signals(void) {
  /* Small radices, odd primes, the four-step algorithm and Bluestein's. */
  const int64_t lengths[] = {64, 3 * 5 * 7, 2 * 127, 1000, 4096, 1009};
  for (int at = 0; at < 6; ++at) print_transforms(at % 2 == 0 ? 19 : 1, lengths[at]);
  ndb_array* x = VALUES(3, 2, 1500);
  PRINT("correlate", "start=-3 count=1500", x, VALUES(1, 2, 7));
  PRINT("correlate", "start=-99 count=1400", x, VALUES(1, 2, 333));
  PRINT("correlate", "start=0 count=5", x, VALUES(1, 2, 1496));
  PRINT("cumulative_max", "axis=1", x);
  PRINT("cumulative_min", "axis=0", x);
  PRINT("argpartition", "axis=1 kth=700", x);
}

static void print_draws(void) {
  ndb_array* state = RUN("cast", "dtype=uint64", checked(try_op("iota", "count=2", NULL, 0)));
  ndb_array* zero = RUN("sum", "axes=0", VALUES(0, 0));
  char attributes[64];
  sprintf(attributes, "shape=1001 %s", cast);
  PRINT("random_uniform", attributes, state, zero, RUN("exp", "", zero));
  PRINT("random_normal", attributes, state, zero, RUN("exp", "", zero));
  ndb_array* shapes = RUN("cast", "dtype=float64", RUN("abs", "", VALUES(5, 1001)));
  PRINT("random_exponential", attributes, state, shapes);
  PRINT("random_gamma", attributes, state, shapes, shapes);
  PRINT("random_beta", attributes, state, shapes, RUN("sqrt", "", shapes));
  PRINT("random_student", attributes, state, shapes);
  PRINT("random_binomial", "", state, RUN("ceil", "", RUN("square", "", shapes)),
        RUN("abs", "", RUN("sin", "", shapes)));
}

int main(void) {
  ndb_runtime_info runtime;
  if (ndb_runtime_describe(&runtime) != NDB_OK) checked(NULL);
  puts(runtime.isa);
  for (int wide = 0; wide < 2; ++wide) {
    dtype_name = wide ? "float64" : "float32";
    sprintf(cast, "dtype=%s", dtype_name);
    for (enum Kind kind = SIGNED; kind <= COMPLEX; ++kind) {
      print_formulas(3, kind);
      print_formulas(wide ? 1060 : 140, kind);
    }
    print_matrices(19, 5, SIGNED);
    print_matrices(1, 70, SIGNED);
    print_matrices(1, 35, COMPLEX);
    print_signals();
    print_sums_and_products();
    print_draws();
  }
}
