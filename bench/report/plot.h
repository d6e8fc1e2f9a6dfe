#pragma once

#include <stdbool.h>

/* Draws the epochs in NAME.csv as NAME.svg and NAME.png. Complains on failure, such as a missing tool. */
bool plot_learning_curve(const char *csv_path);
