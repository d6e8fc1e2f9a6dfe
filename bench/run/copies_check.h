/* Joins the checker and the copies that the rotating mode runs on. */
#pragma once

#include "harness/check/verify.h"
#include "harness/measure/benchmark.h"
#include "harness/measure/copies.h"

/* Copies the checker's operands on the device, which hold the case's inputs. */
gemmlab_status copy_operands(operand_copies *copies, const checker *checks, int wanted);

/* Makes the timed calls again on fresh copies, and judges every copy that they go through. */
finding verify_copies(checker *checks, const kernel_under_test *tested, const operand_copies *copies,
                      const replay *timed);
