/* RTLD_NEXT will not do: Python loads its libraries locally, where that does not look. */
#include "dropin/real_cublas.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LIBRARIES = 16 };

/* By the start of its name alone, since Python wheels may add a hash to it. */
static bool is_cublas(const struct dl_phdr_info *object) {
  return strncmp(basename(object->dlpi_name), "libcublas", strlen("libcublas")) == 0;
}

typedef struct path_list {
  char *paths[MOST_LIBRARIES];
  int count;
} path_list;

static int list_cublas(struct dl_phdr_info *object, size_t size, void *context) {
  (void)size;
  path_list *list = context;
  if (is_cublas(object) && (list->paths[list->count] = strdup(object->dlpi_name)))
    list->count++;
  return list->count == MOST_LIBRARIES;
}

/* The library that has the function stays open, so that its address stays valid. */
static void *find(const real_function *function) {
  path_list list = {0};
  dl_iterate_phdr(list_cublas, &list);
  void *address = NULL;
  for (int i = 0; i < list.count; i++) {
    void *library = address ? NULL : dlopen(list.paths[i], RTLD_LAZY | RTLD_NOLOAD);
    if (library && !(address = dlvsym(library, function->name, function->version)))
      dlclose(library);
    free(list.paths[i]);
  }
  return address;
}

void *real_address(real_function *function) {
  if (!function->address)
    function->address = find(function);
  return function->address;
}

typedef struct code_segment {
  uintptr_t start, bytes;
  bool is_cublas;
} code_segment;

/* `context` comes with the code's address as its start. */
static int find_segment(struct dl_phdr_info *object, size_t size, void *context) {
  (void)size;
  code_segment *found = context;
  for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
    const uintptr_t start = object->dlpi_addr + part->p_vaddr;
    if (part->p_type == PT_LOAD && found->start - start < part->p_memsz) {
      *found = (code_segment){start, part->p_memsz, is_cublas(object)};
      return true;
    }
  }
  return false;
}

bool is_in_cublas(const void *code) {
  static _Thread_local code_segment last;
  if ((uintptr_t)code - last.start >= last.bytes) {
    last = (code_segment){.start = (uintptr_t)code, .bytes = 1};
    dl_iterate_phdr(find_segment, &last);
  }
  return last.is_cublas;
}
