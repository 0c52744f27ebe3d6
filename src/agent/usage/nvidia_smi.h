/* Parses the output of nvidia-smi into a worker's GPU usage. */
#pragma once

#include "wire/message.h"

#define NVIDIA_SMI_QUERY "--query-gpu=index,uuid,name,memory.total,memory.used,utilization.gpu"
#define NVIDIA_SMI_FORMAT "--format=csv,noheader,nounits"

/* Sets the three GPU fields of `usage`. If any is unknown, appends the reason to `problem`.
 * `visible` is the worker's CUDA_VISIBLE_DEVICES; if it is NULL, every GPU in the report counts. */
void nvidia_smi_read(const char *report, const char *visible, struct usage *usage,
                     struct buf *problem);
