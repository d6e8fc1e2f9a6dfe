#include "hopper/tensor_map.h"

#include "common/status.h"

#include <cudaTypedefs.h>
#include <pthread.h>

/* Found at run time, since the library must load where there is no driver to link with. */
static PFN_cuTensorMapEncodeTiled_v12000 encode;

static void find_encoder(void) {
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault,
                                   NULL);
#else
  cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", (void **)&encode, cudaEnableDefault, NULL);
#endif
}

static gemmlab_status describe(CUtensorMap *map, gemmlab_type type, const void *data, cuuint32_t rank,
                               const cuuint64_t extents[], const cuuint64_t pitch[], gemmlab_box box,
                               CUtensorMapSwizzle swizzle) {
  static pthread_once_t searched = PTHREAD_ONCE_INIT;
  pthread_once(&searched, find_encoder);
  if (!encode)
    return gemmlab_fail(GEMMLAB_CUDA_ERROR, "the driver has no cuTensorMapEncodeTiled");
  const size_t size = gemmlab_type_size(type);
  const cuuint32_t sides[] = {(cuuint32_t)(box.row_bytes / size), (cuuint32_t)box.rows, 1},
                   strides[] = {1, 1, 1};
  const CUtensorMapDataType bits[] = {[1] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
                                      [2] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                      [4] = CU_TENSOR_MAP_DATA_TYPE_UINT32,
                                      [8] = CU_TENSOR_MAP_DATA_TYPE_UINT64};
  const CUresult result =
      encode(map, type == GEMMLAB_TF32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : bits[size], rank, (void *)data,
             extents, pitch, sides, strides, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
             box.reads_ahead ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result != CUDA_SUCCESS)
    return gemmlab_fail(GEMMLAB_CUDA_ERROR, "cuTensorMapEncodeTiled: error %d", (int)result);
  return GEMMLAB_OK;
}

gemmlab_status gemmlab_tensor_map(CUtensorMap *map, gemmlab_type type, const void *data, int64_t rows,
                                  int64_t columns, int64_t ld, gemmlab_box box) {
  const cuuint64_t extents[] = {(cuuint64_t)columns, (cuuint64_t)rows};
  const cuuint64_t pitch[] = {(cuuint64_t)ld * gemmlab_type_size(type)};
  return describe(map, type, data, 2, extents, pitch, box, CU_TENSOR_MAP_SWIZZLE_128B);
}

gemmlab_status gemmlab_stack_map(CUtensorMap *map, gemmlab_type type, const void *data, int64_t count,
                                 int64_t stride, int64_t rows, int64_t columns, int64_t ld, gemmlab_box box) {
  const size_t size = gemmlab_type_size(type);
  const cuuint64_t extents[] = {(cuuint64_t)columns, (cuuint64_t)rows, (cuuint64_t)count};
  const cuuint64_t pitch[] = {(cuuint64_t)ld * size, (cuuint64_t)stride * size};
  return describe(map, type, data, 3, extents, pitch, box, CU_TENSOR_MAP_SWIZZLE_128B);
}

gemmlab_status gemmlab_scale_map(CUtensorMap *map, const float *data, int64_t rows, int64_t columns,
                                 int64_t ld, int box_rows, int box_bytes) {
  const cuuint64_t extents[] = {(cuuint64_t)columns, (cuuint64_t)rows};
  const cuuint64_t pitch[] = {(cuuint64_t)ld * sizeof *data};
  return describe(map, GEMMLAB_F32, data, 2, extents, pitch, (gemmlab_box){box_rows, box_bytes, false},
                  CU_TENSOR_MAP_SWIZZLE_NONE);
}
