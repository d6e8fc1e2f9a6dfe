// The Hopper pipeline's scheduler has no instructions of its own, so its blocks can be asked for their work
// here.
#include "tests/emulator/cuda_on_cpu.h"

#include "hopper/scheduler.cuh"

#include <map>
#include <set>

#include "tests/emulator/cmocka_cpp.h"

namespace {
using namespace hopper;

using Pieces = std::map<std::pair<int, int>, std::map<int, Work>>; // by corner, and then by first step

// Also checks that no two pieces have the same slot.
Pieces work_of_all_blocks(const gemmlab_schedule &schedule) {
  const Scheduler<Tile{128, 256}> scheduler(schedule);
  Pieces pieces;
  std::set<std::pair<int, unsigned>> slots;
  for (blockIdx.z = 0; blockIdx.z < scheduler.grid().z; blockIdx.z++)
    for (blockIdx.x = 0; blockIdx.x < scheduler.grid().x; blockIdx.x++) {
      assert_true(scheduler.has_work(0)); // or the block would wait for ever
      for (int turn = 0; scheduler.has_work(turn); turn++) {
        const Work work = scheduler.work(turn);
        assert_true((pieces[{work.corner.row, work.corner.column}].emplace(work.first_step, work).second));
        if (const int slot = work.slots.first + work.slots.own; work.slots.count > 1) {
          assert_true(slots.emplace(slot, blockIdx.x % scheduler.cluster_size()).second);
          assert_in_range(slot, 0, schedule.clusters + schedule.stream.tiles - 1);
        }
      }
    }
  return pieces;
}

void expect_each_step_once(const gemmlab_schedule &schedule) {
  const Tile tile = schedule.tile;
  const Pieces pieces = work_of_all_blocks(schedule);
  assert_int_equal(pieces.size(), schedule.rows * tile.cluster_m * schedule.columns * tile.cluster_n);
  for (const auto &[corner, ranges] : pieces) {
    const auto [row, column] = corner;
    assert_true(row % tile.bm == 0 && row < schedule.rows * tile.cluster_m * tile.bm);
    assert_true(column % tile.bn == 0 && column < schedule.columns * tile.cluster_n * tile.bn);
    int next_step = 0, next_slot = 0;
    for (const auto &[first_step, work] : ranges) {
      assert_true(first_step == next_step && work.end_step > first_step);
      next_step = work.end_step;
      if (schedule.splits == 1) {
        assert_int_equal(work.slots.first, ranges.begin()->second.slots.first);
        assert_int_equal(work.slots.own, next_slot++);
        assert_int_equal(work.slots.count, ranges.size());
      }
    }
    assert_int_equal(next_step, schedule.steps);
  }
}

constexpr int RESIDENT = 13;

template <class Action> void each_schedule(Action action) {
  for (const Tile tile : {Tile{128, 176, 4, 1, 1}, Tile{192, 96, 4, 2, 1}, Tile{64, 48, 4, 2, 4}})
    for (const int m : {1, 700, 5000})
      for (const int n : {100, 900})
        for (const int steps : {1, 2, 7, 64})
          action(gemmlab_tile_schedule(m, n, steps, tile, RESIDENT));
}

void whole_tiles_cover_c(void **) { each_schedule(expect_each_step_once); }

void splits_cover_k(void **) {
  each_schedule([](gemmlab_schedule schedule) {
    assert_int_equal(gemmlab_split_schedule(&schedule, 5), schedule.steps > 1);
    expect_each_step_once(schedule);
  });
}

void stream_k_covers_k_and_numbers_its_sharers_in_order(void **) {
  int streamed = 0;
  each_schedule([&](const gemmlab_schedule &whole) {
    for (int sharers = 1; sharers <= RESIDENT; sharers++)
      if (gemmlab_schedule schedule = whole; gemmlab_stream_schedule(&schedule, RESIDENT, sharers)) {
        expect_each_step_once(schedule);
        streamed++;
      }
  });
  assert_true(streamed > 300);
}

} // namespace

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(whole_tiles_cover_c), cmocka_unit_test(splits_cover_k),
                              cmocka_unit_test(stream_k_covers_k_and_numbers_its_sharers_in_order)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
