#include "harness/base/complain.h"
#include "harness/workload/json_file.h"

bool read_json_file(tally *tally, input_file *input, reading_options *options) {
  (void)tally, (void)options;
  return complain(
      "%s is JSON, and this gemmlab was built without Jansson: install libjansson-dev ('make setup' does), and build again",
      input->path);
}
