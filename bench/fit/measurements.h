/* The times of variants on problems: what `calibrate` writes and `fit` reads. */
#pragma once

#include "core/best.h"
#include "harness/workload/shapes.h"

typedef struct measured_variant {
  const gemmlab_strategy *strategy;
  int variant;
  double us;
} measured_variant;

typedef struct measured_problem {
  gemmlab_problem problem;
  gemmlab_card card;
  measured_variant *variants;
  size_t count;
} measured_problem;

/* Start from {0}. */
typedef struct measurements {
  measured_problem *problems;
  size_t count;
} measurements;

/* The dense problem of a shape, with its scaling. i8 with scales gives bf16. */
gemmlab_problem measured_form(const shape *named, gemmlab_type type);

csv_writer *measurements_create(const char *path);

/* The first row also describes the card. */
void measurements_put_card(csv_writer *csv, const char *gpu, const gemmlab_card *card);
bool measurements_write_row(csv_writer *csv, const measured_problem *measured);

/* Adds the problems of a file. Complains on failure. Variants that this build lacks, or that it refuses, are
 * left out with a note. */
bool measurements_read(const char *path, measurements *read);
void measurements_free(measurements *read);

/* INFINITY if there is none. */
double fastest_us(const measured_problem *measured);
