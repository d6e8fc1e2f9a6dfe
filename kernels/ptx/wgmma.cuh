// Warpgroup matrix products; sm_90a. Four warps multiply 64 lines of A by N lines of B, 32 bytes of K deep.
// The instructions are asynchronous: fence, issue, commit, and wait before the accumulators are read.
//
// Warp w of the group holds rows 16w to 16w + 15. Accumulator i of lane l is at row l / 4 + 8 * (i / 2 % 2)
// and column 8 * (i / 4) + 2 * (l % 4) + i % 2.
#pragma once

#include "ptx/mbarrier.cuh"

#include <cstdint>
#include <type_traits>

namespace ptx {

// Describes a matrix in shared memory, made of groups of eight swizzled 128-byte rows, `group_stride` bytes
// apart. Where K runs down the rows, `chunk_stride` leads to the next 128 bytes of each row.
__device__ inline uint64_t matrix_descriptor(uint32_t address, uint32_t group_stride,
                                             uint32_t chunk_stride = 16) {
  constexpr uint64_t SWIZZLE_128_BYTES = uint64_t{1} << 62;
  return (address & 0x3ffff) >> 4 | uint64_t{chunk_stride >> 4} << 16 | uint64_t{group_stride >> 4} << 32 |
         SWIZZLE_128_BYTES;
}

// The same for rows of 64 bytes along K, with no gaps between their groups.
__device__ inline uint64_t narrow_matrix_descriptor(uint32_t address) {
  constexpr uint64_t FROM_128_TO_64_BYTES = uint64_t{1} << 62;
  return matrix_descriptor(address, 8 * 64) + FROM_128_TO_64_BYTES;
}

constexpr uint32_t DESCRIPTOR_UNIT = 16; // bytes

__device__ inline uint64_t add_to_descriptor(uint64_t descriptor, uint32_t units) {
  return descriptor >> 32 << 32 | (static_cast<uint32_t>(descriptor) + units); // no carry to compute
}

__device__ inline uint64_t advance_descriptor(uint64_t descriptor, uint32_t bytes) {
  return add_to_descriptor(descriptor, bytes / DESCRIPTOR_UNIT);
}

__device__ inline void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int PENDING> __device__ void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving uses of a register across a fence or a wait.
__device__ inline void pin_register(float &value) { asm volatile("" : "+f"(value)::"memory"); }
__device__ inline void pin_register(uint32_t &value) { asm volatile("" : "+r"(value)::"memory"); }

template <class T, int COUNT> __device__ void pin_registers(T (&values)[COUNT]) {
#pragma unroll
  for (int i = 0; i < COUNT; i++)
    pin_register(values[i]);
}

// Each function uses the first N / 2 accumulators, and computes acc = a * b, plus the old acc if
// `accumulate`. An operand is a descriptor or, for A, four registers in mma.sync's layout. K_MAJOR says that
// K runs along the rows in shared memory; only the 16-bit types have the choice.
template <int N> struct Wgmma;

// Inline assembly has no loops, so the lists of registers are spelled out once and shared.
#define GEMMLAB_FOUR(c, i) c(acc[i]), c(acc[(i) + 1]), c(acc[(i) + 2]), c(acc[(i) + 3])
#define GEMMLAB_EIGHT(c, i) GEMMLAB_FOUR(c, i), GEMMLAB_FOUR(c, (i) + 4)
#define GEMMLAB_ACC_4(c) GEMMLAB_FOUR(c, 0)
#define GEMMLAB_ACC_8(c) GEMMLAB_EIGHT(c, 0)
#define GEMMLAB_ACC_16(c) GEMMLAB_ACC_8(c), GEMMLAB_EIGHT(c, 8)
#define GEMMLAB_ACC_24(c) GEMMLAB_ACC_16(c), GEMMLAB_EIGHT(c, 16)
#define GEMMLAB_ACC_28(c) GEMMLAB_ACC_24(c), GEMMLAB_FOUR(c, 24)
#define GEMMLAB_ACC_32(c) GEMMLAB_ACC_24(c), GEMMLAB_EIGHT(c, 24)
#define GEMMLAB_ACC_36(c) GEMMLAB_ACC_32(c), GEMMLAB_FOUR(c, 32)
#define GEMMLAB_ACC_40(c) GEMMLAB_ACC_32(c), GEMMLAB_EIGHT(c, 32)
#define GEMMLAB_ACC_44(c) GEMMLAB_ACC_40(c), GEMMLAB_FOUR(c, 40)
#define GEMMLAB_ACC_48(c) GEMMLAB_ACC_40(c), GEMMLAB_EIGHT(c, 40)
#define GEMMLAB_ACC_52(c) GEMMLAB_ACC_48(c), GEMMLAB_FOUR(c, 48)
#define GEMMLAB_ACC_56(c) GEMMLAB_ACC_48(c), GEMMLAB_EIGHT(c, 48)
#define GEMMLAB_ACC_60(c) GEMMLAB_ACC_56(c), GEMMLAB_FOUR(c, 56)
#define GEMMLAB_ACC_64(c) GEMMLAB_ACC_56(c), GEMMLAB_EIGHT(c, 56)
#define GEMMLAB_ACC_68(c) GEMMLAB_ACC_64(c), GEMMLAB_FOUR(c, 64)
#define GEMMLAB_ACC_72(c) GEMMLAB_ACC_64(c), GEMMLAB_EIGHT(c, 64)
#define GEMMLAB_ACC_76(c) GEMMLAB_ACC_72(c), GEMMLAB_FOUR(c, 72)
#define GEMMLAB_ACC_80(c) GEMMLAB_ACC_72(c), GEMMLAB_EIGHT(c, 72)
#define GEMMLAB_ACC_88(c) GEMMLAB_ACC_80(c), GEMMLAB_EIGHT(c, 80)
#define GEMMLAB_ACC_96(c) GEMMLAB_ACC_88(c), GEMMLAB_EIGHT(c, 88)
#define GEMMLAB_ACC_104(c) GEMMLAB_ACC_96(c), GEMMLAB_EIGHT(c, 96)
#define GEMMLAB_ACC_112(c) GEMMLAB_ACC_104(c), GEMMLAB_EIGHT(c, 104)
#define GEMMLAB_ACC_120(c) GEMMLAB_ACC_112(c), GEMMLAB_EIGHT(c, 112)
#define GEMMLAB_ACC_128(c) GEMMLAB_ACC_120(c), GEMMLAB_EIGHT(c, 120)
#define GEMMLAB_NAMES_4 "%0,%1,%2,%3"
#define GEMMLAB_NAMES_8 GEMMLAB_NAMES_4 ",%4,%5,%6,%7"
#define GEMMLAB_NAMES_16 GEMMLAB_NAMES_8 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define GEMMLAB_NAMES_24 GEMMLAB_NAMES_16 ",%16,%17,%18,%19,%20,%21,%22,%23"
#define GEMMLAB_NAMES_28 GEMMLAB_NAMES_24 ",%24,%25,%26,%27"
#define GEMMLAB_NAMES_32 GEMMLAB_NAMES_24 ",%24,%25,%26,%27,%28,%29,%30,%31"
#define GEMMLAB_NAMES_36 GEMMLAB_NAMES_32 ",%32,%33,%34,%35"
#define GEMMLAB_NAMES_40 GEMMLAB_NAMES_32 ",%32,%33,%34,%35,%36,%37,%38,%39"
#define GEMMLAB_NAMES_44 GEMMLAB_NAMES_40 ",%40,%41,%42,%43"
#define GEMMLAB_NAMES_48 GEMMLAB_NAMES_40 ",%40,%41,%42,%43,%44,%45,%46,%47"
#define GEMMLAB_NAMES_52 GEMMLAB_NAMES_48 ",%48,%49,%50,%51"
#define GEMMLAB_NAMES_56 GEMMLAB_NAMES_48 ",%48,%49,%50,%51,%52,%53,%54,%55"
#define GEMMLAB_NAMES_60 GEMMLAB_NAMES_56 ",%56,%57,%58,%59"
#define GEMMLAB_NAMES_64 GEMMLAB_NAMES_56 ",%56,%57,%58,%59,%60,%61,%62,%63"
#define GEMMLAB_NAMES_68 GEMMLAB_NAMES_64 ",%64,%65,%66,%67"
#define GEMMLAB_NAMES_72 GEMMLAB_NAMES_64 ",%64,%65,%66,%67,%68,%69,%70,%71"
#define GEMMLAB_NAMES_76 GEMMLAB_NAMES_72 ",%72,%73,%74,%75"
#define GEMMLAB_NAMES_80 GEMMLAB_NAMES_72 ",%72,%73,%74,%75,%76,%77,%78,%79"
#define GEMMLAB_NAMES_88 GEMMLAB_NAMES_80 ",%80,%81,%82,%83,%84,%85,%86,%87"
#define GEMMLAB_NAMES_96 GEMMLAB_NAMES_88 ",%88,%89,%90,%91,%92,%93,%94,%95"
#define GEMMLAB_NAMES_104 GEMMLAB_NAMES_96 ",%96,%97,%98,%99,%100,%101,%102,%103"
#define GEMMLAB_NAMES_112 GEMMLAB_NAMES_104 ",%104,%105,%106,%107,%108,%109,%110,%111"
#define GEMMLAB_NAMES_120 GEMMLAB_NAMES_112 ",%112,%113,%114,%115,%116,%117,%118,%119"
#define GEMMLAB_NAMES_128 GEMMLAB_NAMES_120 ",%120,%121,%122,%123,%124,%125,%126,%127"

// clang-format off
#define GEMMLAB_WGMMA(N, COUNT, KIND, accumulate, operands)                                                  \
  "{ .reg .pred p; setp.ne.b32 p, " accumulate ", 0; wgmma.mma_async.sync.aligned.m64n" #N KIND              \
  " {" GEMMLAB_NAMES_##COUNT "}, " operands "; }"

#define GEMMLAB_DEFINE_16_BITS(type, N, COUNT, i0, i1, i2, i3, i4)                                           \
  template <bool A_K_MAJOR, bool B_K_MAJOR, int SIZE>                                                        \
  __device__ static void type(float (&acc)[SIZE], uint64_t a, uint64_t b, int accumulate) {                  \
    asm volatile(GEMMLAB_WGMMA(N, COUNT, "k16.f32." #type "." #type, i0, i1 "," i2 ", p, 1, 1, " i3 "," i4)  \
                 : GEMMLAB_ACC_##COUNT("+f")                                                                 \
                 : "r"(accumulate), "l"(a), "l"(b), "n"(int{!A_K_MAJOR}), "n"(int{!B_K_MAJOR}));             \
  }

// i0 to i5 name the six operands that follow the COUNT accumulators.
#define GEMMLAB_DEFINE_WGMMA(N, COUNT, i0, i1, i2, i3, i4, i5)                                               \
  template <> struct Wgmma<N> {                                                                              \
    GEMMLAB_DEFINE_16_BITS(f16, N, COUNT, i0, i1, i2, i3, i4)                                                \
    GEMMLAB_DEFINE_16_BITS(bf16, N, COUNT, i0, i1, i2, i3, i4)                                               \
    template <int SIZE>                                                                                      \
    __device__ static void tf32(float (&acc)[SIZE], uint64_t a, uint64_t b, int accumulate) {                \
      asm volatile(GEMMLAB_WGMMA(N, COUNT, "k8.f32.tf32.tf32", i0, i1 "," i2 ", p, 1, 1")                    \
                   : GEMMLAB_ACC_##COUNT("+f")                                                               \
                   : "r"(accumulate), "l"(a), "l"(b));                                                       \
    }                                                                                                        \
    template <int SIZE>                                                                                      \
    __device__ static void tf32(float (&acc)[SIZE], const uint32_t (&a)[4], uint64_t b, int accumulate) {    \
      asm volatile(GEMMLAB_WGMMA(N, COUNT, "k8.f32.tf32.tf32", i0,                                           \
                                 "{" i1 "," i2 "," i3 "," i4 "}, " i5 ", p, 1, 1")                           \
                   : GEMMLAB_ACC_##COUNT("+f")                                                               \
                   : "r"(accumulate), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));                   \
    }                                                                                                        \
    template <int SIZE>                                                                                      \
    __device__ static void e4m3(float (&acc)[SIZE], uint64_t a, uint64_t b, int accumulate) {                \
      asm volatile(GEMMLAB_WGMMA(N, COUNT, "k32.f32.e4m3.e4m3", i0, i1 "," i2 ", p, 1, 1")                   \
                   : GEMMLAB_ACC_##COUNT("+f")                                                               \
                   : "r"(accumulate), "l"(a), "l"(b));                                                       \
    }                                                                                                        \
    template <int SIZE>                                                                                      \
    __device__ static void s8(uint32_t (&acc)[SIZE], uint64_t a, uint64_t b, int accumulate) {               \
      asm volatile(GEMMLAB_WGMMA(N, COUNT, "k32.s32.s8.s8", i0, i1 "," i2 ", p")                             \
                   : GEMMLAB_ACC_##COUNT("+r")                                                               \
                   : "r"(accumulate), "l"(a), "l"(b));                                                       \
    }                                                                                                        \
    template <int SIZE>                                                                                      \
    __device__ static void u8(uint32_t (&acc)[SIZE], const uint32_t (&a)[4], uint64_t b, int accumulate) {   \
      asm volatile(GEMMLAB_WGMMA(N, COUNT, "k32.s32.u8.u8", i0, "{" i1 "," i2 "," i3 "," i4 "}, " i5 ", p")  \
                   : GEMMLAB_ACC_##COUNT("+r")                                                               \
                   : "r"(accumulate), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));                   \
    }                                                                                                        \
  }
