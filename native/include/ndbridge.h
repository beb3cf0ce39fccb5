/* The C ABI of ndbridge.
 *
 * Errors. A function returns a status, or a pointer that is NULL on failure. Either way
 * ndb_last_status and ndb_last_message then describe the calling thread's failure. Nothing aborts
 * or prints.
 *
 * Handles. Arrays, programs and models are reference-counted. A returned handle belongs to the
 * caller, who releases it; an argument is only borrowed. Any thread may use any handle.
 *
 * Sizes and strides count elements, unless a name says bytes. Text is UTF-8.
 */
#ifndef NDBRIDGE_H
#define NDBRIDGE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Errors ---- */

typedef int32_t ndb_status;
enum {
  NDB_OK,
  NDB_INVALID_VALUE,
  NDB_INVALID_TYPE,
  NDB_INDEX_OUT_OF_RANGE,
  NDB_AXIS_OUT_OF_RANGE,
  NDB_OVERFLOW,
  NDB_OUT_OF_MEMORY,
  NDB_INTERNAL_ERROR,
  NDB_DEVICE_ERROR, /* a GPU is absent, has failed, or has no kernel for the op */
  NDB_DIVISION_BY_ZERO,
  NDB_RECORDER_FAILED, /* see ndb_caller */
  NDB_GUARD_FAILED,    /* a script was traced for other lengths than these */
  NDB_INTERRUPTED,     /* see ndb_add_interrupt_check */
  NDB_NOT_IMPLEMENTED, /* an op has no gradient rule */
  NDB_LINALG_ERROR     /* a matrix is singular or indefinite, or an iteration did not converge */
};

ndb_status ndb_last_status(void);
/* Valid until this thread's next failure. */
const char* ndb_last_message(void);

/* ---- The process ---- */

typedef struct {
  const char* isa;            /* the instruction set in use */
  const char* available_isas; /* those this processor can run, separated by spaces */
  int64_t threads;
  int64_t live_bytes;   /* in arrays and programs */
  int64_t cached_bytes; /* freed, and kept for reuse */
} ndb_runtime_info;

/* Fails if NDBRIDGE_ISA or NDBRIDGE_NUM_THREADS is invalid. */
ndb_status ndb_runtime_describe(ndb_runtime_info* info);
ndb_status ndb_set_threads(int64_t count);
ndb_status ndb_set_cache_limit(int64_t bytes);
/* From now on, any call that is in a loop asks `check` a few times a second, on the thread that
 * made the call. If it returns true, the call fails with NDB_INTERRUPTED. It cannot be removed. */
ndb_status ndb_add_interrupt_check(bool (*check)(void));
/* Stamps the memory that this thread allocates from now on with a new number. */
ndb_status ndb_mark_epoch(uint64_t* epoch);

/* ---- Devices ---- */

/* CUDA's GPU number n is NDB_CUDA + n. Its work is queued, and a call may return before it. */
typedef int32_t ndb_device;
enum { NDB_CPU, NDB_CUDA };

/* Devices from 0 up to `count` can be used. Using another fails with the reason. */
ndb_status ndb_device_count(int32_t* count);
/* Returns when the device has done all that was queued. */
ndb_status ndb_device_wait(ndb_device device);
/* Gives back the memory that has been freed and is kept for reuse. */
ndb_status ndb_device_trim(ndb_device device);
/* Lets this thread's ops copy operands between devices, which they otherwise refuse. A tracer needs
 * that for constants, since a program takes them from any device. */
ndb_status ndb_allow_transfers(bool allowed);

/* Another library's stream is a cudaStream_t, or one of these, as in DLPack. */
enum { NDB_NO_STREAM = -1, NDB_LEGACY_STREAM = 1, NDB_PER_THREAD_STREAM = 2 };

/* ---- Arrays ---- */

typedef int32_t ndb_dtype;
enum {
  NDB_NO_DTYPE = -1,
  NDB_BOOL,
  NDB_INT8,
  NDB_INT16,
  NDB_INT32,
  NDB_INT64,
  NDB_UINT8,
  NDB_UINT16,
  NDB_UINT32,
  NDB_UINT64,
  NDB_FLOAT32,
  NDB_FLOAT64,
  NDB_COMPLEX64, /* a real part and then an imaginary one, aligned as either */
  NDB_COMPLEX128
};

