/* A row only names a kernel, and gemmlab_choose still decides whether that kernel takes the problem. So no
 * file can cause a wrong result. */
#include "core/tuning.h"

#include "common/problem.h"
#include "common/status.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_BYTES = 16 << 20, MOST_CELLS = 64 };
enum {
  TYPE,
  M,
  N,
  K,
  TRANS,
  CHOICE,
  RELEASE,
  CARD,
  BATCH,
  GROUPS,
  OUT_TYPE,
  EPILOGUE,
  SCALING,
  COLUMN_COUNT
};

/* In that order. A row without the later ones is for a plain product. */
#define ALL_COLUMNS GEMMLAB_TUNING_COLUMNS ",batch,groups,out_type,epilogue,scaling"

typedef struct tuned_row {
  gemmlab_problem problem;
  const gemmlab_strategy *strategy;
  int variant;
  gemmlab_card_name card;
} tuned_row;

struct gemmlab_tuning {
  gemmlab_tuning_counts counts; /* as far as they do not depend on the card */
  size_t count, room;
  tuned_row rows[];
};

gemmlab_card_name gemmlab_name_card(const gemmlab_card *card) {
  gemmlab_card_name name;
  snprintf(name.text, sizeof name.text, "sm_%d %d SMs %.0f MHz %zu MiB L2 %.0f GB/s built for sm_%d",
           card->arch, card->sm_count, card->clock_ghz * 1e3, card->l2_bytes >> 20, card->memory_gb_per_s,
           card->code_arch);
  return name;
}

static gemmlab_status read_text(const char *path, char **text) {
  const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* a named pipe must not block */
  if (file < 0)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "cannot read %s: %s", path, strerror(errno));
  struct stat about;
  const bool fits = fstat(file, &about) == 0 && S_ISREG(about.st_mode) && about.st_size <= MOST_BYTES;
  *text = fits ? calloc((size_t)about.st_size + 1, 1) : NULL;
  const bool whole = *text && read(file, *text, (size_t)about.st_size) == about.st_size;
  close(file);
  for (off_t at = 0; whole && at < about.st_size; at++)
    if ((*text)[at] == '\0')
      (*text)[at] = '?'; /* damage, which must not hide the rows after it */
  if (whole)
    return GEMMLAB_OK;
  free(*text);
  *text = NULL;
  return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "cannot read %s as an ordinary file of at most 16 MiB", path);
}

/* As strsep. A spreadsheet quotes a cell that holds the separator, such as a time with a decimal comma. */
static char *take_cell(char **line, char separator) {
  char *cell = *line, *end = cell;
  if (!cell)
    return NULL;
  for (bool is_quoted = false; *end && (is_quoted || *end != separator); end++)
    is_quoted ^= *end == '"';
  *line = *end ? end + 1 : NULL;
  *end = '\0';
  return cell;
}

/* No cell that is read holds a quote, so at its ends they are only padding. */
static size_t split_cells(char *line, char separator, char *cells[MOST_CELLS]) {
  static const char padding[] = " \"\xef\xbb\xbf"; /* with the bytes of a byte order mark */
  size_t count = 0;
  for (char *cell; count < MOST_CELLS && (cell = take_cell(&line, separator));) {
    cell += strspn(cell, padding);
    for (char *end = cell + strlen(cell); end > cell && strchr(padding, end[-1]);)
      *--end = '\0';
    cells[count++] = cell;
  }
  return count;
}

/* As in the program's other files. If "Out Type" were passed over, its rows would serve plain products. */
static bool is_named(const char *cell, const char *name) {
  for (;; cell++, name++) {
    cell += strspn(cell, " _-");
    name += strspn(name, "_");
    if (tolower((unsigned char)*cell) != *name)
      return false;
    if (!*name)
      return true;
  }
}

/* Sets the places of the columns if these cells name all that are required. */
static bool take_header(char *const cells[], size_t count, size_t places[COLUMN_COUNT]) {
  char names[] = ALL_COLUMNS, *rest = names;
  size_t found[COLUMN_COUNT] = {0};
  for (int column = 0; column < COLUMN_COUNT; column++) {
    const char *name = strsep(&rest, ",");
    while (found[column] < count && !is_named(cells[found[column]], name))
      found[column]++;
    if (found[column] == count && column < BATCH)
      return false;
    if (found[column] == count)
      found[column] = MOST_CELLS;
  }
  memcpy(places, found, sizeof found);
  return true;
}

/* 0 for an empty cell, and -1, which no valid problem has, for one that holds no count. pandas writes 96.0
 * in a column that has empty cells; 1.000 may be a thousand. */
