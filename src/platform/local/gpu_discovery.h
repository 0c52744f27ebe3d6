/* Finds the UUIDs of this machine's GPUs. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* Appends the GPUs in nvidia-smi's listing that `visible`, the value of CUDA_VISIBLE_DEVICES or
 * NULL, allows. As for CUDA, an entry that names no GPU ends the list. */
void gpu_discovery_select(const char *listing, const char *visible, struct strlist *uuids);

/* Runs nvidia-smi, for 20 s at most, and then gpu_discovery_select(). ERR_NOT_FOUND if it is not
 * installed. */
MUST_CHECK int gpu_discovery_find(const char *visible, struct strlist *uuids, struct error *err);