enum { NDB_MAX_RANK = 32 };

typedef struct ndb_array ndb_array;

typedef struct {
  void* data; /* the element whose indices are all zero */
  ndb_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  const int64_t* strides; /* may be zero or negative */
  bool writable;
} ndb_view;

typedef struct {
  ndb_view view; /* valid while the array lives */
  ndb_device device;
  uint8_t shared; /* how many other arrays view the same memory, up to 255 */
  uint64_t epoch; /* see ndb_mark_epoch; 0 for borrowed memory */
} ndb_array_info;

/* Row-major and uninitialised. */
ndb_array* ndb_array_empty(ndb_dtype dtype, const int64_t* shape, int64_t rank, ndb_device device);

/* Borrows host memory, which must be aligned to an element, or to a complex one's part. NULL
 * strides mean row-major.
 * `release`, unless NULL, is called once with `owner`, on any thread, when no array needs the
 * memory any more, or before this function fails. */
ndb_array* ndb_array_borrow(const ndb_view* view, void (*release)(void*), void* owner);
/* The same for a device's memory, which is used only after the work now queued in `stream`. */
ndb_array* ndb_array_borrow_on(ndb_device device, intptr_t stream, const ndb_view* view,
                               void (*release)(void*), void* owner);

/* Call it on newly borrowed memory whose lender may give it up. `can_write` is called with `owner`
 * on any thread, and once it is false the engine takes itself for the only writer. */
ndb_status ndb_array_track_lender(ndb_array* array, bool (*can_write)(void*), void* owner);

/* Another handle to the same memory, to hold while using `data` directly. It is how ndb_reads
 * learns of what is read and written that way. */
ndb_array* ndb_array_expose(const ndb_array* array, bool for_writing);

/* Call it before another library uses a GPU array's memory. `stream` then waits for the work now
 * queued here, and the memory is not reused until the whole device has been idle. */
ndb_status ndb_array_lend(const ndb_array* array, intptr_t stream);

/* The same memory if it is on that device, or else a row-major copy there. */
ndb_array* ndb_array_to_device(const ndb_array* array, ndb_device device);

/* A read-only array of the present values, which no later write can change. Snapshots with equal
 * contents share memory. */
ndb_array* ndb_array_snapshot(const ndb_array* array);
/* The same for a new array that the caller has filled and will only release, so it needs no copy.
 */
ndb_array* ndb_array_freeze(const ndb_array* array);

ndb_status ndb_array_describe(const ndb_array* array, ndb_array_info* info);
/* The same, for a caller that is about to read the elements. It is how ndb_reads learns of that. */
ndb_status ndb_array_read(const ndb_array* array, ndb_array_info* info);
void ndb_array_retain(ndb_array* array);
void ndb_array_release(ndb_array* array);

/* ---- Reads: what a trace took from arrays, and whether they still hold it ---- */

typedef struct ndb_reads ndb_reads;

/* Starts an epoch. One thread fills it, and then any may check it. */
ndb_reads* ndb_reads_new(void);
/* Until the next call, the elements that this thread reads from older memory join `reads`. NULL
 * stops that, and must come before the release. */
void ndb_reads_record(ndb_reads* reads);
ndb_status ndb_reads_add(ndb_reads* reads, const ndb_array* array);
/* Whether a program had better take the array as an input, which it would read in place, than as a
 * constant, which every check would compare because another library can write to it. */
bool ndb_reads_prefer_input(const ndb_reads* reads, const ndb_array* array);
/* Whether nothing can have written to that memory. It looks at a counter, and at no element. */
bool ndb_reads_untouched(const ndb_reads* reads);
/* Where something can have, it compares a 64-bit digest of the elements that were read. */
ndb_status ndb_reads_unchanged(const ndb_reads* reads, bool* unchanged);
void ndb_reads_release(ndb_reads* reads);

