#include "harness/plugin/signature.h"

#include "common/status.h"
#include "harness/base/features.h"

#include <string.h>

#define TYPE(name) GEMMLAB_TYPE_BIT(GEMMLAB_##name)
#define HALVES (TYPE(F16) | TYPE(BF16))
#define SINGLES (TYPE(F32) | TYPE(TF32))

typedef enum kind { INTEGER, POINTER, SCALE, REAL, STREAM, OTHER, KIND_COUNT } kind;

typedef struct scalar {
  const char *name;
  kind kind;         /* as a parameter */
  unsigned elements; /* the types that a pointer to it can hold */
  int integer_bits;
} scalar;

static const scalar scalars[] = {
    {"float", REAL, SINGLES, 0},
    {"double", REAL, TYPE(F64), 0},
    {"__half", REAL, TYPE(F16), 0},
    {"__nv_bfloat16", REAL, TYPE(BF16), 0},
    {"short", INTEGER, HALVES, 15},
    {"unsigned short", INTEGER, HALVES, 16},
    {"int", INTEGER, TYPE(I32) | TYPE(I8), 31}, /* dp4a takes four values as one */
    {"unsigned int", INTEGER, EVERY_TYPE, 32},  /* mma takes its operands as such words */
    {"long", INTEGER, 0, 63},
    {"unsigned long", INTEGER, 0, 63},
    {"long long", INTEGER, 0, 63},
    {"unsigned long long", INTEGER, 0, 63},
    {"__half2", OTHER, TYPE(F16), 0},
    {"__nv_bfloat162", OTHER, TYPE(BF16), 0},
    {"signed char", OTHER, TYPE(I8), 0},
    {"__nv_fp8_e4m3", OTHER, TYPE(E4M3), 0},
    {"__nv_fp8_e5m2", OTHER, 0, 0},
};

/* Such as void, float4 or a library's own class: the function's name or --types must say what it holds. */
static const scalar opaque = {"", OTHER, EVERY_TYPE, 0};

typedef struct classified {
  kind kind;
  const scalar *scalar; /* itself, or what it points to */
  bool is_const;
} classified;

static bool cut_suffix(char *text, const char *suffix) {
  const size_t length = strlen(text), cut = strlen(suffix);
  const bool found = length >= cut && strcmp(text + length - cut, suffix) == 0;
  if (found)
    text[length - cut] = '\0';
  return found;
}

static classified classify(parameter named) {
  char *type = named.type;
  if (cut_suffix(type, "&"))
    cut_suffix(type, " const");
  if (strcmp(type, "CUstream_st*") == 0)
    return (classified){STREAM, &opaque, false};
  const bool is_pointer = cut_suffix(type, "*");
  cut_suffix(type, " volatile");
  const bool is_const = cut_suffix(type, " const");
  const scalar *found = &opaque;
  for (size_t i = 0; i < sizeof scalars / sizeof *scalars; i++)
    if (strcmp(type, scalars[i].name) == 0)
      found = &scalars[i];
  return (classified){is_pointer && !cut_suffix(type, "*") ? POINTER : found->kind, found, is_const};
}

/* The parenthesis that the last one closes. */
static const char *parameter_list(const char *function_type) {
  const char *at = strrchr(function_type, ')');
  for (int depth = 1; depth > 0;) {
    at--;
    depth += (*at == ')') - (*at == '(');
  }
  return at;
}

/* Returns how many there are, of which the first ROLE_COUNT are kept. */
static int split_parameters(const char *list, parameter *parameters) {
  int count = 0;
  for (const char *start = list + 1, *end = start; *end != ')'; start = end + 2, count++) {
    end = start;
    for (int depth = 0; depth > 0 || (*end != ',' && *end != ')'); end++)
      depth += (*end == '<' || *end == '(') - (*end == '>' || *end == ')');
    if (count < ROLE_COUNT)
      snprintf(parameters[count].type, sizeof parameters->type, "%.*s", (int)(end - start), start);
  }
  return count;
}

/* The parameters of each kind, as positions in the signature. */
typedef struct census {
  classified all[ROLE_COUNT];
  int positions[KIND_COUNT][ROLE_COUNT], counts[KIND_COUNT];
} census;

static bool points_to_float(classified each) {
  return each.kind == POINTER && each.scalar->elements == SINGLES;
}

/* Of five pointers, two to float are the scales. If C points to float too, they are the two with const. */
static void mark_scales(classified *all, int count) {
  int pointers = 0, floats = 0, constant_floats = 0;
  for (int i = 0; i < count; i++) {
    pointers += all[i].kind == POINTER;
    floats += points_to_float(all[i]);
    constant_floats += points_to_float(all[i]) && all[i].is_const;
  }
  for (int i = 0; i < count && pointers >= 5; i++)
    if (points_to_float(all[i]) && (floats == 2 || (constant_floats == 2 && all[i].is_const)))
      all[i].kind = SCALE;
}

