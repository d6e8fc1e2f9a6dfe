#include "bench/mlp/idx.h"

#include "harness/base/complain.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { UNSIGNED_BYTE = 0x08, MOST_DIMENSIONS = 4, FIRST_PIECE = 1 << 20 };

typedef struct reader {
  const char *path;
  gzFile file;
} reader;

/* Stores how many bytes there were. A gzip stream that ends early counts as a short file. */
static bool read_some(const reader *reader, void *to, size_t wanted, size_t *found) {
  *found = gzfread(to, 1, wanted, reader->file);
  int code;
  const char *message = gzerror(reader->file, &code);
  if (code == Z_DATA_ERROR)
    return complain("%s (the gzip data is damaged)", message);
  return code == Z_OK || code == Z_BUF_ERROR || complain("%s", message); /* zlib names the file */
}

static bool read_magic(const reader *reader, idx_content content, int *dimensions) {
  uint8_t magic[4];
  size_t found;
  if (!read_some(reader, magic, sizeof magic, &found))
    return false;
  if (found < sizeof magic)
    return complain("%s: expected an IDX header, and found %s", reader->path,
                    found ? "the end of the file" : "an empty file");
  if (memchr(magic, '<', sizeof magic) && magic[0] != 0)
    return complain("%s: expected an IDX header, and found HTML; did its download fail?", reader->path);
  if (magic[0] != 0 || magic[1] != 0 || magic[2] != UNSIGNED_BYTE)
    return complain(
        "%s: expected an IDX file of unsigned bytes, which starts 00 00 08, and found %02x %02x %02x",
        reader->path, magic[0], magic[1], magic[2]);
  *dimensions = magic[3];
  const bool labels = *dimensions == 1, images = *dimensions > 1 && *dimensions <= MOST_DIMENSIONS;
  if (content == IDX_LABELS ? labels : images)
    return true;
  return complain("%s: expected %s, and found %d%s", reader->path,
                  content == IDX_LABELS ? "labels, with 1 dimension" : "images, with 2 to 4 dimensions",
                  *dimensions, labels || images ? "; are the images and labels swapped?" : "");
}

static bool within(const reader *reader, const char *what, int64_t found, int64_t most) {
  return (found >= 1 && found <= most) ||
         complain("%s: expected 1 to %" PRId64 " %s, and found %" PRId64 " in the header", reader->path, most,
                  what, found);
}

static bool read_sizes(const reader *reader, int dimensions, idx_array *array) {
  uint8_t header[MOST_DIMENSIONS][4];
  const size_t wanted = (size_t)dimensions * sizeof *header;
  size_t found;
  if (!read_some(reader, header, wanted, &found))
    return false;
  if (found < wanted)
    return complain("%s: cut short: expected a header of %zu bytes, and found %zu", reader->path, wanted + 4,
                    found + 4);
  int64_t count = 0, item_bytes = 1;
  for (int i = 0; i < dimensions; i++) {
    const int64_t size = (int64_t)header[i][0] << 24 | header[i][1] << 16 | header[i][2] << 8 | header[i][3];
    if (i == 0 ? !within(reader, "items", count = size, IDX_MAX_ITEMS)
               : !within(reader, "bytes in an item", item_bytes *= size, IDX_MAX_ITEM_BYTES))
      return false;
  }
  array->count = (int)count;
  array->item_bytes = (int)item_bytes;
  return within(reader, "bytes of data", count * item_bytes, IDX_MAX_BYTES);
}

static bool read_data(const reader *reader, idx_array *array) {
  const size_t wanted = (size_t)array->count * (size_t)array->item_bytes;
  size_t held = 0, found;
  while (held < wanted) {
    const size_t piece = held + FIRST_PIECE < wanted - held ? held + FIRST_PIECE : wanted - held;
    array->bytes = must_have(realloc(array->bytes, held + piece));
    if (!read_some(reader, array->bytes + held, piece, &found))
      return false;
    held += found;
    if (found < piece)
      return complain("%s: cut short: expected %zu bytes of data for %d items, and found %zu", reader->path,
                      wanted, array->count, held);
  }
  uint8_t extra;
  if (!read_some(reader, &extra, 1, &found))
    return false;
  return !found ||
         complain("%s: expected the end after %d items, and found more data", reader->path, array->count);
}

bool idx_read(const char *path, idx_content content, idx_array *array) {
  *array = (idx_array){0};
  const reader reader = {path, gzopen(path, "rb")};
  if (!reader.file)
    return complain("%s: %s", path, strerror(errno));
  int dimensions = 0;
  bool whole = read_magic(&reader, content, &dimensions) && read_sizes(&reader, dimensions, array) &&
               read_data(&reader, array);
  if (gzclose(reader.file) != Z_OK && whole)
    whole = complain("%s: cut short: expected gzip's checksum, and found the end of the file", path);
  if (!whole) {
    free(array->bytes);
    *array = (idx_array){0};
  }
  return whole;
}