/* ---- Stored arrays ---- */

/* Copies row-major elements whose `encoding` is a NumPy type string, such as "<f4" or ">i2", or
 * "<bf2" for bfloat16. The 16-bit floats widen exactly to float32. */
ndb_array* ndb_array_decode(const char* encoding, const int64_t* shape, int64_t rank,
                            const void* data, int64_t bytes);

/* Reads the contents of a .npy file. The result is row-major. */
ndb_array* ndb_npy_read(const void* data, int64_t bytes);

enum { NDB_NPY_PREFIX_BYTES = 12 };

typedef struct {
  int64_t header_bytes; /* the elements start here, and fill the rest of the file */
  char encoding[8];     /* for ndb_array_decode */
  bool fortran_order;
  int32_t rank;
  int64_t shape[NDB_MAX_RANK];
} ndb_npy_info;

/* Checks a .npy file of `file_bytes` from its first `bytes`, so that a large one can be read in
 * pieces. Given NDB_NPY_PREFIX_BYTES it sets `header_bytes`; given that many, the rest too. */
ndb_status ndb_npy_describe(const void* data, int64_t bytes, int64_t file_bytes,
                            ndb_npy_info* info);

/* The bytes, as a uint8 array, that precede the array's row-major elements in a .npy file. */
ndb_array* ndb_npy_header(const ndb_array* array);

/* ---- Values: what ops and functions take and give ---- */

enum {
  NDB_VALUE_ARRAY,
  NDB_VALUE_BOOL,     /* in `integer` */
  NDB_VALUE_SIGNED,   /* in `integer`; also a dtype's or a device's number */
  NDB_VALUE_UNSIGNED, /* the bits of `integer` */
  NDB_VALUE_HUGE,     /* an integer past 64 bits, as the nearest double in `real` */
  NDB_VALUE_REAL,
  NDB_VALUE_TRACED, /* no elements: a dtype, a device, and a shape of `count` `integers` */
  NDB_VALUE_TEXT,   /* of `count` bytes */
  NDB_VALUE_LIST,   /* of `count` `items` */
  NDB_VALUE_SLICE,  /* three `integers`: start, stop and step. A bound may lie past the ends. */
  NDB_VALUE_ELLIPSIS,
  NDB_VALUE_NONE,
  NDB_VALUE_DEFAULT /* an argument that is left out */
};

enum {
  NDB_IS_LITERAL = 1,       /* an array written as a list, whose dtype and device nobody chose */
  NDB_IS_PLAIN_NUMBER = 2,  /* a traced or complex number that takes its dtype from the others */
  NDB_IS_DIFFERENTIATED = 4 /* a traced value that a gradient follows */
};

/* C99 lacks only the union without a name, which its compilers accept. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
typedef struct ndb_value {
  int32_t kind;
  int32_t flags;
  /* A number with a dtype promotes as an array does. With NDB_NO_DTYPE it takes the others'. */
  ndb_dtype dtype;
  ndb_device device;
  union {
    ndb_array* array;
    int64_t integer;
    double real;
    const int64_t* integers;
    const char* text;
    const struct ndb_value* items;
  };
  int64_t count;
  void* token; /* the caller's own name for an array or a traced value, or NULL */
} ndb_value;
#pragma GCC diagnostic pop

/* An op's setting, such as `axes`. A flag is 0 or 1, and a dtype is its number. */
typedef struct {
  const char* name;
  const int64_t* values;
  int64_t count;
} ndb_attribute;

typedef int32_t ndb_op;

/* What a function asks of a recorder about a traced value. */
enum {
  NDB_ASK_REFUSAL, /* it must fail, since the value cannot be `text`, such as "a length" */
  NDB_ASK_MOVE,    /* the value on the device that `text` names */
  NDB_ASK_RULE,    /* the value, whose last op now has the gradient rule that `text` names */
  NDB_ASK_CONSTANT /* the same elements, which no gradient follows */
};

