#pragma once

#include "gemmlab.h"

/* Says on standard error what `best` takes from the file of GEMMLAB_TUNING, and what it passes over. */
void note_tuning(const gemmlab_card *card);
