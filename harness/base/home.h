/* Where the files that come with the program are. */
#pragma once

/* The folder that holds include/gemmlab.h and share/gemmlab: the build folder, or the prefix of an install.
 * It is found from the program's own path, so an install can be moved. */
const char *gemmlab_home(void);
