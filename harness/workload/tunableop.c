/* A row starts with the operator, and the BLAS call's transposes, m, n and k:
 *
 *   GemmStridedBatchedTunableOp_BFloat16_TN,tn_256_256_64_B_12_ld_64_64_256
 *
 * Older releases end before "_ld_". ScaledGemmTunableOp has three types, "_rw_1" for row scales, and ends in
 * "_bias_" and a type. */
#include "harness/workload/tunableop.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BETWEEN_CELLS ",;\t|\" \r"

static bool take_word(char **text, const char *word) {
  const bool is_there = strncasecmp(*text, word, strlen(word)) == 0;
  *text += is_there ? strlen(word) : 0;
  return is_there;
}

static bool take_number(char **text, int64_t *number) {
  if (!take_word(text, "_") || !isdigit((unsigned char)**text))
    return false;
  *number = strtoll(*text, text, 10);
  return true;
}

static bool take_transpose(char **text, bool *transposed) {
  *transposed = take_word(text, "t") || take_word(text, "c");
  return *transposed || take_word(text, "n");
}

static bool read_call(char *text, bool may_be_cut, shape *call) {
  if (!take_transpose(&text, &call->trans_a) || !take_transpose(&text, &call->trans_b) ||
      !take_number(&text, &call->m) || !take_number(&text, &call->n) || !take_number(&text, &call->k) ||
      (take_word(&text, "_B") && !take_number(&text, &call->features.batch)))
    return false;
  call->features.bias |= strcasestr(text, "_bias_") && !strcasestr(text, "_bias_None");
  call->features.scaling = strcasestr(text, "_rw_1") ? GEMMLAB_SCALING_ROW : GEMMLAB_SCALING_DEFAULT;
  return take_word(&text, "_ld") || (!*text && !may_be_cut);
}

/* Ends the cell at `text`, and returns the start of the next. */
static char *after_cell(char *text) {
  char *end = text + strcspn(text, BETWEEN_CELLS), *next = end + strspn(end, BETWEEN_CELLS);
  *end = '\0';
  return next;
}

/* Cuts "Float8_e4m3fn_Float8_e4m3fn_BFloat16" into its types. Any other name is one type. */
static operand_types types_in(char *text) {
  const char *names[] = {text, "", ""};
  for (int i = 1; i < 3 && take_word(&text, "Float8_") && (text = strchr(text, '_')); i++) {
    *text++ = '\0';
    names[i] = text;
  }
  return (operand_types){names[0], names[1], names[2]};
}

static bool follows(const char *line, const char *at, const char *word) {
  return (size_t)(at - line) >= strlen(word) && strncasecmp(at - strlen(word), word, strlen(word)) == 0;
}

bool read_tunableop_line(tally *tally, char *line, bool is_whole) {
  bool has_any = false;
  for (char *mark; (mark = strcasestr(line, TUNABLEOP_MARK)); has_any = true) {
    shape call = {.names_transposes = true, .features.bias = follows(line, mark, "AndBias"), .calls = 1};
    char *type = mark + strlen(TUNABLEOP_MARK), *sizes = after_cell(type), *transposes = strrchr(type, '_');
    const bool may_be_cut = !is_whole && !strpbrk(sizes, BETWEEN_CELLS);
    line = after_cell(sizes);
    if (transposes)
      *transposes = '\0';
    if (transposes && *type && read_call(sizes, may_be_cut, &call))
      tally_add(tally, shape_from_blas(call), types_in(type));
    else
      tally_leave_out(tally, NULL, "whose line is cut off or damaged");
  }
  if (!has_any && strstr(line, "_ld_"))
    tally_leave_out(tally, NULL, "whose line is cut off or damaged");
  return has_any;
}
