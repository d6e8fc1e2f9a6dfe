#include "bench/mlp/dataset.h"

#include "bench/cli/named_files.h"
#include "bench/mlp/idx.h"
#include "harness/base/complain.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* No output may take its place, as a file without the ".gz" would too. */
static void protect(const char *path) {
  name_input_file("--data", path);
  char *plain = formatted("%s", path), *ending = plain + strlen(plain) - strlen(".gz");
  if (strcasecmp(ending, ".gz") == 0)
    *ending = '\0';
  name_input_file("--data", plain);
  free(plain);
}

/* The first file by name that matches, so a plain file comes before its gzipped copy. The caller frees it. */
static char *find_file(const char *folder, const char *set, idx_content content) {
  const char *kind = content == IDX_IMAGES ? "images" : "labels";
  const int dimensions = content == IDX_IMAGES ? 3 : 1;
  struct dirent **entries;
  const int count = scandir(folder, &entries, NULL, alphasort);
  if (count < 0) {
    complain("--data %s: %s; `make mnist` downloads MNIST", folder, strerror(errno));
    return NULL;
  }
  char *pattern = formatted("%s-%s[-.]idx%d-ubyte?(.gz)", set, kind, dimensions), *found = NULL;
  for (int i = 0; i < count; i++) {
    char *path = formatted("%s/%s", folder, entries[i]->d_name);
    struct stat file;
    if (!found && fnmatch(pattern, entries[i]->d_name, FNM_EXTMATCH | FNM_CASEFOLD) == 0 &&
        stat(path, &file) == 0 && S_ISREG(file.st_mode))
      found = path;
    else
      free(path);
    free(entries[i]);
  }
  free(entries);
  free(pattern);
  if (!found)
    complain("%s: expected a file %s-%s-idx%d-ubyte, plain or .gz, and found none", folder, set, kind,
             dimensions);
  else
    protect(found);
  return found;
}

static bool images_suit(const char *path, const gemmlab_samples *samples, const network_shape *shape) {
  return samples->width == shape->width[0] ||
         complain("%s: expected images of %d pixels, for the network %s, and found %d; see --layers", path,
                  shape->width[0], shape_as_text(shape).text, samples->width);
}

static bool labels_suit(const char *path, const gemmlab_samples *samples, const network_shape *shape) {
  for (int i = 0; i < samples->count; i++)
    if (samples->labels[i] >= shape_classes(shape))
      return complain("%s: expected labels from 0 to %d, for the network %s, and found %d for sample %d",
                      path, shape_classes(shape) - 1, shape_as_text(shape).text, samples->labels[i], i + 1);
  return true;
}

static bool read_images(const char *path, const network_shape *shape, gemmlab_samples *samples) {
  idx_array images;
  if (!idx_read(path, IDX_IMAGES, &images))
    return false;
  *samples = (gemmlab_samples){.pixels = images.bytes,
                               .count = images.count,
                               .width = images.item_bytes,
                               .pitch = images.item_bytes,
                               .scale = 1.0F / 256};
  return images_suit(path, samples, shape);
}

static bool read_labels(const char *path, const network_shape *shape, gemmlab_samples *samples) {
  idx_array labels;
  if (!idx_read(path, IDX_LABELS, &labels))
    return false;
  samples->labels = labels.bytes;
  if (labels.count != samples->count)
    return complain("%s: expected %d labels, one for each image, and found %d", path, samples->count,
                    labels.count);
  return labels_suit(path, samples, shape);
}

static bool read_set(const char *folder, const char *set, const network_shape *shape,
                     gemmlab_samples *samples) {
  char *images = find_file(folder, set, IDX_IMAGES);
  char *labels = images ? find_file(folder, set, IDX_LABELS) : NULL;
  const bool read = labels && read_images(images, shape, samples) && read_labels(labels, shape, samples);
  free(images);
  free(labels);
  return read;
}

bool dataset_read(dataset *data, const char *folder, const network_shape *shape) {
  *data = (dataset){0};
  return read_set(folder, "train", shape, &data->train) && read_set(folder, "t10k", shape, &data->test);
}

bool dataset_suits(const dataset *data, const char *folder, const network_shape *shape) {
  return images_suit(folder, &data->train, shape) && labels_suit(folder, &data->train, shape) &&
         labels_suit(folder, &data->test, shape);
}

void dataset_free(dataset *data) {
  free((void *)data->train.pixels);
  free((void *)data->train.labels);
  free((void *)data->test.pixels);
  free((void *)data->test.labels);
  *data = (dataset){0};
}
