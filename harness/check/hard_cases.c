#include "harness/check/hard_cases.h"

#include "common/problem.h"
#include "harness/base/complain.h"

#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

void add_case(case_list *list, check_case the_case) {
  list->items = with_room(list->items, list->count, sizeof *list->items);
  list->items[list->count++] = the_case;
}

void add_every_layout(case_list *list, gemmlab_type type, int64_t m, int64_t n, int64_t k, features extras) {
  for (int layout = 0; layout < LAYOUT_COUNT; layout++)
    add_case(list, featured_case(type, m, n, k, extras, layout));
}

/* The plain layout, which every kernel takes, and another that changes from turn to turn. */
static void add_two_layouts(case_list *list, gemmlab_type type, const int64_t sides[3], int *turn) {
  add_case(list, case_in_layout(type, sides[0], sides[1], sides[2], 0));
  add_case(list, case_in_layout(type, sides[0], sides[1], sides[2], 1 + (*turn)++ * 7 % (LAYOUT_COUNT - 1)));
}

static void add_empty_products(case_list *list, gemmlab_type type) {
  static const struct {
    int64_t m, n, k;
    double alpha, beta;
  } empty[] = {{33, 65, 17, 0, 0}, {33, 65, 17, 0, 3}, {33, 65, 0, 1, 0},
               {33, 65, 0, 1, 3},  {0, 65, 17, 1, 0},  {33, 0, 17, 1, 0}};
  for (size_t i = 0; i < COUNT_OF(empty); i++) {
    check_case made = case_in_layout(type, empty[i].m, empty[i].n, empty[i].k, 0);
    made.problem.alpha = empty[i].alpha;
    made.problem.beta = empty[i].beta;
    add_case(list, made);
  }
}

void add_hard_shapes(case_list *list, gemmlab_type type) {
  static const int64_t shapes[][3] = {
      {1, 1, 1},       {2, 4, 3},          {7, 11, 13},     {256, 512, 768},
      {264, 136, 200}, {1, 2048, 2048},    {2048, 1, 2048}, {5, 1031, 521},
      {1031, 13, 521}, {1, 1, 5003},       {1, 3, 2003},    {301, 1, 2003},
      {16, 16, 10007}, {1031, 1033, 1039}, {520, 504, 1},   {2312, 2184, 72},
  };
  int turn = 0;
  for (size_t i = 0; i < COUNT_OF(shapes); i++)
    add_two_layouts(list, type, shapes[i], &turn);
  for (int64_t tile = 16; tile <= 256; tile *= 2)
    for (int shift = 0; shift < 3; shift++) {
      const int64_t sides[] = {tile - 1 + shift, tile - 1 + (shift + 1) % 3, tile - 1 + (shift + 2) % 3};
      add_two_layouts(list, type, sides, &turn);
    }
  add_case(list, case_in_layout(type, 17, 1, 100003, 0));
  add_case(list, case_in_layout(type, 1, 301, 16001, 0));
  add_every_layout(list, type, 33, 65, 17, (features){0});
  add_every_layout(list, type, 131, 263, 389, (features){0});
  /* Dense, every other row starts in the middle of a sector: in the 16-bit types, and then in those of 32. */
  add_every_layout(list, type, 203, 264, 56, (features){0});
  for (int transposes = 0; transposes < 4; transposes++)
    add_case(list, case_in_layout(type, 203, 268, 124, transposes));
  add_case(list, case_in_layout(type, 2309, 2183, 37, 2));
  add_empty_products(list, type);
}

void add_hard_features(case_list *list, gemmlab_type type) {
  static const struct {
    int64_t m, n, k;
    features extras;
    int layout;
  } cases[] = {
      {3, 3, 3, {.batch = 70001}, 0}, /* past the limit of a grid's y and z */
      {13, 13, 13, {.batch = 37}, 8},
      {32, 32, 32, {.batch = 130}, 1},
      {33, 65, 17, {.batch = 5}, 6},
      {33, 65, 17, {.batch = 5}, 13},
      {136, 264, 72, {.batch = 3}, 5},
      {136, 264, 72, {.batch = 3}, 7},
      {300, 136, 72, {.groups = 9}, 1},
      {300, 136, 72, {.groups = 9}, 4},
      {21, 72, 64, {.groups = 40}, 1}, /* more runs than rows */
      {33, 65, 17, {.groups = 5}, 10},
      {264, 136, 200, {.bias = true, .activation = GEMMLAB_GELU}, 1},
      {33, 65, 17, {.bias = true, .activation = GEMMLAB_RELU}, 11},
      {5, 1031, 521, {.activation = GEMMLAB_SILU}, 1},
      {16, 16, 10007, {.bias = true}, 0}, /* each part of a split sum must not add it */
      {33, 65, 0, {.batch = 3, .bias = true, .activation = GEMMLAB_RELU}, 4},
      {24, 40, 16, {.batch = 5, .bias = true, .activation = GEMMLAB_SILU}, 4},
      {150, 136, 72, {.groups = 4, .bias = true, .activation = GEMMLAB_GELU}, 1},
      {264, 136, 200, {.out_type = GEMMLAB_OUT_F32}, 1},
      {5, 1031, 521, {.out_type = GEMMLAB_OUT_F32, .bias = true, .activation = GEMMLAB_GELU}, 9},
      {24, 40, 16, {.batch = 5, .out_type = GEMMLAB_OUT_F32}, 5},
      {150, 136, 72, {.groups = 4, .out_type = GEMMLAB_OUT_F32}, 1},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    features extras = cases[i].extras;
    if (type == GEMMLAB_I8 && (extras.out_type || extras.bias || extras.activation)) {
      extras.scaling = GEMMLAB_SCALING_ROW;
      extras.out_type = extras.out_type ? extras.out_type : GEMMLAB_OUT_BF16;
    }
    const check_case made = featured_case(type, cases[i].m, cases[i].n, cases[i].k, extras, cases[i].layout);
    if (made.problem.out_type == extras.out_type && gemmlab_check_problem(&made.problem) == GEMMLAB_OK)
      add_case(list, made);
  }
}

