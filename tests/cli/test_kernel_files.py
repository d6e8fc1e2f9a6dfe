"""How CUDA files are compiled and read, which needs no GPU."""

from scratch import GEMMLAB, ROOT, ScratchTest

SIZES = "int m, int n, int k"
SEVERAL = f"""
#define CEIL_DIV(x, y) (((x) + (y) - 1) / (y))
// void commented_out(float *a, float *b, float *c) {{}}
__device__ void helper(float *a, float *b, float *c) {{}}
namespace {{
__global__ void __launch_bounds__(64) naive({SIZES}, float *a, float *b, float *c) {{}}
}}
template <int TILE> __global__ void tiled({SIZES}, float *a, float *b, float *c) {{}}
static void launch(float *a, float *b, float *c, {SIZES}) {{ naive<<<1, 1>>>(m, n, k, a, b, c); }}
int main() {{ launch(0, 0, 0, 0, 0, 0); }}
"""


class KernelFileTest(ScratchTest):
    def read_as(self, source, *options, status=3):
        self.write("mine.cu", source)
        command = GEMMLAB, "run", "--kernel-file", "mine.cu", *options
        return self.call(*command, status=status, CUDA_VISIBLE_DEVICES="")

    def test_with_no_gpu_a_template_instance_is_still_compiled_and_described(self):
        text = self.read_as(SEVERAL, "--entry", "tiled<32>", "--grid", "CEIL_DIV(m, 32), n", "--layout", "nt")
        self.assertIn(
            "__global__ tiled<32>(int m, int n, int k, float* A, float* B, float* C), f32, layout NT", text
        )
        self.assertIn("grid (CEIL_DIV(m, 32), n), block (1)", text)
        self.assertRegex(text, r"tiled<32>: \d+ registers, .* 0 bytes of spills")
        self.assertIn("needs a GPU", text)

    def test_without_an_entry_the_candidates_and_a_command_are_listed(self):
        listed = self.read_as(SEVERAL, status=2).partition("for --entry:\n")[2].splitlines()
        self.assertEqual(
            [line.strip() for line in listed],
            [
                "naive, a __global__ kernel",
                "tiled<...>, a __global__ kernel",
                "launch, a host function",
                "Try:",
                "gemmlab run --kernel-file mine.cu --entry launch",
            ],
        )

    def test_a_wrong_entry_or_launch_is_explained(self):
        for options, words in (
            ("--entry absent", "launch, a host function"),
            ("--entry naive", "needs its launch"),
            ("--entry launch --block 32", "is a host function"),
            ("--entry naive --grid rows", '--grid(1): error: identifier "rows"'),
        ):
            self.assertIn(words, self.read_as(SEVERAL, *options.split(), status=2))

    def test_the_short_form_is_never_cast_in_silence(self):
        for function, words in (
            (f"gemm_f16({SIZES}, __half *a, __half *b, double *c)", "C may also be float"),
            (f"gemm_f32({SIZES}, double *a, double *b, double *c)", "pointers to f64, which is not the type"),
        ):
            self.assertIn(words, self.read_as(f'struct __half;\nextern "C" void {function} {{}}', status=2))

    def test_a_c_of_float_means_f32_output_only_for_a_16_bit_type(self):
        untyped = f"({SIZES}, const void *a, const void *b, float *c) {{}}\n"
        text = self.read_as(f"void gemm_bf16{untyped}void gemm_f32{untyped}")
        self.assertIn("float* C), bf16 with f32 output, layout", text)
        self.assertIn("float* C), f32, layout", text)
        self.assertIn("float* C), f32, layout", self.read_as(f"void mine{untyped}", "--entry", "mine"))

    def test_short_forms_that_cannot_be_named_still_load(self):
        plain = f'extern "C" void gemm_f32({SIZES}, const void *a, const void *b, void *c) {{}}\n'
        others = 'extern "C" void gemm_f64(int);\nvoid gemm_i32(int) {}\n'
        text = self.read_as(plain + others + f"namespace mine {{ {plain.replace('f32', 'f16')} }}")
        self.assertIn("void* C), f32", text)
        self.assertRegex(text, "gemm_f16.*\n.*assumed")
        self.assertNotRegex(text, "gemm_f64|gemm_i32")
        overloaded = self.read_as(plain + "void gemm_f32(int) {}\n")
        self.assertIn("assumed", overloaded)
        self.assertNotIn("error", overloaded)

    def test_a_short_form_may_have_cpp_linkage_or_be_a_kernel(self):
        source = f"static void gemm_f32({SIZES}, float *a, float *b, float *c) {{}}\n"
        text = self.read_as(
            source + f"int gemm_tf32({SIZES}, unsigned *a, unsigned *b, float *c) {{ return 0; }}"
        )
        self.assertRegex(text, r"gemm_f32\(.*, f32, .*\n  gemm_tf32\(.*, tf32, ")
        kernel = source.replace("static", 'extern "C" __global__')
        self.assertIn("__global__ gemm_f32(", self.read_as(kernel, "--grid", "dim3(m, n)"))

    def test_untyped_pointers_need_a_type(self):
        source = f"void mine({SIZES}, void *a, void *b, void *c) {{}}"
        self.assertIn("name it with --types", self.read_as(source, "--entry", "mine", status=2))
        self.assertIn("C), bf16,", self.read_as(source, "--entry", "mine", "--types", "bf16"))

    def test_the_wmma_example_compiles_cleanly(self):
        text = self.read_as((ROOT / "examples/wmma_kernel.cu").read_text(), "--entry", "hgemm")
        self.assertIn(
            "hgemm(__half const* A, __half const* B, float* C, int m, int n, int k), f16 with f32", text
        )
        self.assertNotIn("warning", text)

    def test_options_are_checked_before_anything_is_compiled(self):
        self.assertIn("NN, NT, TN, TT, column", self.read_as("", "--layout", "row", status=2))
        self.assertIn("--entry goes with --kernel-file", self.call(GEMMLAB, "run", "--entry", "f", status=2))

    def test_gate_gives_each_version_the_options(self):
        self.write("old.cu", SEVERAL)
        self.write("new.cu", SEVERAL)
        gate = GEMMLAB, "gate", "old.cu"
        text = self.call(
            *gate, "new.cu", "--entry", "launch", "--layout", "TN", status=3, CUDA_VISIBLE_DEVICES=""
        )
        self.assertRegex(text, r"compiling old.cu\n  launch\(.*layout TN")
        self.assertIn("not one of each", self.call(*gate, GEMMLAB, status=2))
