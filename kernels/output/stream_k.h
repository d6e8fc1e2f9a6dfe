/* Stream-K. Where the last wave of tiles would leave much of the card idle, its blocks share the steps along
 * K evenly instead, and a tile may be summed by several. */
#pragma once

/* The last `tiles` tiles are laid end to end, `span` steps apart, and each sharer takes the next `share`
 * steps of that line. A sharer is a block or a cluster. */
typedef struct gemmlab_stream_k {
  int tiles, span, share;
} gemmlab_stream_k;
