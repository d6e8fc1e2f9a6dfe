#pragma once

#include "dropin/report.h"

/* Says on standard error which calls were taken, why the others were not, and how compared ones came out. */
void print_account(const exec_report *report, bool command_succeeded);
