/* The files that a command line names, or that it reads from a folder. Writing one that is also named for
 * another purpose would destroy it, so that is a usage error, however the two paths are spelled. `purpose`
 * names the option. */
#pragma once

void name_input_file(const char *purpose, const char *path);

/* Names PATH.partial too. */
void name_output_file(const char *purpose, const char *path);
