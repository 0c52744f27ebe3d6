/* Finds this machine's GPUs, and how much of their memory is in use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define GPU_LISTING_QUERY                                                                          \
    "--query-gpu=index,uuid,pci.bus_id,memory.total,memory.used,utilization.gpu"

struct gpu {
    char *uuid;
    int64_t index;      /* nvidia-smi's; -1 for a MIG instance */
    int64_t total_mib;  /* 0 if unknown */
    int64_t used_mib;   /* 0 if unknown */
    bool is_cuda_index; /* CUDA gives it the same index under CUDA_DEVICE_ORDER=PCI_BUS_ID */
};

struct gpu_list {
    struct gpu *items;
    size_t len;
};

/* Fills an empty list with the GPUs in the answer to GPU_LISTING_QUERY that `visible`, the value of
 * CUDA_VISIBLE_DEVICES or NULL, allows. As for CUDA, an entry that names no GPU ends the list. */
void gpu_discovery_select(const char *listing, const char *visible, struct gpu_list *gpus);

/* Runs nvidia-smi, for 20 s at most, and then gpu_discovery_select(). ERR_NOT_FOUND if it is not
 * installed. */
MUST_CHECK int gpu_discovery_find(const char *visible, struct gpu_list *gpus, struct error *err);

/* Returns NULL if the list has no GPU with that UUID. */
const struct gpu *gpu_list_find(const struct gpu_list *gpus, const char *uuid);

void gpu_list_free(struct gpu_list *gpus);
DEFINE_AUTO_STRUCT(struct gpu_list, gpu_list_free)
