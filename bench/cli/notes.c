#include "bench/cli/notes.h"

#include "harness/base/complain.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_OF_A_STATUS = 30, MOST_IN_BRIEF = 2 };

typedef struct note {
  row_status status;
  char text[NOTE_BYTES];
  const char **kernels;
  size_t kernel_count, cases;
  case_info first, last;
} note;

static note *find_or_add(notes *notes, const case_info *info, const result *result) {
  size_t of_this_status = 0;
  for (size_t i = 0; i < notes->count; i++) {
    if (notes->items[i].status != result->status)
      continue;
    if (strcmp(notes->items[i].text, result->note) == 0)
      return &notes->items[i];
    of_this_status++;
  }
  if (of_this_status == MOST_OF_A_STATUS)
    return NULL;
  notes->items = with_room(notes->items, notes->count, sizeof *notes->items);
  note *added = &notes->items[notes->count++];
  *added = (note){.status = result->status, .cases = 1, .first = *info, .last = *info};
  memcpy(added->text, result->note, sizeof added->text);
  return added;
}

void notes_add(notes *notes, const char *kernel, const case_info *info, const result *result) {
  if (!*result->note)
    return;
  note *note = find_or_add(notes, info, result);
  if (!note) {
    notes->left_out++;
    return;
  }
  note->cases += strcmp(note->last.group, info->group) != 0 || strcmp(note->last.label, info->label) != 0;
  note->last = *info;
  for (size_t i = 0; i < note->kernel_count; i++)
    if (note->kernels[i] == kernel)
      return;
  note->kernels = (const char **)with_room((void *)note->kernels, note->kernel_count, sizeof *note->kernels);
  note->kernels[note->kernel_count++] = kernel;
}

static void print_note(const note *note, FILE *stream) {
  for (size_t i = 0; i < note->kernel_count; i++)
    fprintf(stream, "%s%s", i ? ", " : "  ", note->kernels[i]);
  fprintf(stream, " (%s %s", note->first.group, note->first.label);
  if (note->cases > 1)
    fprintf(stream, " and %zu more", note->cases - 1);
  fprintf(stream, "):\n    %s\n", note->text);
}

static void print_notes(const notes *notes, FILE *stream, bool whole) {
  static const char *const headings[] = {[ROW_OK] = "Notes",
                                         [ROW_SKIPPED] = "Skipped",
                                         [ROW_WRONG] = "Wrong",
                                         [ROW_CRASHED] = "Crashed",
                                         [ROW_TIMEOUT] = "Timed out"};
  size_t unprinted = notes->left_out;
  for (row_status status = 0; status < sizeof headings / sizeof *headings; status++)
    for (size_t i = 0, printed = 0; i < notes->count; i++) {
      if (notes->items[i].status != status)
        continue;
      if (!whole && status <= ROW_SKIPPED && printed == MOST_IN_BRIEF) {
        unprinted++;
        continue;
      }
      if (printed++ == 0)
        fprintf(stream, "\n%s\n", headings[status]);
      print_note(&notes->items[i], stream);
    }
  if (unprinted > 0)
    fprintf(stream, "\nNotes not shown here: %zu. They are in the CSV%s.\n", unprinted,
            whole ? "" : ", and --details prints them");
}

void notes_print(const notes *notes, FILE *stream) { print_notes(notes, stream, true); }

void notes_print_briefly(const notes *notes, FILE *stream) { print_notes(notes, stream, false); }

void notes_free(notes *notes) {
  for (size_t i = 0; i < notes->count; i++)
    free((void *)notes->items[i].kernels);
  free(notes->items);
}