/* How a call reaches back to its caller, on the calling thread. Any member may be NULL. */
typedef struct {
  void* context;
  /* Called before work that takes more than microseconds, perhaps many times. */
  void (*before_long_work)(void* context);
  /* A recorder takes the ops that have a traced operand. It only borrows what it is given, and
   * keeps its result valid until the call ends. If it returns false, so does the call, with
   * NDB_RECORDER_FAILED. For an op with several results, it gives a list of them. */
  bool (*record)(void* context, ndb_op op, const ndb_attribute* attributes, int64_t attribute_count,
                 const ndb_value* operands, int64_t count, ndb_value* result);
  bool (*ask)(void* context, int32_t request, const ndb_value* value, const char* text,
              ndb_value* result);
} ndb_caller;

/* Short ways to index the leading axes with integers. The first gives a view, or a copy of one
 * element. The second assigns a number, whatever dtype it has of its own. */
ndb_array* ndb_array_at(const ndb_array* array, const int64_t* positions, int64_t count);
ndb_status ndb_array_set_at(ndb_array* array, const int64_t* positions, int64_t count,
                            const ndb_value* number);

/* ---- Ops: the primitives that programs are made of ---- */

typedef struct {
  const char* name;
  int32_t arity; /* of an elementwise formula, or 0 for any other op */
  bool is_view;
  bool has_several_results; /* so it needs ndb_op_run_all and ndb_op_infer_all */
  bool is_read_only;        /* a view that may show an element more than once */
  bool runs_if_unused;      /* since callers use its refusal as a test */
} ndb_op_info;

/* Ops are numbered from 0. The numbers may change between releases; the names do not. */
int32_t ndb_op_count(void);
ndb_status ndb_op_describe(ndb_op op, ndb_op_info* info);

typedef struct {
  ndb_dtype dtype;
  int32_t rank;
  int64_t shape[NDB_MAX_RANK];
} ndb_type;

/* Runs an op on arrays and numbers. `caller` may be NULL.
 * With `out`, the result is written there, and a new reference to `out` is returned; operands may
 * overlap it, and its dtype must hold the result's. The arrays must be on one device, except that
 * indices, a generator's state and arrays without axes may be on the CPU, and that "cast" copies
 * from any device to that of `out`. */
ndb_array* ndb_op_run(ndb_op op, const ndb_attribute* attributes, int64_t attribute_count,
                      const ndb_value* operands, int64_t count, ndb_array* out,
                      const ndb_caller* caller);

/* Gives the type of the result without running the op, and for each operand the dtype that it
 * would be converted to. Operands may be traced. It refuses what ndb_op_run would, with `out`
 * standing for the array. */
ndb_status ndb_op_infer(ndb_op op, const ndb_attribute* attributes, int64_t attribute_count,
                        const ndb_value* operands, int64_t count, const ndb_type* out,
                        ndb_type* result, ndb_dtype* operand_dtypes);

/* As those two, for an op with any number of results. `results` becomes a list of new arrays, for
 * ndb_list_free. If an operand is traced, an op that does not take its complex operands is recorded
 * through `caller` as real ops on their parts, and `results` has what those give. For any other op
 * it is then empty. */
ndb_status ndb_op_run_all(ndb_op op, const ndb_attribute* attributes, int64_t attribute_count,
                          const ndb_value* operands, int64_t count, const ndb_caller* caller,
                          ndb_value* results);
/* `result_count` holds the room in `results`, and becomes their number. Those that have no room
 * are left out. */
ndb_status ndb_op_infer_all(ndb_op op, const ndb_attribute* attributes, int64_t attribute_count,
                            const ndb_value* operands, int64_t count, ndb_type* results,
                            int64_t* result_count, ndb_dtype* operand_dtypes);

/* Where a value holds the samples of a batch. */
typedef struct {
  int32_t axis; /* or -1 if none holds them apart */
  int64_t step; /* from one sample to the next, which is above 1 once axes have been merged */
  bool folded;  /* the op put them all into one sample, as a reshape for a batch of 1 does */
} ndb_samples;

/* Follows a batch of `samples` from an op's operands to its result, whose axis is -1 if one sample
 * can affect another. `given` has an entry for each operand; an empty one holds no samples. The
 * answer holds for all the results of an op that has several. */
