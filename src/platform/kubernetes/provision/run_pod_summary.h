/* Reads what a run's pods show of it, without its coordinator. */
#pragma once

#include "platform/kubernetes/run_handle.h"

/* The operation observe() of run_handle_ops. */
MUST_CHECK int run_pod_summary_read(const struct cluster_handle *cluster,
                                    struct run_observation *out, struct error *err);