static int64_t count_in(const char *cell) {
  char *end;
  const int64_t count = strtoll(cell, &end, 10);
  return *end && strcmp(end, ".0") != 0 && strcmp(end, ".00") != 0 ? -1 : count;
}

static int64_t side_in(const char *cell) {
  const int64_t side = count_in(cell);
  return side > INT64_C(1) << 40 ? 0 : side;
}

/* The word's place in the list, where an empty cell is 0; or -1. */
static int place_in(const char *cell, const char *const words[], int count) {
  for (int i = 0; i < count; i++)
    if (strcasecmp(cell, words[i]) == 0)
      return i;
  return *cell ? -1 : 0;
}

/* `tune` measures items that lie one after another. */
static bool parse_features(const char *const cell[COLUMN_COUNT], gemmlab_problem *problem) {
  static const char *const out_types[] = {"", "f32", "f16", "bf16", "i32"};
  static const char *const activations[] = {"none", "relu", "sigmoid", "gelu", "silu"};
  static const char *const scalings[] = {"none", "tensor", "row", "block"};
  const char *activation = cell[EPILOGUE];
  problem->bias = strcasecmp(activation, "bias") == 0 || strncasecmp(activation, "bias+", 5) == 0;
  if (problem->bias)
    activation += activation[4] ? 5 : 4;
  const int out_type = place_in(cell[OUT_TYPE], out_types, sizeof out_types / sizeof *out_types);
  const int function = place_in(activation, activations, sizeof activations / sizeof *activations);
  const int scaling = place_in(cell[SCALING], scalings, sizeof scalings / sizeof *scalings);
  if (out_type < 0 || function < 0 || scaling < 0 || gemmlab_check_problem(problem) != GEMMLAB_OK)
    return false;
  problem->out_type = (gemmlab_out_type)out_type;
  problem->activation = (gemmlab_activation)function;
  problem->scaling = (gemmlab_scaling)scaling;
  problem->batch = count_in(cell[BATCH]);
  problem->groups = count_in(cell[GROUPS]);
  problem->stride_a = problem->m * problem->k;
  problem->stride_b = problem->k * problem->n;
  problem->stride_c = problem->m * problem->n;
  if (gemmlab_check_problem(problem) != GEMMLAB_OK)
    return false;
  *problem = gemmlab_canonical(problem);
  return true;
}

static bool parse_row(const char *const cell[COLUMN_COUNT], tuned_row *row) {
  gemmlab_problem *problem = &row->problem;
  *problem =
      (gemmlab_problem){.m = side_in(cell[M]), .n = side_in(cell[N]), .k = side_in(cell[K]), .alpha = 1};
  while (gemmlab_type_name(problem->type) && strcasecmp(gemmlab_type_name(problem->type), cell[TYPE]) != 0)
    problem->type++;
  if (!gemmlab_type_name(problem->type) || strlen(cell[TRANS]) != 2 || strspn(cell[TRANS], "NTnt") != 2 ||
      problem->m < 1 || problem->n < 1 || problem->k < 1)
    return false;
  problem->trans_a = strchr("Tt", cell[TRANS][0]);
  problem->trans_b = strchr("Tt", cell[TRANS][1]);
  problem->lda = problem->trans_a ? problem->m : problem->k;
  problem->ldb = problem->trans_b ? problem->k : problem->n;
  problem->ldc = problem->n;
  snprintf(row->card.text, sizeof row->card.text, "%s", cell[CARD]);
  gemmlab_choice_name choice = {""};
  for (size_t i = 0; cell[CHOICE][i] && i + 1 < sizeof choice.text; i++)
    choice.text[i] = (char)tolower((unsigned char)cell[CHOICE][i]);
  row->strategy = gemmlab_find_choice(choice.text, &row->variant);
  return row->strategy && row->strategy->estimate && parse_features(cell, problem);
}

/* False if there is no memory for it. */
static bool add_row(gemmlab_tuning **tuning, char *const cells[], size_t count,
                    const size_t places[COLUMN_COUNT]) {
  const char *cell[COLUMN_COUNT];
  for (int column = 0; column < COLUMN_COUNT; column++)
    cell[column] = places[column] < count ? cells[places[column]] : "";
  gemmlab_tuning *own = *tuning;
  tuned_row row;
  if (*cell[CARD] && strcmp(cell[RELEASE], GEMMLAB_VERSION) != 0) {
    own->counts.other_release++;
  } else if (!*cell[CARD] || !parse_row(cell, &row)) {
    own->counts.damaged++;
  } else {
    if (own->count == own->room) {
      own->room = 2 * own->room + 16;
      gemmlab_tuning *larger = realloc(own, sizeof *own + own->room * sizeof row);
      if (!larger)
        return false;
      *tuning = own = larger;
    }
    own->rows[own->count++] = row;
  }
  return true;
}