// clang-format on

GEMMLAB_DEFINE_WGMMA(8, 4, "%4", "%5", "%6", "%7", "%8", "%9");
GEMMLAB_DEFINE_WGMMA(16, 8, "%8", "%9", "%10", "%11", "%12", "%13");
GEMMLAB_DEFINE_WGMMA(32, 16, "%16", "%17", "%18", "%19", "%20", "%21");
GEMMLAB_DEFINE_WGMMA(48, 24, "%24", "%25", "%26", "%27", "%28", "%29");
GEMMLAB_DEFINE_WGMMA(56, 28, "%28", "%29", "%30", "%31", "%32", "%33");
GEMMLAB_DEFINE_WGMMA(64, 32, "%32", "%33", "%34", "%35", "%36", "%37");
GEMMLAB_DEFINE_WGMMA(72, 36, "%36", "%37", "%38", "%39", "%40", "%41");
GEMMLAB_DEFINE_WGMMA(80, 40, "%40", "%41", "%42", "%43", "%44", "%45");
GEMMLAB_DEFINE_WGMMA(88, 44, "%44", "%45", "%46", "%47", "%48", "%49");
GEMMLAB_DEFINE_WGMMA(96, 48, "%48", "%49", "%50", "%51", "%52", "%53");
GEMMLAB_DEFINE_WGMMA(104, 52, "%52", "%53", "%54", "%55", "%56", "%57");
GEMMLAB_DEFINE_WGMMA(112, 56, "%56", "%57", "%58", "%59", "%60", "%61");
GEMMLAB_DEFINE_WGMMA(120, 60, "%60", "%61", "%62", "%63", "%64", "%65");
GEMMLAB_DEFINE_WGMMA(128, 64, "%64", "%65", "%66", "%67", "%68", "%69");
GEMMLAB_DEFINE_WGMMA(136, 68, "%68", "%69", "%70", "%71", "%72", "%73");
GEMMLAB_DEFINE_WGMMA(144, 72, "%72", "%73", "%74", "%75", "%76", "%77");
GEMMLAB_DEFINE_WGMMA(152, 76, "%76", "%77", "%78", "%79", "%80", "%81");
GEMMLAB_DEFINE_WGMMA(160, 80, "%80", "%81", "%82", "%83", "%84", "%85");
GEMMLAB_DEFINE_WGMMA(176, 88, "%88", "%89", "%90", "%91", "%92", "%93");
GEMMLAB_DEFINE_WGMMA(192, 96, "%96", "%97", "%98", "%99", "%100", "%101");
GEMMLAB_DEFINE_WGMMA(208, 104, "%104", "%105", "%106", "%107", "%108", "%109");
GEMMLAB_DEFINE_WGMMA(224, 112, "%112", "%113", "%114", "%115", "%116", "%117");
GEMMLAB_DEFINE_WGMMA(240, 120, "%120", "%121", "%122", "%123", "%124", "%125");
GEMMLAB_DEFINE_WGMMA(256, 128, "%128", "%129", "%130", "%131", "%132", "%133");

} // namespace ptx
