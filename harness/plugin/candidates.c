#include "harness/plugin/candidates.h"

#include "harness/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct candidate {
  char name[KERNEL_NAME_BYTES];
  bool is_kernel, is_template;
} candidate;

typedef struct candidate_list {
  candidate *items;
  size_t count;
} candidate_list;

static void add(candidate_list *list, const candidate *found) {
  list->items = with_room(list->items, list->count, sizeof *list->items);
  list->items[list->count++] = *found;
}

/* Blanks the comments and the preprocessor's lines. */
static void keep_code(char *text) {
  for (char *at = text; (at = strpbrk(at, "/#")); at++) {
    const char *end = at[0] == '#' || at[1] == '/' ? strchrnul(at, '\n') : NULL;
    if (!end && at[1] == '*' && (end = strstr(at + 2, "*/")))
      end += 2;
    if (end)
      memset(at, ' ', (size_t)(end - at));
  }
}

/* `head` is what stands before an opening brace. A candidate has three pointers among its parameters. */
static bool read_definition(char *head, candidate *found) {
  char *close = strrchr(head, ')');
  if (!close || *trimmed(close + 1) || strstr(head, "__device__"))
    return false;
  char *open = close;
  int pointers = 0;
  for (int depth = 1; depth > 0 && open > head;) {
    open--;
    depth += (*open == ')') - (*open == '(');
    pointers += *open == '*';
  }
  *open = '\0';
  head = trimmed(head);
  const char *name = head + strlen(head);
  while (name > head && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
    name--;
  *found = (candidate){.is_kernel = strstr(head, "__global__"), .is_template = strstr(head, "template")};
  snprintf(found->name, sizeof found->name, "%s", name);
  return pointers >= 3 && *name && name > head && strcmp(name, "if") != 0;
}

static bool has_instance(const compilation *compiled, const char *name) {
  for (size_t i = 0; i < compiled->kernel_count; i++)
    if (kernel_is_named(&compiled->kernels[i], name, true))
      return true;
  return false;
}

static void add_from_source(candidate_list *list, const char *path, const compilation *compiled) {
  char *text = text_of_file(path);
  if (text) {
    keep_code(text);
    for (char *head = text, *end; (end = strpbrk(head, ";{}")); head = end + 1) {
      const bool opens = *end == '{';
      *end = '\0';
      candidate found;
      if (opens && read_definition(head, &found) && !(found.is_kernel && has_instance(compiled, found.name)))
        add(list, &found);
    }
  }
  free(text);
}

static void print_command(FILE *stream, const char *path, const candidate *chosen) {
  char *entry = formatted("%s%s", chosen->name, chosen->is_template ? "<...>" : "");
  fprintf(stream, "Try%s:\n  gemmlab run --kernel-file ",
          chosen->is_kernel ? ", with the grid and block that it is meant for" : "");
  write_text(stream, TEXT_SHELL, path);
  fputs(" --entry ", stream);
  write_text(stream, TEXT_SHELL, entry);
  fprintf(stream, "%s\n", chosen->is_kernel ? " --grid '(n+31)/32,(m+31)/32' --block 32,32" : "");
  free(entry);
}

/* A host function knows its own launch, and an instance its own template arguments. */
static int effort_of(const candidate *each) { return 2 * each->is_template + each->is_kernel; }

void print_candidates(FILE *stream, const char *path, const compilation *compiled) {
  candidate_list list = {0};
  for (size_t i = 0; i < compiled->kernel_count; i++) {
    candidate instance = {.is_kernel = true};
    memcpy(instance.name, compiled->kernels[i].name, sizeof instance.name);
    if (compiled->kernels[i].may_multiply)
      add(&list, &instance);
  }
  add_from_source(&list, path, compiled);
  if (list.count == 0)
    return;
  fputs("The file's candidates for --entry:\n", stream);
  const candidate *easiest = list.items;
  for (const candidate *each = list.items; each < list.items + list.count; each++) {
    fprintf(stream, "  %s%s, a %s\n", each->name, each->is_template ? "<...>" : "",
            each->is_kernel ? "__global__ kernel" : "host function");
    easiest = effort_of(each) < effort_of(easiest) ? each : easiest;
  }
  print_command(stream, path, easiest);
  free(list.items);
}
