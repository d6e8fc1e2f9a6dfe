#include "dropin/settings.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static exec_settings asked;

static bool take_word(const char *word) {
  const struct {
    const char *name;
    bool *flag;
  } flags[] = {{"fma", &asked.fma}, {"take-all", &asked.take_all}, {"compare", &asked.compare}};
  for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
    if (strcasecmp(word, flags[i].name) == 0)
      return *flags[i].flag = true;
  static const char memory[] = "memory=";
  if (strncasecmp(word, memory, strlen(memory)) != 0)
    return false;
  char *end;
  asked.memory_mib = strtoull(word + strlen(memory), &end, 10);
  return !*end && asked.memory_mib > 0 && asked.memory_mib <= INT32_MAX;
}

/* An unknown word acts as "off", since it may have been meant to forbid something. */
static void read_settings(void) {
  const char *text = getenv(SETTINGS_VARIABLE), *tf32 = getenv("NVIDIA_TF32_OVERRIDE");
  char *words = strdup(text ? text : ""), *rest = words;
  asked.off = !words;
  for (const char *word; (word = strsep(&rest, ", "));)
    asked.off |= *word && !take_word(word);
  free(words);
  asked.tf32_is_barred = tf32 && strcmp(tf32, "1") != 0;
}

const exec_settings *settings(void) {
  static pthread_once_t read = PTHREAD_ONCE_INIT;
  pthread_once(&read, read_settings);
  return &asked;
}