/* Kind 0 is the type's default. A case with an epilogue or an output of its own needs scales in i8. */
static check_case with_scaling(check_case made, int kind, int turn) {
  static const gemmlab_out_type outputs[] = {GEMMLAB_OUT_BF16, GEMMLAB_OUT_F32, GEMMLAB_OUT_BF16,
                                             GEMMLAB_OUT_F16};
  gemmlab_problem *p = &made.problem;
  p->scaling = (gemmlab_scaling)(kind + (p->type == GEMMLAB_E4M3));
  if (p->scaling == GEMMLAB_SCALING_DEFAULT && (gemmlab_has_epilogue(p) || p->out_type))
    p->scaling = GEMMLAB_SCALING_ROW;
  if (p->scaling != GEMMLAB_SCALING_DEFAULT && !p->out_type)
    p->out_type = outputs[turn % COUNT_OF(outputs)];
  return made;
}

void adapt_8_bit_cases(case_list *list, bool every_scaling) {
  enum { SCALINGS = 3, MOST_REPEATED_SIDE = 1 << 15 };
  case_list adapted = {0};
  int turn = 0;
  for (const check_case *each = list->items; each < list->items + list->count; each++) {
    const gemmlab_problem *p = &each->problem;
    if (!gemmlab_is_8_bit(p->type)) {
      add_case(&adapted, *each);
      continue;
    }
    const bool is_usual = !p->trans_a && padding_of(p) == PADDING_NONE && p->m < MOST_REPEATED_SIDE &&
                          p->n < MOST_REPEATED_SIDE &&
                          (!p->trans_b || gemmlab_b_count(p) > 1 || gemmlab_has_epilogue(p));
    check_case made = case_transposed(each, false, !is_usual || !p->trans_b);
    if (is_usual)
      made = case_aligned(&made);
    for (int i = 0; i < (is_usual && every_scaling ? SCALINGS : 1); i++, turn++)
      add_case(&adapted, every_scaling ? with_scaling(made, turn % SCALINGS, turn) : made);
  }
  free(list->items);
  *list = adapted;
}

void add_huge_shapes(case_list *list, gemmlab_type type) {
  add_case(list, case_in_layout(type, 16, 16, 500000, 0));
  add_case(list, case_in_layout(type, 8388609, 1, 1, 0));
  add_case(list, case_in_layout(type, 1, 8388609, 1, 0));
  add_case(list, case_in_layout(type, 46341, 46341, 16, 0));
}

void add_hard_inputs(case_list *list, gemmlab_type type, input_class inputs) {
  static const struct {
    int64_t m, n, k;
    int transposes; /* as a dense layout */
  } shapes[] = {{40, 56, 200, 0},    {1, 1024, 4096, 0},   {64, 64, 10000, 2}, {1024, 1024, 1024, 0},
                {520, 504, 2050, 3}, {2000, 1500, 130, 1}, {950, 2100, 70, 2}};
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    check_case made = case_in_layout(type, shapes[i].m, shapes[i].n, shapes[i].k, shapes[i].transposes);
    made.inputs = inputs;
    add_case(list, made);
  }
}

void add_long_sums(case_list *list, gemmlab_type type, input_class inputs, bool huge) {
  static const int64_t shapes[][3] = {{1280, 1280, 4096}, {96, 80, 65536}, {1280, 1280, 65536}};
  for (size_t i = 0; i < COUNT_OF(shapes) - !huge; i++) {
    check_case made = case_in_layout(type, shapes[i][0], shapes[i][1], shapes[i][2], 0);
    made.inputs = inputs;
    add_case(list, made);
  }
}