static census take_census(const signature *read) {
  const int count = read->count < ROLE_COUNT ? read->count : ROLE_COUNT;
  census seen = {0};
  for (int i = 0; i < count; i++)
    seen.all[i] = classify(read->parameters[i]);
  mark_scales(seen.all, count);
  for (int i = 0; i < count; i++) {
    /* A file that includes none of CUDA's headers in its own may spell its stream so. */
    if (seen.counts[POINTER] == 3 && strcmp(read->parameters[i].type, "void*") == 0)
      seen.all[i].kind = STREAM;
    const kind kind = seen.all[i].kind;
    seen.positions[kind][seen.counts[kind]++] = i;
  }
  return seen;
}

static bool fits(const signature *read, const int *counts) {
  return read->count <= ROLE_COUNT && (counts[INTEGER] == 3 || counts[INTEGER] == 6) &&
         counts[POINTER] == 3 && (counts[REAL] == 0 || counts[REAL] == 2) && counts[STREAM] <= 1 &&
         counts[OTHER] == 0;
}

static void assign_roles(signature *read, const census *seen) {
  const int *pointers = seen->positions[POINTER];
  const classified *all = seen->all;
  /* The only one that can be written is C, wherever it stands. */
  const bool c_leads = !all[pointers[0]].is_const && all[pointers[1]].is_const && all[pointers[2]].is_const;
  bool strides_follow_pointers = read->takes_strides;
  for (int i = 0; i < 3; i++)
    strides_follow_pointers &= pointers[i] + 1 < read->count && all[pointers[i] + 1].kind == INTEGER;
  role next[KIND_COUNT] = {[INTEGER] = ROLE_M,
                           [POINTER] = ROLE_A,
                           [SCALE] = ROLE_SCALE_A,
                           [REAL] = ROLE_ALPHA,
                           [STREAM] = ROLE_STREAM};
  for (int i = 0; i < read->count; i++) {
    parameter *each = &read->parameters[i];
    if (c_leads && i == pointers[0])
      each->role = ROLE_C;
    else if (strides_follow_pointers && i > 0 && all[i - 1].kind == POINTER)
      each->role = ROLE_LDA + (each[-1].role - ROLE_A);
    else
      each->role = next[all[i].kind]++;
    each->integer_bits = all[i].scalar->integer_bits;
    if (all[i].kind == REAL)
      each->real_type = (gemmlab_type)__builtin_ctz(all[i].scalar->elements);
  }
}

static gemmlab_status find_types(signature *read, const census *seen, const char *list) {
  unsigned inputs = read->takes_scales ? EIGHT_BIT_TYPES : EVERY_TYPE, output = 0;
  for (int i = 0; i < read->count; i++)
    if (read->parameters[i].role == ROLE_C)
      output = seen->all[i].scalar->elements;
    else if (seen->all[i].kind == POINTER)
      inputs &= seen->all[i].scalar->elements;
  read->c_types = output &= ~EIGHT_BIT_TYPES;
  const bool floats = output & (SINGLES | HALVES),
             suits_i8 = read->takes_scales ? floats : output & TYPE(I32);
  read->types = inputs & (output | (output == SINGLES ? HALVES : 0) | (floats ? TYPE(E4M3) : 0) |
                          (suits_i8 ? TYPE(I8) : 0));
  if (read->types != 0)
    return GEMMLAB_OK;
  return gemmlab_fail(
      GEMMLAB_INVALID_ARGUMENT,
      "takes %.200s, but A, B and C must point to one type: float, double, int, __half or "
      "__nv_bfloat16. With the last two, C may also be float. From __nv_fp8_e4m3, and from int8_t with scales, C is float, __half or __nv_bfloat16; from int8_t without, it is int",
      list);
}

gemmlab_status signature_read(signature *read, const char *function_type) {
  *read = (signature){0};
  const char *list = parameter_list(function_type);
  read->count = split_parameters(list, read->parameters);
  const census seen = take_census(read);
  const int *counts = seen.counts;
  if (!fits(read, counts))
    return gemmlab_fail(
        GEMMLAB_INVALID_ARGUMENT,
        "takes %.200s: %d integers, %d pointers, %d floating values and %d of other kinds. It "
        "needs 3 integers (m, n, k) or 6 (and lda, ldb, ldc), 3 pointers (A, B, C) or 5 (and two const float* for 8-bit inputs' scales), 0 or 2 "
        "floating values (alpha, beta), and perhaps a stream",
        list, counts[INTEGER], counts[POINTER] + counts[SCALE], counts[REAL],
        read->count - counts[INTEGER] - counts[POINTER] - counts[SCALE] - counts[REAL]);
  read->takes_strides = counts[INTEGER] == 6;
  read->takes_beta = counts[REAL] > 0;
  read->takes_scales = counts[SCALE] > 0;
  read->takes_stream = counts[STREAM] > 0;
  assign_roles(read, &seen);
  return find_types(read, &seen, list);
}

void signature_print(FILE *stream, const signature *read) {
  static const char *const names[ROLE_COUNT] = {"m", "n", "k",       "lda",     "ldb",   "ldc",  "A",
                                                "B", "C", "scale_a", "scale_b", "alpha", "beta", "stream"};
  for (int i = 0; i < read->count; i++) {
    const parameter *each = &read->parameters[i];
    fprintf(stream, "%s%s %s", i ? ", " : "(",
            strcmp(each->type, "CUstream_st*") == 0 ? "cudaStream_t" : each->type, names[each->role]);
  }
  fputc(')', stream);
}