ndb_status ndb_op_follow_samples(ndb_op op, const ndb_attribute* attributes,
                                 int64_t attribute_count, const ndb_type* operands,
                                 const ndb_samples* given, int64_t count, int64_t samples,
                                 ndb_samples* result);

/* ---- Functions: what users call. Each is one op or several. ---- */

typedef int32_t ndb_function;

/* What a parameter takes. */
enum {
  NDB_TAKES_ARRAY,   /* a number becomes an array without axes */
  NDB_TAKES_OPERAND, /* an array, or a number that promotes as it does in arithmetic */
  NDB_TAKES_NUMBER,  /* the same, where only one element makes sense */
  NDB_TAKES_FILL,    /* the same, and it is converted to the dtype of the result */
  NDB_TAKES_TARGET,  /* the array that the function writes to */
  NDB_TAKES_ARRAYS,  /* a list of arrays */
  NDB_TAKES_INTEGER,
  NDB_TAKES_INTEGERS, /* an integer, or a list of them */
  NDB_TAKES_LISTS,    /* an integer, or a list of what NDB_TAKES_INTEGERS does */
  NDB_TAKES_REAL,
  NDB_TAKES_FLAG,
  NDB_TAKES_TEXT,
  NDB_TAKES_REAL_OR_TEXT,
  NDB_TAKES_DTYPE,
  NDB_TAKES_DEVICE,
  /* NumPy's index: a list of integers, slices, arrays, NONE for a new axis and an ellipsis. Text
   * such as "1:, ::2" will do if it needs no array. */
  NDB_TAKES_KEY
};

/* How a language with keywords passes it. A variadic parameter is still one list here. */
enum { NDB_BY_POSITION, NDB_BY_POSITION_OR_NAME, NDB_BY_NAME, NDB_VARIADIC };

typedef struct {
  const char* name;
  int32_t takes;
  int32_t passed;
  bool takes_none;
  const char* default_text; /* as Python writes it, or NULL if the argument is required */
} ndb_parameter;

/* What a function gives. The first four are one array, and differ only if it has no axes. */
enum {
  NDB_GIVES_VALUE, /* which then counts as a number */
  NDB_GIVES_NEW,   /* which is meant to be written to */
  NDB_GIVES_VIEW,
  NDB_GIVES_SAME, /* which is whichever of those its first argument is, and may be that argument */
  NDB_GIVES_LIST,
  NDB_GIVES_TUPLE,
  NDB_GIVES_RECORD,
  NDB_GIVES_BOOL,
  NDB_GIVES_SHAPE /* a list of integers */
};

/* Its pointers are valid for ever. */
typedef struct {
  /* "linalg", "blas" or "random"; "array" for what is only a method; "internal"; or "" for the rest
   */
  const char* group;
  const char* name;
  const char* signature; /* as in "(x, /, k=0)" */
  const char* doc;       /* paragraphs, with code between backquotes */
  const ndb_parameter* parameters;
  int32_t parameter_count;
  int32_t gives;
  const char* record; /* its name and fields, as in "TopK values indices", or "" */
  ndb_op op;          /* the elementwise op that it merely applies, or -1 */
} ndb_function_info;

/* Functions are numbered from 0. The numbers may change between releases. */
int32_t ndb_function_count(void);
ndb_status ndb_function_describe(ndb_function function, ndb_function_info* info);

/* Takes an argument for each parameter, or for the first few. A refusal's message starts with the
 * function's name and a colon, except in the groups "array" and "internal".
 *
 * The arrays in `result` belong to the caller, but a value that has a token is only named by it.
 * A function that has written to its target gives NONE. If any argument is traced it may instead
 * give the new values, for the caller to assign. */
ndb_status ndb_function_call(ndb_function function, const ndb_value* arguments, int64_t count,
                             const ndb_caller* caller, ndb_value* result);
/* Frees a result that is a list, but not its arrays. */
void ndb_list_free(const ndb_value* list);

/* ---- Gradients of what the caller has recorded ---- */

