#include "harness/plugin/exports.h"

#include <elf.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

static int search_table(const char *image, const Elf64_Shdr *table, const char *names, const char *pattern,
                        char *name) {
  const Elf64_Sym *symbols = (const Elf64_Sym *)(image + table->sh_offset);
  int matches = 0;
  for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
    if (symbols[i].st_shndx != SHN_UNDEF && fnmatch(pattern, names + symbols[i].st_name, 0) == 0) {
      snprintf(name, EXPORT_NAME_BYTES, "%s", names + symbols[i].st_name);
      matches++;
    }
  return matches;
}

int find_exports(int library, const char *pattern, char name[EXPORT_NAME_BYTES]) {
  struct stat file;
  char *image = fstat(library, &file) == 0
                    ? mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, library, 0)
                    : MAP_FAILED;
  if (image == MAP_FAILED)
    return 0;
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff);
  int matches = 0;
  for (int i = 0; i < header->e_shnum; i++)
    if (sections[i].sh_type == SHT_DYNSYM)
      matches +=
          search_table(image, &sections[i], image + sections[sections[i].sh_link].sh_offset, pattern, name);
  munmap(image, (size_t)file.st_size);
  return matches;
}
