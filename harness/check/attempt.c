#include "harness/check/attempt.h"

#include "common/status.h"

#include <stdlib.h>

enum { ON_DEVICE, ON_HOST, SIDE_COUNT };

/* As many classes as verify_before_timing tries on one type. */
enum { MOST_REFERENCES = 4 };

struct checker {
  check_case the_case;
  operand_set operands[SIDE_COUNT];
  reference_cell *references[SIDE_COUNT][INPUT_CLASS_COUNT];
};

double checker_reference_bytes(const gemmlab_problem *problem) {
  const draw values = draw_for(problem, 0, INPUTS_UNIFORM);
  return MOST_REFERENCES * (double)reference_bytes(&values);
}

double checker_operand_bytes(const gemmlab_problem *problem) {
  return operands_bytes(problem) + checker_reference_bytes(problem);
}

checker *checker_create(const check_case *the_case) {
  checker *checks = calloc(1, sizeof *checks);
  if (checks)
    checks->the_case = *the_case;
  return checks;
}

void checker_destroy(checker *checks) {
  if (!checks)
    return;
  for (input_class inputs = 0; inputs < INPUT_CLASS_COUNT; inputs++) {
    free(checks->references[ON_HOST][inputs]);
    if (checks->references[ON_DEVICE][inputs])
      cudaFree(checks->references[ON_DEVICE][inputs]);
  }
  operands_free(&checks->operands[ON_DEVICE]);
  operands_free(&checks->operands[ON_HOST]);
  free(checks);
}

const check_case *checker_case(const checker *checks) { return &checks->the_case; }

const gemmlab_operands *checker_operands(const checker *checks, bool on_host) {
  return &checks->operands[on_host].pointers;
}

static gemmlab_status provide_reference(checker *checks, const draw *values, const check_subject *subject) {
  reference_cell **host = &checks->references[ON_HOST][values->inputs];
  reference_cell **device = &checks->references[ON_DEVICE][values->inputs];
  if (!*host && !(*host = reference_compute(values)))
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for the reference");
  if (subject_on_host(subject) || *device)
    return GEMMLAB_OK;
  const size_t bytes = reference_bytes(values);
  void *memory;
  GEMMLAB_TRY(gemmlab_cuda_status(cudaMalloc(&memory, bytes + sizeof **host), "allocating the reference"));
  *device = memory;
  return gemmlab_cuda_status(cudaMemcpyAsync(memory, *host, bytes, cudaMemcpyHostToDevice, subject->stream),
                             "copying the reference");
}

/* Near 1e-4, where an absolute tolerance would pass anything; f16 and i32 cannot go there. */
static double rescaling_factor(gemmlab_type type) {
  return type == GEMMLAB_F16 || type == GEMMLAB_I32 ? -2 : 0x1p-13;
}

static gemmlab_status stage(checker *checks, const check_subject *subject, const attempt *tried, scene *set) {
  const check_case *the_case = &checks->the_case;
  const bool on_host = subject_on_host(subject);
  operand_set *operands = &checks->operands[on_host];
  *set = (scene){.problem = the_case->problem,
                 .values = draw_for(&the_case->problem, the_case->seed, tried->inputs),
                 .allowed = tolerance_of(&the_case->problem, tried->inputs),
                 .zeroed_c = tried->zeroed_c};
  if (tried->rescaled)
    set->values.factor = rescaling_factor(set->problem.type);
  if (tried->limit > 0)
    set->allowed.limit = tried->limit;
  if (!operands->pointers.c)
    GEMMLAB_TRY(operands_allocate(operands, &set->problem, the_case->offset, on_host));
  GEMMLAB_TRY(provide_reference(checks, &set->values, subject));
  memcpy(set->buffers, operands->buffers, sizeof set->buffers);
  set->reference = checks->references[on_host][tried->inputs];
  return operands_fill(operands, set, subject->stream);
}

static gemmlab_status wait_for_fill(const check_subject *subject) {
  return subject_on_host(subject) ? GEMMLAB_OK
                                  : gemmlab_cuda_status(cudaDeviceSynchronize(), "filling the operands");
}

gemmlab_status checker_stage(checker *checks, const check_subject *subject) {
  scene set;
  GEMMLAB_TRY(stage(checks, subject, &(attempt){.inputs = checks->the_case.inputs}, &set));
  return wait_for_fill(subject);
}

/* The first judgement waits for the subject's stream alone, as the timer does. */
static gemmlab_status call_and_judge(checker *checks, const check_subject *subject, const attempt *tried,
                                     outcome *seen) {
  const operand_set *operands = &checks->operands[subject_on_host(subject)];
  GEMMLAB_TRY(stage(checks, subject, tried, &seen->set));
  if (subject->selector || tried->replay) /* a user's kernel may start on a stream of its own */
    GEMMLAB_TRY(wait_for_fill(subject));
  GEMMLAB_TRY(tried->replay ? tried->replay(tried->context)
                            : gemmlab_plan_run(subject->plan, &operands->pointers, subject->stream));
  GEMMLAB_TRY(operands_judge(operands, &seen->set, subject->stream, &seen->found));
  if (operands->on_host)
    return GEMMLAB_OK;
  GEMMLAB_TRY(gemmlab_cuda_status(cudaDeviceSynchronize(), "running the kernel"));
  if (tally_is_clean(&seen->found))
    return GEMMLAB_OK;
  tally settled;
  GEMMLAB_TRY(operands_judge(operands, &seen->set, subject->stream, &settled));
  seen->late = tally_is_clean(&settled);
  if (!seen->late)
    seen->found = settled;
  return GEMMLAB_OK;
}

outcome attempt_run(checker *checks, const check_subject *subject, const attempt *tried) {
  outcome seen = {0};
  seen.status = call_and_judge(checks, subject, tried, &seen);
  return seen;
}

uint64_t checker_peek(const checker *checks, const check_subject *subject, matrix_name matrix,
                      int64_t index) {
  const operand_set *operands = &checks->operands[subject_on_host(subject)];
  const size_t size = gemmlab_type_size(checks->the_case.problem.type);
  uint64_t bits = 0; /* CUDA's hosts are little-endian */
  operands_peek(operands, &bits, (const char *)operands->buffers[matrix].memory + (size_t)index * size, size);
  return bits;
}

double checker_expected(const checker *checks, const outcome *seen, int64_t row, int64_t column) {
  scene on_host = seen->set;
  on_host.reference = checks->references[ON_HOST][on_host.values.inputs];
  return element_rounded(on_host.problem.type, expected_at(&on_host, row, column).product);
}

gemmlab_status rig_open(rig *opened, const check_case *the_case, const check_subject *subject) {
  *opened = (rig){.subject = *subject};
  GEMMLAB_TRY(gemmlab_plan_create_with(&opened->subject.plan, subject->strategy, subject->variant,
                                       &the_case->problem));
  if ((opened->checks = checker_create(the_case)))
    return GEMMLAB_OK;
  rig_close(opened);
  return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for a checker");
}

void rig_close(rig *opened) {
  gemmlab_plan_destroy(opened->subject.plan);
  checker_destroy(opened->checks);
}
