#include "bench/shapes/log_pipe.h"

#include "harness/base/complain.h"
#include "harness/base/temporary_folder.h"
#include "harness/workload/cublaslt_log.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20 };
#define LAST_WORDS "gemmlab: the command has ended\n"

static void *count_products(void *context) {
  const log_pipe *pipe = context;
  char *line = NULL;
  size_t capacity = 0;
  for (bool is_last = false; !is_last && getline(&line, &capacity, pipe->reading) > 0;) {
    is_last = strstr(line, LAST_WORDS);
    read_cublaslt_line(pipe->tally, line, !is_last);
  }
  free(line);
  return NULL;
}

bool log_pipe_open(log_pipe *pipe, tally *tally) {
  *pipe = (log_pipe){.folder = temporary_folder_create(), .tally = tally};
  if (!pipe->folder)
    return false;
  pipe->path = formatted("%s/cublaslt.log", pipe->folder);
  const int reading =
      mkfifo(pipe->path, 0600) == 0 ? open(pipe->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
  pipe->writing = reading < 0 ? -1 : open(pipe->path, O_WRONLY | O_CLOEXEC);
  if (pipe->writing >= 0 && fcntl(reading, F_SETFL, 0) == 0) {
    fcntl(reading, F_SETPIPE_SZ, PIPE_BYTES);
    pipe->reading = must_have(fdopen(reading, "r"));
    /* Or an fflush(NULL) would wait for the thread, which holds the stream's lock while it waits for a line.
     */
    __fsetlocking(pipe->reading, FSETLOCKING_BYCALLER);
    if ((errno = pthread_create(&pipe->thread, NULL, count_products, pipe)) == 0)
      return true;
  }
  complain("cannot make the pipe %s: %s", pipe->path, strerror(errno));
  free(pipe->path);
  temporary_folder_remove(pipe->folder);
  return false;
}

/* With no reader, the next line would kill the process that writes it. */
static void leave_a_reader(int reading) {
  if (fork() != 0)
    return;
  setsid();
  dup2(reading, STDIN_FILENO);
  for (int descriptor = STDOUT_FILENO; descriptor <= reading; descriptor++)
    close(descriptor);
  char discarded[1 << 16];
  while (read(STDIN_FILENO, discarded, sizeof discarded) > 0)
    continue;
  _exit(0);
}

bool log_pipe_close(log_pipe *pipe) {
  dprintf(pipe->writing, LAST_WORDS);
  close(pipe->writing);
  pthread_join(pipe->thread, NULL);
  temporary_folder_remove(pipe->folder);
  struct pollfd state = {.fd = fileno(pipe->reading)};
  const bool has_writers = poll(&state, 1, 0) == 0; /* without any, it reports a hang-up */
  if (has_writers)
    leave_a_reader(state.fd);
  fclose(pipe->reading);
  free(pipe->path);
  return has_writers;
}
