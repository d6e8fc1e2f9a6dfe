/* Defers Ctrl-C and similar signals until the program has tidied up. */
#pragma once

#include <stdbool.h>

/* From here on SIGINT, SIGTERM and SIGHUP only make blocking calls return, and are remembered. */
void interrupts_defer(void);

/* The signal that has arrived, or 0. */
int pending_interrupt(void);

/* Ends the deferral; if a signal has arrived, the program now dies of it, as its shell expects. */
void interrupts_resume(void);
