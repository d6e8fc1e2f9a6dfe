/* What `gemmlab check` prints at its end. */
#pragma once

#include "bench/examination.h"
#include "bench/session.h"

observer check_report_create(const examination *exam, const benchmark *benchmark);
void check_report_destroy(observer *watcher);
