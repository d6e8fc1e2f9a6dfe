/* nvcc starts its own stages through a shell, which would expand a `$(x)` in a path. So it never sees the
 * user's paths: it gets a copy of the file, and links to the folders, under plain names in a folder of our
 * own. */
#include "harness/plugin/compiler.h"

#include "build_info.h"
#include "harness/base/home.h"
#include "harness/base/interrupt.h"
#include "harness/base/process.h"
#include "harness/base/temporary_folder.h"
#include "harness/plugin/adapter.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The C++ runtime's; its header is not C. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

enum { SOURCE, LIBRARY, LOG, USER_FOLDER, HEADER_FOLDER, ENTRY_COUNT };

typedef struct workshop {
  char *folder, *entries[ENTRY_COUNT];
  char user_folder[PATH_MAX];
} workshop;

static bool open_workshop(workshop *shop) {
  static const char *const names[ENTRY_COUNT] = {"gemmlab_kernel.cu", "kernel.so", "log", "user", "include"};
  shop->folder = temporary_folder_create();
  for (int i = 0; i < ENTRY_COUNT; i++)
    shop->entries[i] = shop->folder ? formatted("%s/%s", shop->folder, names[i]) : NULL;
  return shop->folder;
}

static void close_workshop(workshop *shop) {
  for (int i = 0; i < ENTRY_COUNT; i++)
    free(shop->entries[i]);
  temporary_folder_remove(shop->folder);
}

/* The #line makes messages and profiles name the user's own file. */
static void copy_source(FILE *from, const char *path, FILE *to) {
  fputs("#line 1 \"", to);
  for (const char *c = path; *c; c++)
    fputc(*c == '"' || *c == '\\' || *c == '\n' ? '?' : *c, to);
  fputs("\"\n", to);
  static const char byte_order_mark[] = "\xEF\xBB\xBF";
  char block[BUFSIZ];
  size_t length = fread(block, 1, sizeof block, from);
  size_t skip = length >= 3 && memcmp(block, byte_order_mark, 3) == 0 ? 3 : 0;
  for (; length > 0; skip = 0) {
    fwrite(block + skip, 1, length - skip, to);
    length = length == sizeof block ? fread(block, 1, sizeof block, from) : 0;
  }
}

/* With `entry` NULL, there is no adapter. */
static bool write_source(const workshop *shop, const char *path, const entry_request *entry) {
  FILE *from = fopen(path, "r"), *to = fopen(shop->entries[SOURCE], "w");
  if (from && to) {
    char *epilogue = entry ? adapter_epilogue(entry) : NULL;
    fprintf(to, "#line 1 \"" ADAPTER_NAME "\"\n%s", entry ? adapter_prologue : "");
    copy_source(from, path, to);
    fputs(entry ? epilogue : "", to);
    free(epilogue);
  }
  bool done = from && to && !ferror(from) && !ferror(to);
  if (from)
    fclose(from);
  done = to && fclose(to) == 0 && done;
  return done || complain("cannot copy %s into %s: %s", path, shop->folder, strerror(errno));
}

