/* What nvidia-smi prints, as a worker's usage. */
#pragma once

#include "wire/message.h"

#define GPU_REPORT_QUERY "--query-gpu=index,uuid,name,memory.total,memory.used,utilization.gpu"
#define GPU_REPORT_FORMAT "--format=csv,noheader,nounits"

/* Sets the three GPU fields of `usage`. If any is unknown, adds the reason to `trouble`. `visible`
 * is the worker's CUDA_VISIBLE_DEVICES; if that is NULL, every GPU in the report is its own. */
void gpu_report_read(const char *report, const char *visible, struct usage *usage,
                     struct buf *trouble);
