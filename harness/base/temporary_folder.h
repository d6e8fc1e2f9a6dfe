/* A folder of the program's own, under TMPDIR. */
#pragma once

/* Returns its absolute path, which serves a child in any working folder; or complains and returns NULL. */
char *temporary_folder_create(void);

/* Removes it with all that it holds, without following links, and frees the path. NULL is ignored. */
void temporary_folder_remove(char *folder);
