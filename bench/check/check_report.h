/* What `gemmlab check` prints at its end. */
#pragma once

#include "bench/check/examination.h"
#include "bench/cli/session.h"

observer check_report_create(const examination *exam, const benchmark *benchmark);
void check_report_destroy(observer *watcher);
