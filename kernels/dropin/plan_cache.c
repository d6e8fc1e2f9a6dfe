#include "dropin/plan_cache.h"

#include "dropin/gain.h"
#include "dropin/settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { SET_BITS = 7, SETS = 1 << SET_BITS, WAYS = 8, KEY_WORDS = 19 };

typedef struct cache_entry {
  int64_t key[KEY_WORDS];
  uint64_t last_use; /* 0 while it is empty */
  cached_plan value;
} cache_entry;

typedef struct plan_cache {
  cache_entry entries[SETS * WAYS];
  uint64_t uses;
} plan_cache;

static pthread_key_t cache_of_thread;
static bool has_key;

static void free_cache(void *memory) {
  plan_cache *cache = memory;
  for (int i = 0; i < SETS * WAYS; i++)
    gemmlab_plan_destroy(cache->entries[i].value.plan);
  free(cache);
}

static void make_key(void) { has_key = pthread_key_create(&cache_of_thread, free_cache) == 0; }

static plan_cache *own_cache(void) {
  static pthread_once_t made = PTHREAD_ONCE_INIT;
  pthread_once(&made, make_key);
  if (!has_key)
    return NULL;
  plan_cache *cache = pthread_getspecific(cache_of_thread);
  if (cache)
    return cache;
  cache = calloc(1, sizeof *cache);
  if (pthread_setspecific(cache_of_thread, cache) == 0)
    return cache;
  free(cache);
  return NULL;
}

static cached_plan make_plan(gemmlab_problem problem) {
  /* A plan for these takes every alpha, and every beta but for 0. */
  problem.alpha = 1;
  problem.beta = problem.beta != 0;
  gemmlab_card card;
  if (gemmlab_current_card(&card) != GEMMLAB_OK)
    return (cached_plan){.fate = PASSED_NO_CARD};
  const char *name = problem.type == GEMMLAB_F32 && settings()->fma ? "best_fma" : "best";
  const gemmlab_plan_options options = {.caller_workspace = true, .workspace_limit = SIZE_MAX};
  gemmlab_plan *plan;
  const gemmlab_status status = gemmlab_plan_create_with_options(&plan, gemmlab_strategy_find(name),
                                                                 GEMMLAB_ANY_VARIANT, &problem, &options);
  if (status != GEMMLAB_OK)
    return (cached_plan){.fate = status == GEMMLAB_INVALID_ARGUMENT ? PASSED_INVALID : PASSED_FAILURE};
  if (settings()->take_all || plan_gains(&problem, &card, gemmlab_plan_arithmetic(plan)))
    return (cached_plan){.fate = TAKEN, .plan = plan};
  gemmlab_plan_destroy(plan);
  return (cached_plan){.fate = PASSED_NO_GAIN};
}

static cache_entry *set_of(plan_cache *cache, const int64_t key[KEY_WORDS]) {
  const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  uint64_t hash = 0;
  for (int i = 0; i < KEY_WORDS; i++)
    hash = (hash ^ (uint64_t)key[i]) * golden_ratio;
  return &cache->entries[(hash >> (64 - SET_BITS)) * WAYS];
}

cached_plan *plan_for(const gemmlab_problem *p, int device) {
  plan_cache *cache = own_cache();
  if (!cache)
    return NULL;
  const int64_t key[KEY_WORDS] = {device,       p->type,    p->out_type,   p->m,        p->n,
                                  p->k,         p->trans_a, p->trans_b,    p->lda,      p->ldb,
                                  p->ldc,       p->batch,   p->stride_a,   p->stride_b, p->stride_c,
                                  p->beta != 0, p->bias,    p->activation, p->scaling};
  cache_entry *const set = set_of(cache, key), *oldest = set;
  for (cache_entry *entry = set; entry < set + WAYS; entry++) {
    if (entry->last_use && memcmp(entry->key, key, sizeof key) == 0) {
      entry->last_use = ++cache->uses;
      return &entry->value;
    }
    if (entry->last_use < oldest->last_use)
      oldest = entry;
  }
  gemmlab_plan_destroy(oldest->value.plan);
  *oldest = (cache_entry){.last_use = ++cache->uses, .value = make_plan(*p)};
  memcpy(oldest->key, key, sizeof key);
  return &oldest->value;
}
