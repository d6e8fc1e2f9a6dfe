#pragma once

/* The bytes that this process can still take: what the system has available, or less under a container's
 * limit. `root` is the folder that holds proc and sys: "" but in tests. Infinite if neither says. */
double host_free_bytes(const char *root);
