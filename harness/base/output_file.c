#include "harness/base/output_file.h"

#include "harness/base/complain.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_standard_stream(const char *path) { return path && strcmp(path, "-") == 0; }

static bool cannot_write(const char *path) {
  const char *why = errno == EAGAIN ? "another process is writing it" : strerror(errno);
  return complain("cannot write %s: %s", is_standard_stream(path) ? "to standard output" : path, why);
}

/* The lock keeps two runs from mixing their rows. It is not inherited, so a worker cannot hold on to it. */
static int open_alone(const char *path, mode_t mode) {
  const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, mode);
  if (descriptor < 0)
    return -1;
  const bool is_taken = lockf(descriptor, F_TLOCK, 0) != 0 && (errno == EAGAIN || errno == EACCES);
  if (!is_taken && ftruncate(descriptor, 0) == 0)
    return descriptor;
  const int why = is_taken ? EAGAIN : errno;
  close(descriptor);
  errno = why;
  return -1;
}

/* As far as this user and the file system allow. A group that cannot be kept does not hand its rights on. */
static void keep_permissions(int descriptor, const struct stat *older) {
  const bool same_group =
      fchown(descriptor, older->st_uid, older->st_gid) == 0 || fchown(descriptor, -1, older->st_gid) == 0;
  fchmod(descriptor, older->st_mode & (S_IRWXU | S_IRWXO | (same_group ? S_IRWXG : 0)));
}

static bool is_standard_output(const struct stat *target) {
  struct stat output;
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == target->st_dev &&
         output.st_ino == target->st_ino;
}

static int open_descriptor(output_file *file) {
  struct stat target;
  const bool exists = stat(file->path, &target) == 0;
  if (is_standard_stream(file->path) || (exists && is_standard_output(&target)))
    return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  if (!*file->path || (exists && !S_ISREG(target.st_mode)))
    return open(file->path, O_WRONLY | O_CLOEXEC);
  if (exists) {
    /* The rename must neither replace a link nor get round a file's write protection. */
    char *linked = access(file->path, W_OK) == 0 ? realpath(file->path, NULL) : NULL;
    if (!linked)
      return -1;
    free(file->path);
    file->path = linked;
  }
  file->partial_path = formatted("%s.partial", file->path);
  const int descriptor = open_alone(file->partial_path, exists ? 0600 : 0666);
  if (descriptor >= 0 && exists)
    keep_permissions(descriptor, &target);
  return descriptor;
}

bool output_open(output_file *file, const char *path) {
  *file = (output_file){.path = must_have(strdup(path))};
  const int descriptor = open_descriptor(file);
  if (descriptor < 0) {
    cannot_write(path);
    output_abandon(file);
    return false;
  }
  file->stream = must_have(fdopen(descriptor, "w"));
  return true;
}

bool output_commit(output_file *file) {
  errno = EIO; /* for an earlier failed write, whose errno is gone */
  bool whole = fflush(file->stream) == 0 && !ferror(file->stream);
  if (whole && file->partial_path)
    whole = fsync(fileno(file->stream)) == 0 && rename(file->partial_path, file->path) == 0;
  if (!whole)
    cannot_write(file->path);
  output_abandon(file);
  return whole;
}

bool output_append(output_file *file, const char *bytes, size_t count) {
  const int descriptor = fileno(file->stream);
  const off_t start = lseek(descriptor, 0, SEEK_CUR);
  while (count > 0) {
    const ssize_t written = write(descriptor, bytes, count);
    if (written < 0 && errno == EINTR)
      continue;
    if (written < 0) {
      cannot_write(file->path);
      if (file->partial_path && ftruncate(descriptor, start) != 0)
        complain("%s ends in half a row", file->partial_path);
      return false;
    }
    bytes += written;
    count -= (size_t)written;
  }
  return true;
}

void output_abandon(output_file *file) {
  if (file->stream)
    fclose(file->stream);
  free(file->path);
  free(file->partial_path);
  *file = (output_file){0};
}