/* A header may come again, so that files can be joined. What comes before the first is a title. */
static bool parse(char *text, gemmlab_tuning **tuning) {
  size_t places[COLUMN_COUNT] = {0};
  char separator = ',';
  for (char *line; (line = strsep(&text, "\r\n"));) {
    if (line[0] == '#' || line[strspn(line, " ,;\t|\"")] == '\0')
      continue;
    char *cells[MOST_CELLS];
    const bool may_be_header = strcasestr(line, "release");
    if (may_be_header && strpbrk(line, ",;\t|"))
      separator = *strpbrk(line, ",;\t|"); /* a spreadsheet may have changed it */
    const size_t count = split_cells(line, separator, cells);
    if (may_be_header && take_header(cells, count, places))
      (*tuning)->counts.has_header = true;
    else if ((*tuning)->counts.has_header && !add_row(tuning, cells, count, places))
      return false;
  }
  return true;
}

gemmlab_status gemmlab_tuning_read(const char *path, gemmlab_tuning **tuning) {
  char *text = NULL;
  *tuning = NULL;
  GEMMLAB_TRY(read_text(path, &text));
  *tuning = calloc(1, sizeof **tuning);
  const bool parsed = *tuning && parse(text, tuning);
  free(text);
  if (parsed)
    return GEMMLAB_OK;
  free(*tuning);
  *tuning = NULL;
  return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for the rows of %s", path);
}

static gemmlab_choice choice_of(const tuned_row *row, const gemmlab_card *card) {
  return gemmlab_choose(row->strategy, row->variant, &row->problem, card);
}

gemmlab_tuning_counts gemmlab_tuning_count(const gemmlab_tuning *tuning, const gemmlab_card *card) {
  gemmlab_tuning_counts counts = tuning->counts;
  const gemmlab_card_name name = gemmlab_name_card(card);
  for (const tuned_row *row = tuning->rows; row < tuning->rows + tuning->count; row++) {
    if (strcasecmp(row->card.text, name.text) != 0)
      counts.other_card++;
    else if (choice_of(row, card).refusal)
      counts.damaged++;
    else
      counts.usable++;
  }
  return counts;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gemmlab_tuning *in_use;
static bool decided; /* whether `in_use` is set, from the environment or by a call */

gemmlab_status gemmlab_use_tuning(const char *path, size_t *usable_rows) {
  gemmlab_tuning *tuning = NULL;
  gemmlab_card card;
  if (usable_rows)
    *usable_rows = 0;
  if (path && usable_rows)
    GEMMLAB_TRY(gemmlab_current_card(&card));
  if (path)
    GEMMLAB_TRY(gemmlab_tuning_read(path, &tuning));
  if (tuning && usable_rows)
    *usable_rows = gemmlab_tuning_count(tuning, &card).usable;
  pthread_mutex_lock(&lock);
  free(in_use);
  in_use = tuning;
  decided = true;
  pthread_mutex_unlock(&lock);
  return GEMMLAB_OK;
}

/* alpha makes no difference to a kernel's speed. Everything else may. `reserved` spans all the features'
 * fields. */
static bool same_problem(const gemmlab_problem *a, const gemmlab_problem *b) {
  return a->m == b->m && a->n == b->n && a->k == b->k && a->type == b->type && a->trans_a == b->trans_a &&
         a->trans_b == b->trans_b && a->lda == b->lda && a->ldb == b->ldb && a->ldc == b->ldc &&
         a->beta == b->beta && memcmp(a->reserved, b->reserved, sizeof a->reserved) == 0;
}

bool gemmlab_tuned_choice(const gemmlab_problem *problem, const gemmlab_card *card, gemmlab_choice *choice) {
  pthread_mutex_lock(&lock);
  const char *path = decided ? NULL : getenv("GEMMLAB_TUNING");
  if (path && *path)
    gemmlab_tuning_read(path, &in_use);
  decided = true;
  const gemmlab_problem wanted = gemmlab_canonical(problem);
  bool found = false;
  for (size_t left = in_use && gemmlab_reads_inputs(problem) ? in_use->count : 0; left > 0 && !found;
       left--) {
    const tuned_row *row = &in_use->rows[left - 1];
    if (same_problem(&row->problem, &wanted) &&
        strcasecmp(row->card.text, gemmlab_name_card(card).text) == 0) {
      *choice = choice_of(row, card);
      found = !choice->refusal;
    }
  }
  pthread_mutex_unlock(&lock);
  return found;
}
