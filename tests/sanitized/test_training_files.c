/* The IDX and weight readers on seeded mutations of good files: each is read, or refused with a message. */
#include "bench/mlp/idx.h"
#include "bench/mlp/weight_file.h"
#include "harness/base/complain.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <cmocka.h>

enum { MUTATIONS = 4000, MOST_BYTES = 4096 };

typedef struct contents {
  uint8_t bytes[MOST_BYTES];
  size_t size;
} contents;

/* One file in memory, and the name by which the readers open it. */
static int descriptor;
static char path[64];

static void put(const contents *file) {
  assert_int_equal(ftruncate(descriptor, 0), 0);
  assert_int_equal(pwrite(descriptor, file->bytes, file->size, 0), file->size);
}

static contents get(void) {
  contents file;
  file.size = (size_t)pread(descriptor, file.bytes, MOST_BYTES, 0);
  assert_in_range(file.size, 1, MOST_BYTES / 2);
  return file;
}

static size_t below(random_stream *random, size_t bound) {
  return (size_t)(random_uniform(random) * (double)bound);
}

static contents mutated(contents file, random_stream *random) {
  static const uint8_t telling[] = "\0\1\xff\x7f\x80\r\n #,.-e9\";";
  for (size_t left = 1 + below(random, 3); left > 0 && file.size > 0; left--) {
    /* Half of the changes fall in the header. */
    const size_t at = below(random, below(random, 2) && file.size > 48 ? 48 : file.size);
    const size_t kind = below(random, 5), span = 1 + below(random, (file.size - at + 7) / 8);
    if (kind == 0) {
      file.bytes[at] ^= 1U << below(random, 8);
    } else if (kind == 1) {
      file.bytes[at] = telling[below(random, sizeof telling - 1)];
    } else if (kind == 2) {
      file.size = at;
    } else if (kind == 3) {
      file.size -= span;
      memmove(file.bytes + at, file.bytes + at + span, file.size - at);
    } else {
      memmove(file.bytes + at + span, file.bytes + at, file.size - at);
      file.size += span;
    }
  }
  return file;
}

static void expect_refusal_naming_the_file(void) {
  assert_non_null(strstr(last_complaint(), path));
  complain("forgotten");
}

enum { IMAGES = 5, PIXELS = 12, HEADER = 16 };

static contents images_file(bool gzipped) {
  contents file = {{0, 0, 8, 3, 0, 0, 0, IMAGES, 0, 0, 0, 3, 0, 0, 0, 4}, HEADER + IMAGES * PIXELS};
  for (int i = 0; i < IMAGES * PIXELS; i++)
    file.bytes[HEADER + i] = (uint8_t)(i * 37);
  if (!gzipped)
    return file;
  gzFile packed = gzopen(path, "wb");
  assert_int_equal(gzwrite(packed, file.bytes, (unsigned)file.size), file.size);
  assert_int_equal(gzclose(packed), Z_OK);
  return get();
}

static void mutate_idx(bool gzipped) {
  const contents plain = images_file(false), good = images_file(gzipped);
  random_stream random = random_stream_from(gzipped);
  int accepted = 0;
  for (int i = 0; i < MUTATIONS; i++) {
    const contents file = i ? mutated(good, &random) : good;
    put(&file);
    idx_array array;
    if (!idx_read(path, IDX_IMAGES, &array)) {
      assert_true(i > 0 && !array.bytes);
      expect_refusal_naming_the_file();
      continue;
    }
    accepted++;
    /* gzip's checksum lets nothing else through; a plain file's data is whatever follows its header. */
    const contents *source = gzipped ? &plain : &file;
    const size_t header = 4 + 4 * (size_t)source->bytes[3], size = (size_t)array.count * array.item_bytes;
    assert_int_equal(header + size, source->size);
    assert_memory_equal(array.bytes, source->bytes + header, size);
    free(array.bytes);
  }
  assert_in_range(accepted, 10, MUTATIONS / 2);
}

static void mutated_idx_files_are_read_or_refused(void **state) {
  (void)state;
  mutate_idx(false);
  mutate_idx(true);
}

static void every_cut_of_an_idx_file_is_refused(void **state) {
  (void)state;
  for (int gzipped = 0; gzipped < 2; gzipped++)
    for (contents file = images_file(gzipped); file.size-- > 0;) {
      put(&file);
      idx_array array;
      assert_false(idx_read(path, IDX_IMAGES, &array));
    }
}

static contents printed(const network *net) {
  FILE *stream = fopen(path, "w");
  weights_print(net, stream);
  assert_int_equal(fclose(stream), 0);
  return get();
}

/* Any finite bits, after the edges of the range. */
static network random_bits_network(random_stream *random) {
  static const float edges[] = {-0.0F, FLT_MAX, -FLT_MIN, FLT_TRUE_MIN};
  const network_shape shape = {
      .layers = 2, .width = {4, 3, 2}, .activation = GEMMLAB_SIGMOID, .loss = GEMMLAB_SQUARED_ERROR};
  network net = network_create(&shape);
  for (size_t i = 0; i < parameter_count(&shape); i++)
    do {
      const uint32_t bits = (uint32_t)below(random, (size_t)1 << 32);
      memcpy(&net.parameters[i], &bits, sizeof bits);
    } while (!isfinite(net.parameters[i]));
  memcpy(net.parameters, edges, sizeof edges);
  return net;
}

static void a_weight_file_restores_every_bit(void **state) {
  (void)state;
  random_stream random = random_stream_from(2);
  for (int i = 0; i < 1000; i++) {
    network saved = random_bits_network(&random), loaded;
    printed(&saved);
    assert_true(weights_load(&loaded, path));
    assert_memory_equal(&loaded.shape, &saved.shape, sizeof saved.shape);
    assert_memory_equal(loaded.parameters, saved.parameters, parameter_count(&saved.shape) * sizeof(float));
    network_free(&saved);
    network_free(&loaded);
  }
}

static void mutated_weight_files_are_read_or_refused(void **state) {
  (void)state;
  random_stream random = random_stream_from(3);
  network saved = random_bits_network(&random), loaded;
  const contents good = printed(&saved);
  int accepted = 0;
  for (int i = 0; i < MUTATIONS; i++) {
    const contents file = mutated(good, &random);
    put(&file);
    if (weights_load(&loaded, path)) {
      accepted++;
      assert_true(network_is_finite(&loaded));
      assert_memory_equal(&loaded.shape, &saved.shape, sizeof saved.shape);
      network_free(&loaded);
    } else {
      assert_null(loaded.parameters);
      expect_refusal_naming_the_file();
    }
  }
  assert_in_range(accepted, 10, MUTATIONS / 2);
  contents file = good;
  for (file.size--; file.size-- > 0;) { /* every cut but that of the last line break */
    put(&file);
    assert_false(weights_load(&loaded, path));
  }
  network_free(&saved);
}

int main(void) {
  descriptor = memfd_create("sample", 0);
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(mutated_idx_files_are_read_or_refused),
      cmocka_unit_test(every_cut_of_an_idx_file_is_refused),
      cmocka_unit_test(a_weight_file_restores_every_bit),
      cmocka_unit_test(mutated_weight_files_are_read_or_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
