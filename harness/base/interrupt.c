#include "harness/base/interrupt.h"

#include <signal.h>
#include <stddef.h>

static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
#define SIGNAL_COUNT (sizeof signals / sizeof *signals)

static struct sigaction before[SIGNAL_COUNT];
static volatile sig_atomic_t arrived;

static void remember(int number) { arrived = number; }

void interrupts_defer(void) {
  const struct sigaction deferred = {.sa_handler = remember};
  for (size_t i = 0; i < SIGNAL_COUNT; i++) {
    sigaction(signals[i], NULL, &before[i]);
    if (before[i].sa_handler != SIG_IGN) /* as under nohup */
      sigaction(signals[i], &deferred, NULL);
  }
}

int pending_interrupt(void) { return arrived; }

void interrupts_resume(void) {
  for (size_t i = 0; i < SIGNAL_COUNT; i++)
    sigaction(signals[i], &before[i], NULL);
  if (arrived)
    raise(arrived);
}
