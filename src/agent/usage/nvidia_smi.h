/* What nvidia-smi prints, as a worker's usage. */
#pragma once

#include "wire/message.h"

#define NVIDIA_SMI_QUERY "--query-gpu=index,uuid,name,memory.total,memory.used,utilization.gpu"
#define NVIDIA_SMI_FORMAT "--format=csv,noheader,nounits"

/* Sets the three GPU fields of `usage`. If any is unknown, adds the reason to `trouble`. `visible`
 * is the worker's CUDA_VISIBLE_DEVICES; if that is NULL, every GPU in the report is its own. */
void nvidia_smi_read(const char *report, const char *visible, struct usage *usage,
                     struct buf *trouble);