/* How fully a result depends on a value, as far as the form of a tape tells. */
enum {
  NDB_USE_WHOLE,
  NDB_USE_OUTWEIGHED, /* elements may lose a comparison or meet a weight of 0, but NaN would show */
  NDB_USE_PARTIAL,    /* elements may be left out, whatever they hold */
  NDB_USE_NONE
};

/* An op that has been applied, or an opaque call. It names a tape's values by position. */
typedef struct {
  const char* rule; /* the op's name, or one that NDB_ASK_RULE gave; NULL for a call */
  const ndb_attribute* attributes;
  int64_t attribute_count;
  const int64_t* operands; /* which have the dtypes that the op reads */
  int64_t operand_count;
  int64_t first_result;
  int64_t result_count;
} ndb_step;

/* The first values are the inputs. Any other that is no step's result is a constant. */
typedef struct {
  const ndb_value* values; /* arrays, or traced values */
  int64_t value_count;
  int64_t input_count;
  const ndb_step* steps; /* in the order of their results, which follow their operands */
  int64_t step_count;
  void* context;
  /* For the call at `step`, given a gradient and an NDB_USE for each of its results. `shares`
   * becomes a list of the gradients of the operands at the positions in `wanted`. It borrows, keeps
   * and fails as a recorder does. */
  bool (*pull_back)(void* context, int64_t step, const ndb_value* gradients, const int64_t* uses,
                    const int64_t* wanted, int64_t wanted_count, ndb_value* shares);
} ndb_tape;

/* The derivatives of the value at `output`, which is one float, with respect to each input.
 * `gradients` becomes a list of new values, as a function's result does. */
ndb_status ndb_tape_gradients(const ndb_tape* tape, int64_t output, const ndb_caller* caller,
                              ndb_value* gradients);

/* ---- Programs ---- */

typedef struct ndb_program ndb_program;

typedef struct {
  int64_t inputs;
  int64_t outputs;
  int64_t kernels;       /* launched by one run, after fusion; -1 for a script */
  int64_t scratch_bytes; /* needed by one run, besides its outputs */
} ndb_program_info;

/* Parses, checks and plans a program's text. `constants` follow the order of its `constant`
 * lines; their values are taken now. A script is planned for each new shape, as it runs. */
ndb_program* ndb_program_build(const char* text, const ndb_array* const* constants, int64_t count);
/* The same for any device. Constants and inputs that are on another are copied to it. */
ndb_program* ndb_program_build_on(ndb_device device, const char* text,
                                  const ndb_array* const* constants, int64_t count);

/* Fills `outputs` with new arrays. Any number of threads may run one program at once. */
ndb_status ndb_program_run(const ndb_program* program, const ndb_array* const* inputs,
                           int64_t input_count, ndb_array** outputs, int64_t output_count);
/* The same, where an input without axes may be a number. `caller` may be NULL. */
ndb_status ndb_program_call(const ndb_program* program, const ndb_value* inputs,
                            int64_t input_count, ndb_array** outputs, int64_t output_count,
                            const ndb_caller* caller);

ndb_status ndb_program_describe(const ndb_program* program, ndb_program_info* info);
void ndb_program_retain(ndb_program* program);
void ndb_program_release(ndb_program* program);

/* ---- Models: the entries of a .ndb file, loaded in one dtype ---- */

typedef struct ndb_model ndb_model;

typedef struct {
  const char* name;
  const char* layout; /* such as "NCHW", or empty */
  ndb_type type;      /* -1 for a length that is free or differs between programs */
} ndb_port;

typedef struct {
  ndb_dtype dtype;
  int64_t input_count;
  int64_t output_count;
  int64_t label_count;
  const ndb_port* inputs;
  const ndb_port* outputs;
  const char* const* labels;
  const char* preprocess; /* the manifest's settings, such as "size=256 crop=224,224 ...", or "" */
  const char* boxes;      /* a detector's form of outputs: "detr", "gluoncv", "multibox"; or "" */
} ndb_model_info;

/* Starts loading, in the model's own dtype for NDB_NO_DTYPE. One thread then supplies each entry
 * that ndb_model_wanted names, until it names none. */