static bool link_folders(workshop *shop, const char *path) {
  char *headers = formatted("%s/include", gemmlab_home());
  const bool done = realpath(path, shop->user_folder) &&
                    symlink(dirname(shop->user_folder), shop->entries[USER_FOLDER]) == 0 &&
                    symlink(headers, shop->entries[HEADER_FOLDER]) == 0;
  free(headers);
  return done || complain("cannot link the folder of %s into %s: %s", path, shop->folder, strerror(errno));
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static bool names_architecture(char *const *flags, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (starts_with(flags[i], "-arch") || starts_with(flags[i], "-gencode") ||
        starts_with(flags[i], "--gpu-architecture") || starts_with(flags[i], "--generate-code"))
      return true;
  return false;
}

static const char *nvcc_path(void) {
  const char *chosen = getenv("NVCC");
  if (chosen && *chosen)
    return chosen;
  return access(build_nvcc, X_OK) == 0 ? build_nvcc : "nvcc";
}

/* The newest architecture up to `arch` that nvcc has code for; `arch` itself if nvcc does not say. */
static int newest_known(int arch) {
  FILE *list = tmpfile();
  if (!list)
    return arch;
  int newest = 0;
  const char *const argv[] = {nvcc_path(), "--list-gpu-code", NULL};
  if (process_run(argv, fileno(list), fileno(list)) == 0 && fseek(list, 0, SEEK_SET) == 0)
    for (char line[64]; fgets(line, sizeof line, list);) {
      const long known = starts_with(line, "sm_") ? strtol(line + strlen("sm_"), NULL, 10) : 0;
      newest = known > newest && known <= arch ? (int)known : newest;
    }
  fclose(list);
  return newest ? newest : arch;
}

/* From Hopper on, the `a` adds the instructions that only this architecture has. A card that is newer than
 * nvcc gets PTX, which its driver compiles. */
static void write_target(char *target, size_t size, int arch) {
  const int known = newest_known(arch);
  const char *suffix = known == arch && arch >= 90 ? "a" : "";
  snprintf(target, size, "-gencode=arch=compute_%d%s,code=%s_%d%s", known, suffix,
           known == arch ? "sm" : "compute", known, suffix);
}

static int run_nvcc(const workshop *shop, const plugin_request *request, int log) {
  char *const *flags = request->flags;
  const size_t flag_count = request->flag_count;
  char target[64];
  write_target(target, sizeof target, request->arch);
  const char *const fixed[] = {
      nvcc_path(), "-std=c++20", "-O3", "-lineinfo", "--resource-usage", "-shared", "-Xcompiler=-fPIC",
      "-Xlinker=-Bsymbolic",
      /* One runtime for both sides, and stream 0 becomes the stream that is timed. */
      "-cudart=shared", "--default-stream=per-thread", "-I", shop->entries[USER_FOLDER], "-I",
      shop->entries[HEADER_FOLDER], "-o", shop->entries[LIBRARY], shop->entries[SOURCE]};
  size_t count = sizeof fixed / sizeof *fixed;
  const char **argv = (const char **)must_have(calloc(count + flag_count + 2, sizeof *argv));
  memcpy((void *)argv, (const void *)fixed, sizeof fixed);
  if (!names_architecture(flags, flag_count))
    argv[count++] = target;
  for (size_t i = 0; i < flag_count; i++)
    argv[count++] = flags[i];
  const int status = process_run(argv, log, log);
  if (status == PROCESS_NOT_STARTED)
    complain("cannot start %s: %s; set NVCC to the CUDA compiler's path", argv[0], strerror(errno));
  free((void *)argv);
  return status;
}

/* Template arguments may hold parentheses too. */
static int length_before_parameters(const char *name) {
  int length = 0;
  for (int depth = 0; name[length] && (name[length] != '(' || depth > 0); length++)
    depth += (name[length] == '<') - (name[length] == '>');
  return length;
}

char *demangled(const char *name) {
  /* A type that is a function starts with F. A C name such as "f" must not pass for a type. */
  char *readable =
      starts_with(name, "_Z") || starts_with(name, "Fv") ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;
  return readable ? readable : formatted("%s", name);
}

bool kernel_is_named(const kernel_resources *kernel, const char *name, bool in_any_namespace) {
  name += strspn(name, ": ");
  const size_t whole = strcspn(kernel->name, "<"), length = strcspn(name, "< ");
  if (whole < length || strncmp(kernel->name + whole - length, name, length) != 0)
    return false;
  return whole == length || (in_any_namespace && kernel->name[whole - length - 1] == ':');
}

static void add_kernel(compilation *compiled, const char *mangled) {
  compiled->kernels = with_room(compiled->kernels, compiled->kernel_count, sizeof *compiled->kernels);
  kernel_resources *kernel = &compiled->kernels[compiled->kernel_count++];
  *kernel = (kernel_resources){0};
  char *readable = demangled(mangled);
  static const char unnamed[] = "(anonymous namespace)::";
  for (char *found; (found = strstr(readable, unnamed));)
    memmove(found, found + strlen(unnamed), strlen(found + strlen(unnamed)) + 1);
  const char *name = readable + (starts_with(readable, "void ") ? strlen("void ") : 0);
  const int length = length_before_parameters(name);
  snprintf(kernel->name, sizeof kernel->name, "%.*s", length, name);
  int pointers = 0;
  for (const char *c = name + length; *c; c++)
    pointers += *c == '*';
  kernel->may_multiply = pointers >= 3;
  free(readable);
}

/* The number just before `unit`, or 0. */
static long number_before(const char *line, const char *unit) {
  const char *digits = strstr(line, unit);
  while (digits && digits > line && digits[-1] != ' ')
    digits--;
  return digits ? strtol(digits, NULL, 10) : 0;
}

bool read_resource_line(const char *line, compilation *compiled) {
  char mangled[1024];
  if (sscanf(line, "ptxas info : Compiling entry function '%1023[^']", mangled) == 1)
    add_kernel(compiled, mangled);
  const bool is_info = starts_with(line, "ptxas info") && !strstr(line, "Performance Loss");
  if (!is_info && !strstr(line, " bytes stack frame, "))
    return false;
  if (compiled->kernel_count > 0) {
    kernel_resources *kernel = &compiled->kernels[compiled->kernel_count - 1];
    kernel->registers += number_before(line, " registers");
    kernel->shared_bytes += number_before(line, " bytes smem");
    kernel->spill_bytes += number_before(line, " bytes spill stores");
  }
  return true;
}

static void show_log(const workshop *shop, FILE *log, compilation *compiled) {
  char *line = NULL;
  size_t capacity = 0;
  const char *link = shop->entries[USER_FOLDER];
  while (getline(&line, &capacity, log) > 0) {
    if (read_resource_line(line, compiled))
      continue;
    if (starts_with(line, link))
      fprintf(stderr, "%s%s", shop->user_folder, line + strlen(link));
    else
      fputs(line, stderr);
  }
  free(line);
}

static bool first_error_is_adapters(FILE *log) {
  char *line = NULL;
  size_t capacity = 0;
  bool found = false;
  for (fseek(log, 0, SEEK_SET); !found && getline(&line, &capacity, log) > 0;)
    found = strstr(line, " error");
  found = found && starts_with(line, ADAPTER_NAME);
  free(line);
  return found;
}

static exit_status compile(const workshop *shop, const plugin_request *request, const entry_request *entry,
                           compilation *compiled) {
  if (!write_source(shop, request->path, entry))
    return EXIT_ENVIRONMENT;
  FILE *log = fopen(shop->entries[LOG], "w+e");
  if (!log) {
    complain("cannot write %s: %s", shop->entries[LOG], strerror(errno));
    return EXIT_ENVIRONMENT;
  }
  const int status = run_nvcc(shop, request, fileno(log));
  const bool adapter_fails = status > 0 && first_error_is_adapters(log);
  compiled->only_entry_fails = adapter_fails && request->entry.name;
  if ((!adapter_fails || request->entry.name) && fseek(log, 0, SEEK_SET) == 0)
    show_log(shop, log, compiled);
  fclose(log);
  if (status == PROCESS_NOT_STARTED)
    return EXIT_ENVIRONMENT;
  /* An overloaded gemm_f32, say, has no one address, but may still be exported. */
  if (adapter_fails && !request->entry.name && entry)
    return compile(shop, request, NULL, compiled);
  compiled->library = status == 0 ? open(shop->entries[LIBRARY], O_RDONLY | O_CLOEXEC) : -1;
  return compiled->library < 0 ? EXIT_USAGE : EXIT_FINE;
}

exit_status compile_kernel_file(const plugin_request *request, compilation *compiled) {
  *compiled = (compilation){.library = -1};
  workshop shop;
  interrupts_defer();
  const exit_status status = open_workshop(&shop) && link_folders(&shop, request->path)
                                 ? compile(&shop, request, &request->entry, compiled)
                                 : EXIT_ENVIRONMENT;
  close_workshop(&shop);
  interrupts_resume();
  if (compiled->only_entry_fails)
    complain(
        "%s: --entry %s does not name one function; a template needs all its arguments, as in 'sgemm<32>'",
        request->path, request->entry.name);
  else if (status == EXIT_USAGE)
    complain("%s does not compile", request->path);
  return status;
}
