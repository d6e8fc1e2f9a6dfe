/* What `gemmlab check` prints at its end. */
#pragma once

#include "bench/check/examination.h"
#include "bench/cli/session.h"

observer check_report_create(const examination *exam, const benchmark *benchmark);
bool check_report_all_skipped(const observer *watcher);
void check_report_destroy(observer *watcher);
