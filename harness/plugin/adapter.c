#include "harness/plugin/adapter.h"

#include "gemmlab.h"
#include "harness/base/complain.h"

#include <stdio.h>

#define EXPORTED "extern \"C\" __attribute__((visibility(\"default\"))) "

/* The names are long because -D can define any short one. */
const char adapter_prologue[] =
    "#include <typeinfo>\n"
    "#include <utility>\n"
    "namespace gemmlab_adapter {\n"
    "struct adapted { const char *type; void *address; void (*call)(void *, void **); };\n"
    "struct extents { long long x_extent, y_extent, z_extent; };\n"
    "struct launch { extents grid_extents, block_extents; long long shared_bytes; };\n"
    "inline extents extents_of(long long first, long long second = 1, long long third = 1) {\n"
    "  return {first, second, third};\n"
    "}\n"
    "inline extents extents_of(dim3 whole) { return {whole.x, whole.y, whole.z}; }\n"
    "template <class Only> extents extents_of(Only only) { return extents_of(only, 1); }\n"
    "template <class Result, class... Parameters> struct caller {\n"
    "  template <size_t... Index>\n"
    "  static void spread(void *address, void **values, std::index_sequence<Index...>) {\n"
    "    (void)((Result(*)(Parameters...))address)(\n"
    "        *(typename std::remove_reference<Parameters>::type *)values[Index]...);\n"
    "  }\n"
    "  static void call(void *address, void **values) {\n"
    "    spread(address, values, std::index_sequence_for<Parameters...>());\n"
    "  }\n"
    "};\n"
    "template <class Result, class... Parameters> adapted adapt(Result (*address)(Parameters...)) {\n"
    "  return {typeid(void(Parameters...)).name(), (void *)address, caller<Result, Parameters...>::call};\n"
    "}\n"
    "inline adapted adapt(void (*)(adapted)) { return {}; }\n"
    "inline adapted adapt(const void *) { return {}; }\n"
    "}\n";

/* The lookup of ::gemm_f32 follows a using-directive only if the file itself declares no such name. One that
 * it declares and does not define is weak, and so has no address. */
static void put_short_forms(FILE *to) {
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
    fprintf(to,
            "namespace gemmlab_absent { inline void gemm_%1$s(gemmlab_adapter::adapted) {} }\n"
            "#ifndef __CUDA_ARCH__\n__asm__(\".weak gemm_%1$s\");\n#endif\n",
            gemmlab_type_name(type));
  fputs("using namespace gemmlab_absent;\n" EXPORTED
        "void gemmlab_adapt(gemmlab_adapter::adapted *gemmlab_out) {\n",
        to);
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
    fprintf(to, "  *gemmlab_out++ = gemmlab_adapter::adapt(&::gemm_%s);\n", gemmlab_type_name(type));
  fputs("}\n", to);
}

char *adapter_epilogue(const entry_request *entry) {
  char *text;
  size_t size;
  FILE *to = must_have(open_memstream(&text, &size));
  fputs("\n\n#line 1 \"" ADAPTER_NAME "\"\n", to);
  if (entry->name)
    fprintf(to,
            EXPORTED "void gemmlab_adapt(gemmlab_adapter::adapted *gemmlab_out) {\n"
                     "  *gemmlab_out = gemmlab_adapter::adapt(&%s);\n}\n",
            entry->name);
  else
    put_short_forms(to);
  if (entry_has_launch(entry))
    fprintf(to,
            EXPORTED "void gemmlab_launch_sizes(long long m, long long n, long long k,\n"
                     "                          gemmlab_adapter::launch *gemmlab_out) {\n"
                     "  *gemmlab_out = {\n"
                     "#line 1 \"--grid\"\n  gemmlab_adapter::extents_of(%s),\n"
                     "#line 1 \"--block\"\n  gemmlab_adapter::extents_of(%s),\n"
                     "#line 1 \"--shared-bytes\"\n  (long long)(%s)};\n}\n",
            entry->grid ? entry->grid : "1", entry->block ? entry->block : "1",
            entry->shared_bytes ? entry->shared_bytes : "0");
  fclose(to);
  return must_have(text);
}