ndb_model* ndb_model_begin(ndb_dtype dtype);
/* Before the first entry: lets 3 x 3 convolutions use Winograd's method. It is faster, and close
 * enough for photographs, but inexact even on integers. Classifiers and detectors allow it. */
ndb_status ndb_model_allow_winograd(ndb_model* model);
/* Before the first entry: where the model runs. Inputs are copied there, and outputs stay there.
 * Images are prepared, and classes and boxes given, on the CPU. */
ndb_status ndb_model_set_device(ndb_model* model, ndb_device device);
/* The next entry's name, valid until it is supplied, or "" once the model is ready. */
const char* ndb_model_wanted(const ndb_model* model);
ndb_status ndb_model_supply(ndb_model* model, const void* data, int64_t bytes);
/* Supplies a .npy entry as the array that it would hold. */
ndb_status ndb_model_supply_array(ndb_model* model, const ndb_array* array);

/* The pointers in `info` are valid while the model lives. */
ndb_status ndb_model_describe(const ndb_model* model, ndb_model_info* info);

/* The dtype to load the model in for these inputs: float64 if they have doubles, or integers that
 * float32 would round, and otherwise the one that it is loaded in. */
ndb_status ndb_model_dtype_for(const ndb_model* model, const ndb_array* const* inputs,
                               int64_t input_count, ndb_dtype* dtype);

/* Converts an input as a model does. Floats may be rounded, but not made integers, and an integer
 * must keep its value. A refusal is NDB_INVALID_TYPE, and calls the input `name`. */
ndb_array* ndb_input_convert(const ndb_array* input, ndb_dtype dtype, const char* name);

/* Converts the inputs to the model's dtype and fills `outputs`. The first call with new shapes
 * compiles for them. Lengths that the model cannot take are NDB_INVALID_VALUE. */
ndb_status ndb_model_run(const ndb_model* model, const ndb_array* const* inputs,
                         int64_t input_count, ndb_array** outputs, int64_t output_count);

/* The numbers of samples, as int64, in the parts that ndb_model_run would split these inputs into.
 * Only their shapes count. A model with no sample axis has one part. */
ndb_array* ndb_model_split(const ndb_model* model, const ndb_array* const* inputs,
                           int64_t input_count);

/* Whether each row of these inputs is proved to get the results that it would get alone. Only their
 * shapes count. A caller who gathers unrelated samples into a batch should ask this first. */
ndb_status ndb_model_has_independent_rows(const ndb_model* model, const ndb_array* const* inputs,
                                          int64_t input_count, bool* result);

/* Turns pixels that ndb_image_check_pixels accepts into one sample, with no sample axis. */
ndb_array* ndb_model_preprocess(const ndb_model* model, const ndb_array* pixels);

/* Prepares such pixels and runs them as a batch of one, with a mask if the model takes one. */
ndb_status ndb_model_run_image(const ndb_model* model, const ndb_array* pixels, ndb_array** outputs,
                               int64_t output_count);

/* Fails if the model is no classifier, or does not say what kind of scores it gives. */
ndb_status ndb_model_check_classifier(const ndb_model* model);

/* Runs a batch, and gives each sample's `top_k` best classes, best first, as int64 indices and
 * probabilities of shape (samples, top_k). A larger `top_k` than there are classes gives all. */
ndb_status ndb_model_classify(const ndb_model* model, const ndb_array* batch, int64_t top_k,
                              ndb_array** indices, ndb_array** probabilities);

/* Finds the objects in one image that score at least `threshold`, which is from 0 to 1. The image
 * is pixels as for ndb_model_preprocess or, if `prepared`, one sample with no sample axis.
 * Gives float64 of shape (objects, 6), best first. A row is a class index, a score, and the left,
 * top, right and bottom of a box in pixels of `image`, clipped to it. If the model has labels, the
 * index is one of theirs. */
ndb_array* ndb_model_detect(const ndb_model* model, const ndb_array* image, bool prepared,
                            double threshold);

void ndb_model_retain(ndb_model* model);
void ndb_model_release(ndb_model* model);

/* ---- The text entries of a .ndb file. Results are text too, as vectors of uint8. ---- */

/* A manifest to load or save in place of this one. Its `label`, `preprocess`, `boxes` or `program`
 * lines give way to any of that kind in `lines`. `scores`, unless empty, is set on each output. */
ndb_array* ndb_manifest_override(const void* text, int64_t bytes, const char* lines,
                                 const char* scores);
/* How many dtypes a manifest has programs for. */
ndb_status ndb_manifest_count_dtypes(const void* text, int64_t bytes, int32_t* count);
/* A manifest's programs, and a program's graph, as JSON. docs/ndb-format.md has the fields. */
ndb_array* ndb_manifest_list(const void* text, int64_t bytes);
ndb_array* ndb_graph_list(const void* text, int64_t bytes);

/* ---- Images ---- */

enum { NDB_IMAGE_START_BYTES = 4096 };

/* The name of a file's format, such as "HEIC", from up to NDB_IMAGE_START_BYTES of its start. It is
 * empty for a format that is not known, and valid for ever. */
const char* ndb_image_format(const void* start, int64_t bytes);

/* Fails for a size that is empty, or too large to decode. */
ndb_status ndb_image_check_size(int64_t height, int64_t width);

/* Gives uint8 RGB or RGBA for uint8 or uint16 samples of shape (height, width, samples). `colours`
 * is "grey", "RGB", "CMYK", "YCbCr" or "Lab", and one further sample is alpha. The result is never
 * premultiplied, and may share the memory of `samples`. */
ndb_array* ndb_image_from_samples(const ndb_array* samples, const char* colours,
                                  bool premultiplied);

/* Pixels are uint8 or uint16 of shape (height, width), or (height, width, channels) with grey or
 * RGB and then perhaps alpha. Fails for any other array. */
ndb_status ndb_image_check_pixels(const ndb_array* pixels);

/* Gives uint8 of shape (height, width, 3), which may share the memory of `pixels`. `alpha` is
 * "white", to lay them over white, or "drop". */
ndb_array* ndb_image_to_rgb(const ndb_array* pixels, const char* alpha);

/* Resizes uint8 pixels of shape (height, width, channels) exactly as Pillow does. `filter` is
 * "nearest", "box", "bilinear", "hamming", "bicubic" or "lanczos"; or "java2d", which resizes as
 * Graphics2D.drawImage does by default. */
ndb_array* ndb_image_resize(const ndb_array* pixels, int64_t height, int64_t width,
                            const char* filter);

/* As ndb_model_preprocess, by `settings` in the form of ndb_model_info's `preprocess`. */
ndb_array* ndb_image_prepare(const ndb_array* pixels, const char* settings, ndb_dtype dtype);
/* Checks `settings`, and gives the height and width of the sample for an image of this size. */
ndb_status ndb_image_prepared_size(const char* settings, int64_t height, int64_t width,
                                   int64_t* size);

/* ---- TIFF ---- */

/* The engine interprets a file's first picture, and the caller's image library decompresses it:
 * describe the file, split it into parts, decode each part, and join their samples. */
typedef struct {
  int64_t part_count;      /* 0 for an uncompressed file */
  int64_t orientation;     /* as in EXIF, and still to be applied */
  const char* compression; /* its name, which is valid for ever */
} ndb_tiff_info;

/* Fails for a form that is not supported, and names it. */
ndb_status ndb_tiff_describe(const void* file, int64_t bytes, ndb_tiff_info* info);

/* Fills `parts` with vectors of uint8. Each is a whole file: a JPEG, or a little-endian TIFF of one
 * 8-bit or 1-bit sample. */
ndb_status ndb_tiff_split(const void* file, int64_t bytes, ndb_array** parts, int64_t part_count);

/* Gives uint8 RGB or RGBA. `unpacked` has each part's samples as row-major uint8, with a row of
 * 1-bit samples packed into whole bytes, and a JPEG's inks not inverted. */
ndb_array* ndb_tiff_join(const void* file, int64_t bytes, const ndb_array* const* unpacked,
                         int64_t part_count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
